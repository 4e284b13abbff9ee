package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// forecastWatcher renews the forecast, outside the loop and in a tenth of one core at most.
func (t *term) forecastWatcher() watcher {
	var gauge forecast.Gauge
	return func(ctx context.Context, _ uint64) (uint64, error) {
		snapshot, err := ask(ctx, t, t.core.Snapshot)
		if err != nil {
			return 0, err
		}
		began := time.Now()
		expected := forecast.Of(snapshot)
		t.forecast.Store(&expected)
		t.metrics.standing.Store(&standing{queueOf(snapshot, expected, gauge.Nodes(snapshot)), snapshot.Counters})
		retry.Sleep(ctx, 9*time.Since(began))
		return 0, nil
	}
}

func queueOf(snap schedule.Snapshot, expected forecast.Forecast, demand int) api.Queue {
	q := api.Queue{
		Time: snap.Time, Paused: snap.Settings.Paused, Slots: snap.Pool.Slots,
		PendingChunks: snap.Pending, NodesNeeded: demand,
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

func (t *term) showQueue(*http.Request) (api.Queue, error) {
	s := t.metrics.standing.Load()
	if s == nil {
		return api.Queue{}, errors.New("the leader has only just started")
	}
	return s.Queue, nil
}

// refusal runs in the loop, and says why a sim may not be admitted. If waiting
// would help, it says for how long: until the first sim in its way should end.
func (t *term) refusal(r *sim.Record) error {
	const unknownWait = time.Minute
	refusal := t.core.Refuses(r)
	if refusal == nil {
		return nil
	}
	if refusal.Blocker == nil {
		return api.Refusal(http.StatusUnprocessableEntity, errors.New(refusal.Reason))
	}
	wait, known := unknownWait, false
	for _, e := range t.forecast.Load().Sims {
		if until := time.Until(e.Finish); !e.Finish.IsZero() && refusal.Blocker(e.Options) && (!known || until < wait) {
			wait, known = until, true
		}
	}
	seconds := max(int(math.Ceil(wait.Seconds())), 1)
	return &api.Error{Code: http.StatusTooManyRequests, Message: fmt.Sprintf("%s: try again in %d s", refusal.Reason, seconds), RetryAfter: seconds}
}
