package install

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"slices"
	"strings"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// orderRestarts returns the names of the replicas that restart in each step, or no steps if Nomad may have the
// whole job at once. Those that are down go first, together. worked says that some replica is up now, and will restart.
//
// Nomad cannot do this itself: it rolls an update through each group, but through all groups at the same time.
func (p *Plan) orderRestarts(ctx context.Context) (steps [][]string, worked bool, err error) {
	if !p.restarts {
		return nil, false, nil
	}
	before, after := p.before.job(jobs.DispatcherID), p.job(jobs.DispatcherID)
	installed := p.watch(before)
	replicas, err := installed.replicas(ctx)
	if err != nil {
		return nil, false, err
	}
	running, err := installed.addrsOf(ctx, replicas)
	if err != nil {
		return nil, false, err
	}
	var down []string
	together := ""
	for _, group := range after.TaskGroups {
		addr, runs := running[*group.Name]
		if !runs || isDown(checkHealth(ctx, addr, installed.ca), justRestarted(replicas, *group.Name)) {
			down = append(down, *group.Name)
			continue
		}
		steps = append(steps, []string{*group.Name})
		if p.settings[settingCA] != p.before.settings[settingCA] && strings.HasPrefix(addr, "https:") &&
			(p.settings[settingCA] == "" || errors.As(checkHealth(ctx, addr, p.settings[settingCA]), new(*tls.CertificateVerificationError))) {
			together = "the new ones would not trust the old ones' certificate"
		}
		if slices.ContainsFunc(after.TaskGroups, func(other *nomadapi.TaskGroup) bool {
			return other != group && staticPort(other).Value == staticPort(before.LookupTaskGroup(*group.Name)).Value
		}) {
			together = "one needs the port of another"
		}
	}
	switch {
	case len(steps) == 0:
		return nil, false, nil
	case len(after.TaskGroups) == 1:
		return nil, true, nil
	case together != "":
		p.report("The replicas restart together, because %s.", together)
		return nil, true, nil
	case len(down) > 0:
		steps = slices.Insert(steps, 0, down)
	}
	return steps, true, nil
}

// isDown judges a replica that Nomad shows as running. One that this machine cannot reach may well serve
// others. But if it has only just restarted, it has more likely been caught between two crashes.
func isDown(healthErr error, justRestarted bool) bool {
	return healthErr != nil && (justRestarted || !errors.As(healthErr, new(net.Error)))
}

func justRestarted(replicas []*nomadapi.AllocationListStub, group string) bool {
	const recently = 15 * time.Second
	return slices.ContainsFunc(replicas, func(alloc *nomadapi.AllocationListStub) bool {
		state := alloc.TaskStates[dispatcherTask]
		return alloc.TaskGroup == group && state != nil && time.Since(state.LastRestart) < recently
	})
}

// restartInSteps registers jobs in which ever more replicas are new, and after each waits until all are healthy.
func (p *Plan) restartInSteps(ctx context.Context, steps [][]string) error {
	before, after := p.before.job(jobs.DispatcherID), p.job(jobs.DispatcherID)
	var done []string
	for _, step := range steps {
		p.report("Updating %s.", strings.Join(step, " and "))
		replicas, err := p.watch(before).replicas(ctx)
		if err != nil {
			return err
		}
		// With the job's own limit, Nomad would move all replicas that share a node at once.
		mixed := *after
		mixed.Constraints, mixed.TaskGroups = withoutSpread(after.Constraints), nil
		for _, group := range after.TaskGroups {
			switch {
			case slices.Contains(step, *group.Name):
				group = p.avoidFullNodes(group, replicas)
			case !slices.Contains(done, *group.Name):
				group = before.LookupTaskGroup(*group.Name)
			}
			mixed.TaskGroups = append(mixed.TaskGroups, group)
		}
		registration, err := p.submitDispatcher(ctx, &mixed)
		if err != nil {
			return err
		}
		if _, err := registration.Await(ctx); err != nil {
			return err
		}
		done = append(done, step...)
	}
	return nil
}
