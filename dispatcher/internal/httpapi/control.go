package httpapi

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/internal/inputs"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func errSubmitting(id string) error {
	return api.Refusal(http.StatusConflict, fmt.Errorf("the dispatch of sim %s has not submitted it yet: try again, or stop its Nomad job", id))
}

// cancel ends a live sim. One that has ended stays as it is.
func (h *handlers) cancel(r *http.Request) (api.Status, error) {
	found, err := h.resolve(r)
	if err != nil {
		return api.Status{}, err
	}
	if found.Record.State == sim.Submitting {
		return api.Status{}, errSubmitting(found.Record.ID)
	}
	if err := h.Leader.Cancel(r.Context(), found.Record.ID); err != nil {
		return api.Status{}, err
	}
	if found, err = h.await(r, found, time.Second); err != nil {
		return api.Status{}, err
	}
	return h.describe(r, found)
}

// retry continues a failed or cancelled sim. One that is live stays as it is.
func (h *handlers) retry(r *http.Request) (api.Status, error) {
	ctx := r.Context()
	found, err := h.resolve(r)
	if err != nil {
		return api.Status{}, err
	}
	id := found.Record.ID
	if found.Record.State == sim.Submitting {
		return api.Status{}, errSubmitting(id)
	}
	defer h.Leader.LockID(id)()
	// A sim that has just ended must reach S3 before it can start again.
	if found, err = h.Leader.Find(ctx, id); err == nil && found.Live() && found.Record.State.Ended() {
		found, err = h.await(r, found, maxWait)
	}
	switch {
	case err != nil:
		return api.Status{}, err
	case found.Record.State == sim.Done:
		return api.Status{}, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s is done, so there is nothing to retry", id))
	case !found.Record.State.Ended():
		// This may be a client's second try, after the first has failed to store the copy.
		if found, err = h.confirm(ctx, id); err != nil {
			return api.Status{}, err
		}
		return h.statusOf(callerOf(r), found), nil
	case found.Live():
		return api.Status{}, errors.New("the sim is still being archived")
	}
	if err := h.Usage.CheckBudget(ctx, found.Record); err != nil {
		return api.Status{}, err
	}
	release, err := h.Engines.PinAgain(found.Record)
	if err != nil {
		return api.Status{}, err
	}
	defer release()
	in, err := inputs.Load(ctx, h.Store, id, found.Record.Input)
	if err != nil {
		return api.Status{}, err
	}
	h.Results.KeepInput(found.Record, in)
	if err := h.Leader.Admit(ctx, intake.Revive(found.Record, in, time.Now()), ""); err != nil {
		return api.Status{}, h.explainLimit(err)
	}
	if found, err = h.confirm(ctx, id); err != nil {
		return api.Status{}, err
	}
	return h.describe(r, found)
}
