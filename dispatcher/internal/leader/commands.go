package leader

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// LimitError says that a sim may not be admitted, because of its tier's limits.
type LimitError struct{ schedule.Refusal }

func (e *LimitError) Error() string { return e.Reason }

// LockID keeps others from creating or deleting the sim with that ID until unlock is called.
func (l *Leader) LockID(id string) (unlock func()) {
	l.ids.Lock(id)
	return func() { _ = l.ids.Unlock(id) } // fails only if it is not locked
}

// CheckLimits returns a *LimitError if Admit would refuse the sim now.
func (l *Leader) CheckLimits(ctx context.Context, record *sim.Record) error {
	refusal, err := call(ctx, l, func(time.Time) *schedule.Refusal { return l.scheduler.Refuses(record) })
	return asLimitError(refusal, err)
}

// Admit adds a new or retried sim to the queue, or returns a *LimitError. Once it
// has returned nil, the record is in Consul. follower is as for Follow, or empty.
//
// The caller must hold LockID, and have seen that no sim of that ID is live. It
// hands the record over. Admit waits for the loop even if ctx ends, so that the ID
// is never unlocked while the admission is still on its way.
func (l *Leader) Admit(ctx context.Context, record *sim.Record, follower string) error {
	refusal, err := call(context.WithoutCancel(ctx), l, func(time.Time) *schedule.Refusal {
		if refusal := l.scheduler.Refuses(record); refusal != nil {
			return refusal
		}
		if o := record.Options; record.Life == 0 {
			l.cfg.Log.Info("sim accepted", "sim", record.ID, "sets", record.Input.Sets, "tier", o.Tier, "user", o.User)
		} else {
			l.cfg.Log.Info("sim retried", "sim", record.ID)
		}
		l.scheduler.Admit(record)
		if follower != "" {
			l.scheduler.Follow(record.ID, follower)
		}
		return nil
	})
	return asLimitError(refusal, err)
}

func asLimitError(refusal *schedule.Refusal, err error) error {
	if refusal != nil {
		return &LimitError{*refusal}
	}
	return err
}

// Follow has a live sim cancelled if someone stops the Nomad job with the given ID.
func (l *Leader) Follow(ctx context.Context, id, jobID string) error {
	return l.sendAndWait(ctx, func(time.Time) { l.scheduler.Follow(id, jobID) })
}

// Cancel ends a live sim. One that has ended stays as it is.
func (l *Leader) Cancel(ctx context.Context, id string) error {
	return l.sendAndWait(ctx, func(now time.Time) { l.scheduler.Cancel(id, now) })
}

// Reconfigure puts the settings in force that the caller has stored in Consul, or later
// ones. The watcher would find them too, a moment later.
func (l *Leader) Reconfigure(ctx context.Context) error {
	stored, index, err := l.cfg.Consul.Settings(ctx, 0)
	if err != nil {
		return err
	}
	l.adoptSettings(stored, index)
	return l.sendAndWait(ctx, func(time.Time) { l.scheduler.Configure(l.Settings()) })
}

// RecordProgress takes a worker's report, and returns whether the worker should
// save its finished sets and stop.
func (l *Leader) RecordProgress(ctx context.Context, a sim.Attempt, p api.Progress) (stop bool, err error) {
	return call(ctx, l, func(now time.Time) bool {
		l.publisher.recordProgress(a, p)
		switch {
		case p.Uploaded && p.FailedRuns > 0:
			return !l.scheduler.Holding(a, p.FailedRuns, now)
		case p.Uploaded:
			l.scheduler.Uploaded(a, now)
			return false
		case p.S3Error != "":
			return l.scheduler.CutOff(a, p.S3Error, p.Baseline+p.Sets > 0, now)
		}
		return l.scheduler.Reported(a, schedule.Progress{Baseline: p.Baseline, Sets: p.Sets, Seconds: p.Seconds, RunsPerSet: p.RunsPerSet}, now)
	})
}

// LiveRecords yields the stored records of the sims that are live now, oldest first.
func (l *Leader) LiveRecords(yield func(*sim.Record) bool) {
	for _, entry := range l.LiveSims() {
		if !yield(entry.Sim().Record) {
			return
		}
	}
}

// CopyState has the loop copy the scheduler's whole state, for a forecast.
func (l *Leader) CopyState(ctx context.Context) (schedule.Snapshot, error) {
	return call(ctx, l, l.scheduler.Snapshot)
}
