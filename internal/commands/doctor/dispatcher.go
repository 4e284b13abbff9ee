package doctor

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/jobs"
)

// replica is one address of the API, and what it answered.
type replica struct {
	addr   string
	client *api.Client
	health api.Health
	queue  api.Queue
	paused bool
	err    error
}

func (r *replica) fetchState(ctx context.Context) (err error) {
	if r.health, err = r.client.Health(ctx); err != nil {
		return err
	}
	if r.queue, err = r.client.Queue(ctx); err != nil {
		return err
	}
	// Read "paused" from the settings, because the queue's copy may be some seconds old.
	current, err := r.client.Settings(ctx)
	if err != nil {
		return err
	}
	cfg, err := settings.Parse([]byte(current.HCL), "the cluster's settings")
	r.paused = cfg.Paused
	return err
}

// queryReplicas asks all replicas at once, so that one that hangs does not use up the others' time.
func (e *exam) queryReplicas(ctx context.Context) []*replica {
	var replicas []*replica
	var asking sync.WaitGroup
	for _, addr := range e.API.Addrs(ctx, false) {
		r := &replica{addr: addr, client: api.NewClient(0, addr)}
		r.client.Token = e.API.Token
		replicas = append(replicas, r)
		asking.Go(func() { r.err = r.fetchState(ctx) })
	}
	asking.Wait()
	return replicas
}

func (e *exam) checkDispatcher(ctx context.Context) {
	replicas := e.queryReplicas(ctx)
	if len(replicas) == 0 && !e.nomadAnswers {
		e.blocked(Dispatcher, Nomad)
		return
	}
	if len(replicas) == 0 {
		e.note(Dispatcher, Fault, "no replica is known", "Start them with `simfleet install`, or set SIMFLEET_ADDR.")
		return
	}
	var answering []string
	var good *replica
	for _, r := range replicas {
		if r.err == nil {
			answering, good = append(answering, r.addr), r
		}
	}
	verdict := Fault
	if good != nil {
		verdict = Warning
		e.ok(Dispatcher, "%s leads; answers come from %s", good.health.Leader, strings.Join(answering, ", "))
	}
	for _, r := range replicas {
		if r.err != nil {
			e.note(Dispatcher, verdict, fmt.Sprintf("%s: %v", r.addr, r.err), e.fixReplica(r.err))
		}
	}
	if good == nil {
		return
	}
	for _, trouble := range good.health.Troubles {
		e.note(Dispatcher, Fault, "the leader's calls fail: "+trouble,
			"Bring that service back. If it is up, correct its address or keys with `simfleet install`: they must hold on the dispatcher's nodes.")
	}
	e.slots, e.nodesNeeded, e.setAside = good.health.Slots, good.queue.NodesNeeded, good.queue.SetAside
	if good.paused {
		e.note(Dispatcher, Warning, "the queue is paused", "Resume it with `simfleet config set paused false`.")
	} else if len(good.health.Troubles) == 0 {
		e.leader = good.client
	}
}

func (e *exam) fixReplica(err error) string {
	switch {
	case api.HasCode(err, http.StatusUnauthorized), e.secured && api.HasCode(err, http.StatusForbidden):
		return fixToken
	case api.HasCode(err, http.StatusServiceUnavailable):
		return "A replica leads once it reaches Consul, Nomad and S3, up to 20 s after the last leader died. See `" + e.command("alloc logs -stderr -job", jobs.DispatcherID) + "`."
	}
	return "Check SIMFLEET_ADDR, that this machine may reach the port, and `" + e.command("job status", jobs.DispatcherID) + "`."
}
