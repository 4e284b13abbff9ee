package leader

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// endless is a sim that outlasts a test, in chunks of 10 s.
func endless(user, tier string) spec {
	return spec{sets: 1000, each: 10 * time.Second, chunkSize: 1, user: user, tier: tier}
}

// shares lets time pass, and returns each sim's part of the chunks that finish meanwhile.
func (w *world) shares(d time.Duration) []float64 {
	shares, all := make([]float64, len(w.sims)), 0.0
	for _, s := range w.sims {
		clear(s.simulated)
	}
	w.pass(d)
	for _, s := range w.sims {
		all += float64(len(s.simulated))
	}
	for i, s := range w.sims {
		shares[i] = float64(len(s.simulated)) / all
	}
	return shares
}

func TestUsersShareThePoolEquallyHoweverManySimsTheyHave(t *testing.T) {
	inWorld(t, 1, 6, func(t *testing.T, w *world) {
		for range 3 {
			w.submit(endless("ann", "public"))
		}
		w.pass(5 * time.Minute) // a head start earns neither credit nor debt
		w.submit(endless("bob", "public"))
		w.pass(time.Minute)

		assert.InDeltaSlice(t, []float64{1. / 6, 1. / 6, 1. / 6, 1. / 2}, w.shares(5*time.Minute), 0.02)
	})
}

func TestTiersShareThePoolByWeightAndNoneStarves(t *testing.T) {
	inWorld(t, 1, 6, func(t *testing.T, w *world) {
		w.submit(endless("ann", "premium"))
		w.submit(endless("bob", "public"))
		w.pass(time.Minute)
		assert.InDeltaSlice(t, []float64{0.9, 0.1}, w.shares(5*time.Minute), 0.02)

		w.configure(func(cfg *settings.Settings) { cfg.Tiers[0].Share = 3 })
		w.pass(time.Minute)
		assert.InDeltaSlice(t, []float64{0.75, 0.25}, w.shares(5*time.Minute), 0.02)
	})
}

func TestPendingChunksMakeWayForAnUrgentSim(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		w.configure(func(cfg *settings.Settings) { cfg.Overcommit = 100 })
		backlog := w.submit(endless("ann", "public"))
		w.pass(5 * time.Second)
		require.Len(t, w.nomad.jobs, 8)

		urgent := w.submit(spec{sets: 1, whole: true, user: "bob", tier: "premium"})
		w.pass(time.Second)

		require.Len(t, urgent.dispatches, 1, "it waited for room in the window")
		assert.True(t, urgent.dispatches[0].Urgent)
		assert.Equal(t, 4, w.leader.scheduler.Counters().Withdrawn)
		assert.Len(t, w.workers(), 4, "a running chunk was stopped")
		assert.Equal(t, sim.Done, w.await(urgent).State)
		assert.Zero(t, backlog.repeats())
	})
}

func TestTheWindowFollowsThePool(t *testing.T) {
	inWorld(t, 1, 10, func(t *testing.T, w *world) {
		w.submit(endless("ann", "public"))
		w.pass(5 * time.Second)
		assert.Len(t, w.nomad.jobs, 12)

		for _, n := range nodes(w) {
			w.drain(n)
		}
		w.pass(5 * time.Second)
		assert.Empty(t, w.nomad.jobs)

		w.addNodes(1)
		w.pass(5 * time.Second)
		assert.Len(t, w.nomad.jobs, 2)
	})
}

func TestAUsersFurtherSimsWaitTheirTurn(t *testing.T) {
	inWorld(t, 1, 8, func(t *testing.T, w *world) {
		w.configure(func(cfg *settings.Settings) { cfg.Tiers[1].MaxRunningPerUser = 2 })
		submit := func(user string, takes time.Duration) *story {
			defer w.pass(time.Second)
			return w.submit(spec{each: takes, user: user})
		}
		first, _ := submit("ann", 20*time.Second), submit("ann", time.Hour)
		third, fourth, other := submit("ann", time.Hour), submit("ann", time.Hour), submit("bob", time.Hour)
		assert.Empty(t, third.dispatches)
		assert.Len(t, other.dispatches, 1)

		w.await(first)
		w.pass(time.Second)
		assert.Len(t, third.dispatches, 1)
		assert.Empty(t, fourth.dispatches)

		// The retried sim is the oldest, but a new leader finds both places taken.
		w.cancel(fourth)
		w.await(fourth)
		w.s3.archive[fourth.id][0].Submitted = time.Time{}
		w.retry(fourth)
		w.pass(time.Second)
		w.killLeader()
		w.pass(time.Minute)
		assert.Empty(t, fourth.dispatches)

		w.configure(func(cfg *settings.Settings) { cfg.Tiers[1].MaxRunningPerUser = 3 })
		w.pass(time.Second)
		assert.Len(t, fourth.dispatches, 1)
	})
}
