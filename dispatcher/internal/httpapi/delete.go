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
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// workersStopWithin is the time that SimC has to stop, and as much again for Nomad and the upload.
const workersStopWithin = 2 * process.DefaultGrace

// deleteSim deletes an ended sim, or finishes a deletion that broke off.
func (h *handlers) deleteSim(r *http.Request) (struct{}, error) {
	record, err := h.deletable(r)
	if err != nil {
		return struct{}{}, err
	}
	if err := awaitWorkers(r.Context(), record); err != nil {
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

// awaitWorkers gives the workers of a sim that was just cancelled, or has failed, time to stop. They still
// upload their finished sets, which would outlast the deletion and could pass for those of the next sim with
// this ID. Nomad cannot be asked, because it forgets a worker as soon as its job is purged.
func awaitWorkers(ctx context.Context, ended *sim.Record) error {
	left := min(time.Until(ended.Ended.Add(workersStopWithin)), workersStopWithin)
	if ended.State != sim.Done && ended.LastChunk > 0 && left > 0 && !retry.Sleep(ctx, left) {
		return ctx.Err()
	}
	return nil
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
