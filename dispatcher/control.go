package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func errSubmitting(id string) error {
	return api.Refusal(http.StatusConflict, fmt.Errorf("the dispatch of sim %s has not submitted it yet: try again, or stop its Nomad job", id))
}

// cancel ends a live sim. One that has ended stays as it is.
func (t *term) cancel(r *http.Request) (api.Status, error) {
	f, err := t.resolve(r)
	if err != nil {
		return api.Status{}, err
	}
	if f.Record.State == sim.Submitting {
		return api.Status{}, errSubmitting(f.Record.ID)
	}
	if err := t.record(r.Context(), func(now time.Time) { t.core.Cancel(f.Record.ID, now) }); err != nil {
		return api.Status{}, err
	}
	if f, err = t.await(r, f, time.Second); err != nil {
		return api.Status{}, err
	}
	return t.describe(r, f)
}

// retry continues a failed or cancelled sim. One that is live stays as it is.
func (t *term) retry(r *http.Request) (api.Status, error) {
	ctx := r.Context()
	f, err := t.resolve(r)
	if err != nil {
		return api.Status{}, err
	}
	id := f.Record.ID
	if f.Record.State == sim.Submitting {
		return api.Status{}, errSubmitting(id)
	}
	defer t.hold(id)()
	if f, err = t.find(ctx, id); err == nil && f.live() && f.Record.State.Ended() {
		f, err = t.await(r, f, maxWait)
	}
	switch {
	case err != nil:
		return api.Status{}, err
	case f.Record.State == sim.Done:
		return api.Status{}, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s is done, so there is nothing to retry", id))
	case !f.Record.State.Ended():
		return t.statusOf(callerOf(r), f), nil
	case f.live():
		return api.Status{}, errors.New("the sim is still being archived")
	}
	in, err := t.Store.Input(ctx, id, f.Record.Input)
	if err != nil {
		return api.Status{}, err
	}
	record := intake.Revive(f.Record, in, time.Now())
	var revived found
	err = t.decide(context.WithoutCancel(ctx), func() error {
		if err := t.refusal(record); err != nil {
			return err
		}
		t.Log.Info("sim retried", "sim", id)
		t.core.Admit(record)
		revived = t.findLive(id)
		return nil
	})
	if err != nil {
		return api.Status{}, err
	}
	return t.statusOf(callerOf(r), revived), nil
}
