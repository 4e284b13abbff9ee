package dispatcher

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// perform runs a task until it succeeds, and answers the core. Outages are
// waited out; only an object that is gone for good fails the sim.
func (t *term) perform(ctx context.Context, next schedule.Task) {
	err := retry.Do(ctx, func() error {
		err := t.try(ctx, next)
		if s3store.Lost(err) {
			return retry.Permanent(err)
		}
		return err
	}, func(err error) { t.troubles.note(ctx, blame(err), err) })
	if s3store.Lost(err) {
		t.tell(func(now time.Time) { t.core.Broke(next, "its stored data is lost: "+err.Error(), now) })
	}
}

func (t *term) try(ctx context.Context, next schedule.Task) error {
	answer := func(err error, apply func(now time.Time)) error {
		if err == nil {
			t.tell(apply)
		}
		return err
	}
	switch next := next.(type) {
	case schedule.Dispatch:
		jobID, err := t.runner.Dispatch(ctx, next, *t.settings.Load(), *t.dispatchers.Load())
		return answer(err, func(now time.Time) {
			t.Log.Debug("dispatched", "sim", next.Attempt.Sim, "chunk", next.Attempt.Chunk, "attempt", next.Attempt.Number, "job", jobID)
			t.core.Dispatched(next, jobID, now)
		})
	case schedule.Collect:
		return t.collect(ctx, next)
	case schedule.Purge:
		if next.Patient {
			t.Fleet.AwaitEnd(ctx, next.JobID)
		}
		return answer(t.Fleet.Purge(ctx, next.JobID), func(time.Time) { t.core.Purged(next) })
	case schedule.Seal:
		page, err := t.runner.Seal(ctx, next.Record)
		return answer(err, func(time.Time) { t.core.Sealed(next, page) })
	case schedule.Plan:
		round, baseline, err := t.runner.Plan(ctx, next.Record)
		return answer(err, func(time.Time) {
			t.Log.Debug("round planned", "sim", next.Record.ID, "round", round.Number, "sets", round.Pieces(), "last", round.Last)
			t.core.Planned(next, round, baseline)
		})
	case schedule.Merge:
		dir, err := t.runner.Merge(ctx, next.Record)
		return answer(err, func(now time.Time) { t.core.Merged(next, dir, now) })
	case schedule.Archive:
		return answer(t.runner.Archive(ctx, next.Record), func(time.Time) {
			r := next.Record
			t.Log.Info("sim ended", "sim", r.ID, "state", r.State, "reason", r.Reason, "chunks", r.Tally.Chunks, "took", r.Ended.Sub(r.Submitted))
			t.metrics.simEnded(r)
			t.core.Archived(next)
		})
	}
	panic("unknown task")
}

func (t *term) collect(ctx context.Context, next schedule.Collect) error {
	outcome, err := t.runner.Collect(ctx, next)
	if err != nil {
		return err
	}
	log := t.Log.With("sim", next.Attempt.Sim, "chunk", next.Attempt.Chunk, "attempt", next.Attempt.Number)
	switch {
	case outcome == nil:
		log.Info("attempt left no result")
	case outcome.Ending == schedule.Finished:
		log.Debug("attempt finished", "sets", outcome.Simulated.Len(), "seconds", outcome.Seconds)
	default:
		log.Info("attempt ended early", "sets", outcome.Simulated.Len(), "message", outcome.Message)
	}
	if err := t.record(ctx, func(now time.Time) { t.core.Collected(next, outcome, now) }); err != nil || outcome == nil {
		return err
	}
	// A drop that stays behind expires with its sim.
	t.troubles.note(ctx, s3Service, t.runner.Tidy(ctx, next.Attempt))
	return nil
}
