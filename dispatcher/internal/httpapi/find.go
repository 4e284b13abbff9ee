package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// resolve returns the sim that a request names, if it is the caller's. Every
// route of a sim goes through here. To a tenant, the sims of others do not exist.
func (h *handlers) resolve(r *http.Request) (leader.Sim, error) {
	found, err := h.resolveOrDeleted(r)
	if errors.As(err, new(*s3store.BeingDeleted)) {
		return leader.Sim{}, api.NoSuchSim(r.PathValue("id"))
	}
	return found, err
}

// resolveOrDeleted is resolve, but returns a *s3store.BeingDeleted for a sim of the caller's that is half deleted.
func (h *handlers) resolveOrDeleted(r *http.Request) (leader.Sim, error) {
	caller, name := callerOf(r), r.PathValue("id")
	tenant, err := h.scope(r.Context(), caller, name)
	if err != nil {
		return leader.Sim{}, err
	}
	found, err := h.named(r.Context(), tenant, name)
	unfinished, deleted := errors.AsType[*s3store.BeingDeleted](err)
	if err == nil && !caller.Owns(found.Record) || deleted && !caller.Owns(unfinished.Record) {
		return leader.Sim{}, api.NoSuchSim(name)
	}
	return found, err
}

// scope returns the tenant among whose sims a caller means a name.
func (h *handlers) scope(ctx context.Context, caller access.Caller, name string) (sim.Tenant, error) {
	if _, sole := caller.Sole(); sole || len(caller.Tiers) == 0 || !nomadclient.IsFollower(name) {
		return caller.Scope(name)
	}
	// A job's ID does not say whose it is.
	follower, _, err := h.Nomad.FindFollower(ctx, "", name)
	if err == nil && !caller.ActsFor(follower.Tenant) {
		err = api.NoSuchSim(name)
	}
	return follower.Tenant, err
}

// named returns a tenant's sim by its ID or by that of its Nomad dispatch. A
// dispatch whose task has yet to submit counts as a sim too, so that callers
// can wait for it straight away.
func (h *handlers) named(ctx context.Context, tenant sim.Tenant, name string) (leader.Sim, error) {
	id := tenant.Qualify(name)
	if nomadclient.IsFollower(name) {
		var err error
		if id, err = h.simOfJob(ctx, tenant, name); err != nil {
			return leader.Sim{}, err
		}
	}
	if sim.CheckID(id) != nil {
		return leader.Sim{}, api.NoSuchSim(name)
	}
	found, err := h.Leader.Find(ctx, id)
	if !errors.Is(err, s3store.ErrMissing) {
		return found, err
	}
	follower, ok, err := h.Nomad.FindFollower(ctx, tenant, name)
	switch {
	case err != nil:
		return leader.Sim{}, err
	case !ok || follower.Tenant != tenant:
		return leader.Sim{}, api.NoSuchSim(name)
	case !follower.Ended:
		found.Record = &sim.Record{ID: follower.SimID, State: sim.Submitting, Options: sim.Options{User: string(tenant)}}
		return found, nil
	}
	// It may have submitted and ended since the first look.
	if found, err = h.Leader.Find(ctx, follower.SimID); errors.Is(err, s3store.ErrMissing) || err == nil && nomadclient.IsFollower(name) && !h.submitted(ctx, follower, found) {
		return leader.Sim{}, api.Refusal(http.StatusNotFound, fmt.Errorf(
			"there is no sim %q: its dispatch was refused or stopped, or it has expired; see `nomad alloc logs -stderr -job %s`", name, follower.JobID))
	}
	return found, err
}

// simOfJob returns the ID under which a dispatch has submitted, or else the one that it has by default.
func (h *handlers) simOfJob(ctx context.Context, tenant sim.Tenant, jobID string) (string, error) {
	id, err := s3store.Load[string](ctx, h.Store, s3store.AliasKey(tenant.Qualify(jobID)))
	if errors.Is(err, s3store.ErrMissing) {
		return tenant.Qualify(nomadclient.SimID(jobID, "")), nil
	}
	return id, err
}

// submitted reports whether a dispatch is behind a sim, rather than having
// been refused for reusing its ID.
func (h *handlers) submitted(ctx context.Context, follower nomadclient.Follower, found leader.Sim) bool {
	id, err := h.simOfJob(ctx, follower.Tenant, follower.JobID)
	return err == nil && id == found.Record.ID
}
