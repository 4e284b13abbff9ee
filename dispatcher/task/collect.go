package task

import (
	"context"
	"errors"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Collect fetches what an attempt's worker uploaded, judges it, and returns what
// the attempt achieved. It returns nil if there is no complete upload.
//
// A worker can overwrite its upload (its "drop") at any time. So the bytes that
// were judged are pinned: copied, with the verdict, to a key that holds their
// hash. That copy counts once the sim's journal names it.
func (r *Runner) Collect(ctx context.Context, t schedule.Collect) (*schedule.Outcome, error) {
	keys := s3store.Sim(t.Attempt.Sim)
	data, err := r.store.GetAtMost(ctx, keys.Drop(t.Attempt), bundle.MaxSize)
	switch {
	case errors.Is(err, s3store.ErrMissing):
		return nil, nil
	case errors.Is(err, s3store.ErrTooLarge):
		return &schedule.Outcome{Ending: schedule.Broken, Message: err.Error()}, nil
	case err != nil:
		return nil, err
	}
	b, damage := bundle.Open(data)
	if damage != nil {
		return nil, nil //nolint:nilerr // a truncated result is no result, and the chunk runs again
	}
	if b.Broken != "" {
		return &schedule.Outcome{Ending: schedule.Broken, Message: shorten("node "+b.Node+": "+b.Broken, maxMessage)}, nil
	}
	in, chunk, err := r.chunk(ctx, t.Order)
	if err != nil {
		return nil, err
	}
	outcome, verdict := judge(t.Order, in, chunk, b.Result)
	if err := in.Err(); err != nil {
		return nil, err
	}
	pinned, err := b.Pin(verdict)
	if err != nil {
		return nil, err
	}
	outcome.Bundle = s3store.Hash(pinned)
	return &outcome, r.store.Put(ctx, keys.Bundle(sim.Entry{Chunk: t.Attempt.Chunk, Bundle: outcome.Bundle}), pinned)
}

// Tidy deletes an attempt's drop. Its result must have been recorded first.
func (r *Runner) Tidy(ctx context.Context, a sim.Attempt) error {
	return r.store.Delete(ctx, s3store.Sim(a.Sim).Drop(a))
}
