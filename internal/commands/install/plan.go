package install

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/jobs"
)

// Plan is an installation as it is to be. Making one writes nothing.
type Plan struct {
	// Changes has a line for each difference from what is installed. It shows no secret.
	Changes []string
	// Progress, if set, is told of each step that takes a while.
	Progress func(line string)

	before   *Installed
	layout   namespaceLayout
	settings values
	secrets  nomadapi.VariableItems
	// jobs lacks the watcher if there is to be none.
	jobs          map[jobKey]*nomadapi.Job
	removeWatcher bool
	// replicasPerNode is 0 if there is no limit.
	replicasPerNode int
	// restarts says that Nomad would replace a replica of the dispatcher.
	restarts bool
}

// Plan works out what follows from the changes that named asks for.
func (in *Installed) Plan(ctx context.Context, named Config) (*Plan, error) {
	if err := named.makePathsAbsolute(); err != nil {
		return nil, err
	}
	whole := in.With(named)
	if err := whole.Validate(); err != nil {
		return nil, err
	}
	layout, err := in.layout.with(named.Tenants)
	if err != nil {
		return nil, err
	}
	p := &Plan{before: in, layout: layout, secrets: mergeItems(itemsOf(in.secrets), named), jobs: map[jobKey]*nomadapi.Job{}}
	if len(p.secrets) == 0 {
		return nil, errors.New("the dispatcher has no keys for S3")
	}
	p.removeWatcher = slices.Contains(named.Reset, settingCloud) && in.job(jobs.SpotWatchID) != nil
	merged := in.merge(named)
	for _, key := range layout.jobKeys() {
		if key.id == jobs.SpotWatchID && whole.SpotWatch.Empty() {
			continue
		}
		if p.jobs[key], err = parseJob(ctx, in.client, key.id, p.variablesFor(key, named, merged)); err != nil {
			return nil, err
		}
	}
	p.settings = settingsOf(layout.jobKeys(), p.jobs, merged)
	if err := p.stamp(named.Restart); err != nil {
		return nil, err
	}
	if err := p.spread(ctx); err != nil {
		return nil, err
	}
	return p, p.describe(ctx)
}

// variablesFor returns a job's variables. One that is not named keeps the value that this very
// job has, since jobs that were registered by hand need not agree.
func (p *Plan) variablesFor(key jobKey, named Config, merged values) variables {
	vars, installed := variables{}, variablesOf(p.before.jobs[key])
	for _, s := range allSettings() {
		if !slices.Contains(s.jobs, key.id) {
			continue
		}
		vars[s.variable] = merged[s.name]
		if own, shown := installed[s.variable]; shown && !named.names(s.name) && merged[s.name] == p.before.settings[s.name] {
			vars[s.variable] = own
		}
	}
	switch key.id {
	case jobs.ChunkID:
		vars["binary"] = cmp.Or(merged[settingChunkBinary], merged[settingBinary])
	case jobs.SubmitID:
		vars["acl"] = switchText(p.layout.secured)
	case jobs.DispatcherID:
		vars["tls"] = switchText(Credentials(p.secrets).ServesTLS())
	}
	return vars
}

func (p *Plan) job(id string) *nomadapi.Job { return p.jobs[jobKey{p.layout.system, id}] }

func (p *Plan) secretsChange() bool { return !maps.Equal(p.secrets, itemsOf(p.before.secrets)) }

// tryJob asks Nomad's scheduler what it would do with a job. That stores nothing.
func (p *Plan) tryJob(ctx context.Context, key jobKey) (*nomadapi.JobPlanResponse, error) {
	response, _, err := p.before.client.Jobs().Plan(p.jobs[key], true, writeIn(ctx, key.namespace))
	if err != nil {
		return nil, fmt.Errorf("have Nomad plan the job %s: %w", key, err)
	}
	return response, nil
}

func (p *Plan) report(format string, args ...any) {
	if p.Progress != nil {
		p.Progress(fmt.Sprintf(format, args...))
	}
}
