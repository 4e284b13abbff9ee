package leader

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// wait runs a sim to its end, and returns how long it took to start and to end.
func (w *world) wait(in spec) (toStart, toEnd time.Duration) {
	r := w.await(w.submit(in))
	return r.Started.Sub(r.Submitted), r.Ended.Sub(r.Submitted)
}

func TestUsersAreChargedForTheTimeThatTheirSimsReallyTake(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		// Sims of one chunk are dispatched before their speed is known, so all get the same guess.
		for range 80 {
			w.submit(spec{each: 20 * time.Second, user: "ann"})
			w.submit(spec{each: 5 * time.Second, user: "bob"})
		}
		w.pass(150 * time.Second)

		used := map[string]float64{}
		for _, s := range w.sims {
			if w.archived(s) != nil {
				used[s.user] += s.each.Seconds()
			}
		}
		assert.InDelta(t, 0.5, used["bob"]/(used["ann"]+used["bob"]), 0.1)
	})
}

func TestWithdrawnChunksCostTheirUserNothing(t *testing.T) {
	inWorld(t, 1, 4, func(t *testing.T, w *world) {
		w.configure(func(cfg *settings.Settings) { cfg.Overcommit = 100 })
		w.submit(endless("ann", "premium"))
		w.submit(endless("bob", "public"))
		w.pass(time.Minute)
		for _, s := range w.sims {
			clear(s.simulated)
		}
		for i := range 100 {
			w.submit(spec{each: 100 * time.Millisecond, user: fmt.Sprint("guest", i), tier: "premium"})
			w.pass(6 * time.Second)
		}

		require.Greater(t, w.leader.scheduler.Counters().Withdrawn, 20)
		premium, public := float64(len(w.sims[0].simulated)), float64(len(w.sims[1].simulated))
		assert.InDelta(t, 0.1, public/(premium+public), 0.015)
	})
}

func TestASimKeepsItsPlaceWhenItsChunkIsWithdrawn(t *testing.T) {
	inWorld(t, 1, 1, func(t *testing.T, w *world) {
		var line []*story
		for i := range 5 {
			line = append(line, w.submit(spec{sets: 1, each: 10 * time.Second, chunkSize: 1, user: fmt.Sprint("user", i)}))
			w.pass(time.Second)
		}
		w.submit(spec{user: "bob", tier: "premium"})
		w.finish()

		require.Len(t, line[1].dispatches, 2, "it was not withdrawn")
		assert.True(t, w.archived(line[1]).Started.Before(w.archived(line[2]).Started))
	})
}

func TestASmallSimStartsWithinAChunkBehindItsUsersLargeOne(t *testing.T) {
	for name, c := range map[string]struct {
		nodes int
		large spec
	}{
		"a race":                        {1, spec{sets: 2000, rounds: 4, divisible: true}},
		"far faster than guessed":       {2, spec{sets: 20_000, each: 50 * time.Millisecond, divisible: true}},
		"slower than guessed":           {1, spec{sets: 200, each: 20 * time.Second, divisible: true}},
		"far slower than guessed":       {2, spec{sets: 50, each: 400 * time.Second, divisible: true}},
		"sets of nearly two chunks":     {2, spec{sets: 50, each: 55 * time.Second, divisible: true}},
		"far slower in its next rounds": {2, spec{sets: 16, rounds: 3, divisible: true, laterRounds: 200}},
	} {
		for _, after := range []time.Duration{time.Second, 12 * time.Second, 65 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", after), func(t *testing.T) {
				inWorld(t, 1, c.nodes, func(t *testing.T, w *world) {
					w.submit(c.large)
					w.pass(after)
					for range 2 {
						toStart, _ := w.wait(spec{sets: 2, each: 500 * time.Millisecond})
						assert.LessOrEqual(t, toStart, settings.Default().ChunkDuration)
						w.pass(2 * time.Second)
					}
				})
			})
		}
	}
}

func TestASmallRaceWaitsForASlotOnlyOnce(t *testing.T) {
	for nodes := 1; nodes <= 2; nodes++ {
		inWorld(t, 1, nodes, func(t *testing.T, w *world) {
			large := w.submit(spec{sets: 5000, rounds: 4, divisible: true})
			w.pass(time.Minute)

			toStart, toEnd := w.wait(spec{sets: 16, each: 40 * time.Millisecond, rounds: 5})

			assert.Less(t, toEnd-toStart, 10*time.Second)
			assert.Equal(t, sim.Running, w.stored(large).State)
		})
	}
}
