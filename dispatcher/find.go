package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// found is a copy of a sim, live or archived.
type found struct {
	schedule.View
	// gone is closed when a live sim has been archived, and nil for one that is.
	gone <-chan struct{}
	// progress has the last word of each of Flights.
	progress []api.Progress
}

func (f found) live() bool { return f.gone != nil }

// findLive runs in the loop.
func (t *term) findLive(id string) found {
	view, ok := t.core.View(id)
	if !ok {
		return found{}
	}
	w := t.watching(id)
	f := found{View: view, gone: w.gone}
	for _, flight := range view.Flights {
		f.progress = append(f.progress, w.progress[flight.Attempt])
	}
	return f
}

// find returns the sim with the given ID, or s3store.ErrMissing. A sim is
// archived before it leaves the core, so looking in this order cannot miss it.
func (t *term) find(ctx context.Context, id string) (found, error) {
	if sim.CheckID(id) != nil {
		return found{}, s3store.ErrMissing
	}
	if err := t.unreadable[id]; err != nil {
		return found{}, fmt.Errorf("%w: %w", s3store.ErrDamaged, err)
	}
	f, err := ask(ctx, t, func(time.Time) found { return t.findLive(id) })
	if err != nil || f.live() {
		return f, err
	}
	if f.Record, err = t.Store.Archived(ctx, id); err == nil {
		f.View = schedule.ViewOf(f.Record)
	}
	return f, err
}

// resolve returns the sim that a request names, if it is the caller's. Every
// route of a sim goes through here. To a tenant, the sims of others do not exist.
func (t *term) resolve(r *http.Request) (found, error) {
	caller, name := callerOf(r), r.PathValue("id")
	tenant, err := t.scope(r.Context(), caller, name)
	if err != nil {
		return found{}, err
	}
	f, err := t.named(r.Context(), tenant, name)
	if err == nil && !caller.Owns(f.Record) {
		return found{}, api.NoSuchSim(name)
	}
	return f, err
}

// scope returns the tenant among whose sims a caller means a name.
func (t *term) scope(ctx context.Context, caller access.Caller, name string) (sim.Tenant, error) {
	if _, sole := caller.Sole(); sole || len(caller.Tiers) == 0 || !nomadclient.IsFollower(name) {
		return caller.Scope(name)
	}
	// A job's ID does not say whose it is.
	follower, _, err := t.Fleet.FindFollower(ctx, "", name)
	if err == nil && !caller.ActsFor(follower.Tenant) {
		err = api.NoSuchSim(name)
	}
	return follower.Tenant, err
}

// named returns a tenant's sim by its ID or by that of its Nomad dispatch. A
// dispatch whose task has yet to submit counts as a sim too, so that callers
// can wait for it straight away.
func (t *term) named(ctx context.Context, tenant sim.Tenant, name string) (found, error) {
	id := tenant.Qualify(name)
	if nomadclient.IsFollower(name) {
		var err error
		if id, err = t.simOfJob(ctx, tenant, name); err != nil {
			return found{}, err
		}
	}
	if sim.CheckID(id) != nil {
		return found{}, api.NoSuchSim(name)
	}
	f, err := t.find(ctx, id)
	if !errors.Is(err, s3store.ErrMissing) {
		return f, err
	}
	follower, ok, err := t.Fleet.FindFollower(ctx, tenant, name)
	switch {
	case err != nil:
		return found{}, err
	case !ok || follower.Tenant != tenant:
		return found{}, api.NoSuchSim(name)
	case !follower.Ended:
		record := &sim.Record{ID: follower.SimID, State: sim.Submitting, Options: sim.Options{User: string(tenant)}}
		return found{View: schedule.View{Record: record}}, nil
	}
	// It may have submitted and ended since the first look.
	if f, err = t.find(ctx, follower.SimID); errors.Is(err, s3store.ErrMissing) || err == nil && nomadclient.IsFollower(name) && !t.submitted(ctx, follower, f) {
		return found{}, api.Refusal(http.StatusNotFound, fmt.Errorf(
			"there is no sim %q: its dispatch was refused or stopped, or it has expired; see `nomad alloc logs -stderr -job %s`", name, follower.JobID))
	}
	return f, err
}

// simOfJob returns the ID under which a dispatch has submitted, or else the one that it has by default.
func (t *term) simOfJob(ctx context.Context, tenant sim.Tenant, jobID string) (string, error) {
	id, err := s3store.Load[string](ctx, t.Store, s3store.AliasKey(tenant.Qualify(jobID)))
	if errors.Is(err, s3store.ErrMissing) {
		return tenant.Qualify(nomadclient.SimID(jobID, "")), nil
	}
	return id, err
}

// submitted reports whether a dispatch is behind a sim, rather than having
// been refused for reusing its ID.
func (t *term) submitted(ctx context.Context, follower nomadclient.Follower, f found) bool {
	id, err := t.simOfJob(ctx, follower.Tenant, follower.JobID)
	return err == nil && id == f.Record.ID
}
