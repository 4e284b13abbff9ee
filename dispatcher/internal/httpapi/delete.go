package httpapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// workersStopWithin is the chunk job's kill_timeout, and a little for Nomad to begin.
const workersStopWithin = 30 * time.Second

// deleteSim deletes an ended sim, or finishes a deletion that broke off.
func (h *handlers) deleteSim(r *http.Request) (struct{}, error) {
	record, err := h.deletable(r)
	if err != nil {
		return struct{}{}, err
	}
	if err := h.awaitWorkers(r.Context(), record); err != nil {
		return struct{}{}, err
	}
	defer h.Leader.LockID(record.ID)()
	// Until it was locked, the sim could be retried, or deleted and its ID taken again.
	locked, err := h.deletable(r)
	if err == nil && locked.Secret != record.Secret {
		err = api.NoSuchSim(r.PathValue("id"))
	}
	if err == nil {
		err = h.Sweeper.Delete(r.Context(), locked)
	}
	if err == nil {
		h.Log.Info("sim deleted", "sim", record.ID)
	}
	return struct{}{}, err
}

// awaitWorkers waits for the workers of a sim that has just ended. One that is being stopped still
// uploads its finished sets, which would outlast the deletion and could pass for those of the next sim with this ID.
func (h *handlers) awaitWorkers(ctx context.Context, ended *sim.Record) error {
	waiting, cancel := context.WithDeadline(ctx, ended.Ended.Add(workersStopWithin))
	defer cancel()
	if err := h.Nomad.AwaitWorkers(waiting, ended.ID); waiting.Err() == nil {
		return err
	}
	return ctx.Err()
}

// deletable returns the last record of the sim that a request names, once that is in S3.
func (h *handlers) deletable(r *http.Request) (*sim.Record, error) {
	found, err := h.resolveOrDeleted(r)
	if unfinished, ok := errors.AsType[*s3store.BeingDeleted](err); ok {
		return unfinished.Record, nil
	}
	if err == nil && found.Live() && found.Record.State.Ended() {
		found, err = h.await(r, found, maxWait)
	}
	switch {
	case err != nil:
		return nil, err
	case found.Record.State == sim.Submitting:
		return nil, errSubmitting(found.Record.ID)
	case !found.Record.State.Ended():
		return nil, api.Refusal(http.StatusConflict, fmt.Errorf("the sim %s is %s: cancel it first", found.Record.ID, found.Record.State))
	case found.Live():
		return nil, errors.New("the sim is still being archived")
	}
	return found.Record, nil
}
