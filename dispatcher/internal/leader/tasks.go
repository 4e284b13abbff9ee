package leader

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/schedule"
)

// tryTask does a task's I/O once. If that succeeds, it sends the event that answers the task.
func (l *Leader) tryTask(term, ctx context.Context, task schedule.Task) error {
	tasks, log := l.cfg.Tasks, l.cfg.Log
	answer := func(err error, apply func(now time.Time)) error {
		if err == nil {
			l.send(apply)
		}
		return err
	}
	switch task := task.(type) {
	case schedule.Dispatch:
		jobID, err := tasks.Dispatch(ctx, task, l.Settings(), l.cfg.Dispatchers())
		return answer(err, func(now time.Time) {
			log.Debug("dispatched", "sim", task.Attempt.Sim, "chunk", task.Attempt.Chunk, "attempt", task.Attempt.Number, "job", jobID)
			l.scheduler.Dispatched(task, jobID, now)
		})
	case schedule.Collect:
		return l.collect(term, ctx, task)
	case schedule.Locate:
		node, err := l.cfg.Nomad.NodeOf(ctx, task.JobID)
		return answer(err, func(now time.Time) { l.scheduler.Located(task, node, now) })
	case schedule.Purge:
		if task.Patient {
			l.cfg.Nomad.AwaitEnd(ctx, task.JobID)
		}
		return answer(l.cfg.Nomad.Purge(ctx, task.JobID), func(time.Time) { l.scheduler.Purged(task) })
	case schedule.Seal:
		page, err := tasks.Seal(ctx, task.Record)
		return answer(err, func(time.Time) { l.scheduler.Sealed(task, page) })
	case schedule.Plan:
		round, baseline, err := tasks.Plan(ctx, task.Record)
		return answer(err, func(time.Time) {
			log.Debug("round planned", "sim", task.Record.ID, "round", round.Number, "sets", round.Pieces(), "last", round.Last)
			l.scheduler.Planned(task, round, baseline)
		})
	case schedule.Merge:
		dir, err := tasks.Merge(ctx, task.Record)
		return answer(err, func(now time.Time) { l.scheduler.Merged(task, dir, now) })
	case schedule.Archive:
		return answer(tasks.Archive(ctx, task.Record), func(time.Time) {
			r := task.Record
			log.Info("sim ended", "sim", r.ID, "state", r.State, "reason", r.Reason, "chunks", r.Tally.Chunks, "took", r.Ended.Sub(r.Submitted))
			l.cfg.Observer.SimEnded(r)
			l.scheduler.Archived(task)
		})
	}
	panic("unknown task")
}

// collect has an attempt's result judged and recorded, and only then deletes the
// worker's upload: until the record is stored, the next leader would need it.
func (l *Leader) collect(term, ctx context.Context, task schedule.Collect) error {
	outcome, err := l.cfg.Tasks.Collect(ctx, task)
	if err != nil {
		return err
	}
	log := l.cfg.Log.With("sim", task.Attempt.Sim, "chunk", task.Attempt.Chunk, "attempt", task.Attempt.Number)
	switch {
	case outcome == nil:
		log.Info("attempt left no result")
	case outcome.Ending == schedule.Finished:
		log.Debug("attempt finished", "sets", outcome.Simulated.Len(), "seconds", outcome.Seconds)
	default:
		log.Info("attempt ended early", "sets", outcome.Simulated.Len(), "message", outcome.Message)
	}
	// This result may end the sim, which cancels ctx.
	ctx, cancel := context.WithTimeout(term, chunkTaskTimeout)
	defer cancel()
	enter := func(now time.Time) {
		l.cfg.Observer.AttemptCollected(task.Attempt, outcome)
		l.scheduler.Collected(task, outcome, now)
	}
	if err := l.sendAndWait(term, enter); err != nil || outcome == nil {
		return err
	}
	// This is not tried again: an upload that stays behind expires with its sim.
	l.cfg.Health.Record(ctx, health.S3, l.cfg.Tasks.Tidy(ctx, task.Attempt))
	return nil
}
