// Package forecaster keeps the leader's forecast up to date: when each sim will
// start and finish, and how many nodes the pool needs. Package forecast does the
// arithmetic, and this one runs it in the background.
package forecaster

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// restFactor is how many times as long as a forecast took the next one waits.
// It holds forecasts to a tenth of one core.
const restFactor = 9

// Outlook is the queue at one moment, and what is expected of it. It never changes.
type Outlook struct {
	api.Queue
	schedule.Counters
	Forecast forecast.Forecast
	Users    Users
	// UnservedWait has each tier's longest wait, in seconds, among users who have no sim running in it.
	UnservedWait map[string]float64
}

// Forecaster is safe for concurrent use, but only one goroutine may call Refresh.
type Forecaster struct {
	snapshot func(context.Context) (schedule.Snapshot, error)
	gauge    forecast.Gauge
	latest   atomic.Pointer[Outlook]
}

// New returns a Forecaster for the scheduler whose state snapshot copies.
func New(snapshot func(context.Context) (schedule.Snapshot, error)) *Forecaster {
	return &Forecaster{snapshot: snapshot}
}

// Latest returns the newest outlook, or nil before the first.
func (f *Forecaster) Latest() *Outlook { return f.latest.Load() }

// Refresh makes a new outlook. It is a poll.Query.
func (f *Forecaster) Refresh(ctx context.Context, _ uint64) (uint64, error) {
	snapshot, err := f.snapshot(ctx)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	expected := forecast.Of(snapshot)
	f.latest.Store(&Outlook{
		Queue: queueOf(snapshot, expected, f.gauge.Nodes(snapshot)), Counters: snapshot.Counters, Forecast: expected, Users: usersOf(snapshot),
		UnservedWait: unservedWait(snapshot),
	})
	retry.Sleep(ctx, restFactor*time.Since(began))
	return 0, nil
}

// queueOf sums a snapshot up by tier.
func queueOf(snap schedule.Snapshot, expected forecast.Forecast, demand int) api.Queue {
	q := api.Queue{
		Time: snap.Time, Paused: snap.Settings.Paused, Slots: snap.Pool.Slots,
		PendingChunks: snap.Pending, NodesNeeded: demand,
	}
	for _, n := range snap.SetAside {
		q.SetAside = append(q.SetAside, api.SetAsideNode{ID: n.ID, Name: n.Name, Job: n.JobID, Since: n.Since, Reason: n.Reason, Detail: n.Detail})
	}
	for _, tier := range snap.Settings.Tiers {
		q.Tiers = append(q.Tiers, api.TierQueue{Name: tier.Name, StartGoalSeconds: tier.StartGoal.Seconds()})
	}
	for _, s := range snap.Sims {
		tier, _ := snap.Settings.Tier(s.Options.Tier)
		row := &q.Tiers[slices.IndexFunc(q.Tiers, func(row api.TierQueue) bool { return row.Name == tier.Name })]
		row.BacklogSeconds += s.Work()
		row.BusySlots += len(s.Running)
		q.BusySlots += len(s.Running)
		if s.State != sim.Queued {
			row.Running++
			continue
		}
		row.Waiting++
		row.LongestWaitSeconds = max(row.LongestWaitSeconds, snap.Time.Sub(s.Submitted).Seconds())
		row.ExpectedWaitSeconds = max(row.ExpectedWaitSeconds, expected.Sims[s.ID].Start.Sub(snap.Time).Seconds())
	}
	return q
}
