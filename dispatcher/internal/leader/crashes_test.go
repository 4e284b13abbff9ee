package leader

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/schedule"
)

// crashTrial runs a sim on an engine that crashes in one of so many sets. The
// seed also chooses the size of the pool.
func crashTrial(t *testing.T, seed uint64, oneIn float64, in spec) (s *story, failed []int) {
	inWorld(t, seed, []int{1, 2, 4, 10}[seed%4], func(_ *testing.T, w *world) {
		w.odds.eachSet = 1 / oneIn
		s = w.submit(in)
		failed = w.done(s)
	})
	return s, failed
}

func TestRandomCrashesAtMostDoubleTheWork(t *testing.T) {
	for name, in := range map[string]spec{
		"sets of 1 s":    {sets: 500},
		"sets of 10 ms":  {sets: 500, each: 10 * time.Millisecond},
		"one whole sim":  {sets: 500, whole: true},
		"a size by hand": {sets: 500, chunkSize: 250},
	} {
		t.Run(name, func(t *testing.T) {
			var runs, chunks []int
			for seed := range uint64(4) {
				s, failed := crashTrial(t, seed, 30, in)
				assert.Empty(t, failed)
				runs, chunks = append(runs, s.runs), append(chunks, len(s.dispatches))
			}
			t.Logf("runs %v, chunks %v", runs, chunks)
			assert.LessOrEqual(t, slices.Max(runs), 1000)
		})
	}
}

func TestRandomCrashesFailNoGoodSet(t *testing.T) {
	for seed := range uint64(20) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			s, failed := crashTrial(t, seed, 8, spec{sets: 500, each: 100 * time.Millisecond})
			t.Logf("%d runs, %d chunks", s.runs, len(s.dispatches))
			assert.Empty(t, failed)
		})
	}
}

func TestASetThatAlwaysCrashesFailsAloneAmongRandomCrashes(t *testing.T) {
	for seed := range uint64(4) {
		s, failed := crashTrial(t, seed, 8, spec{sets: 200, each: 100 * time.Millisecond, flaws: map[int]flaw{41: crashes}})
		alone := 0
		for _, d := range s.dispatches {
			if d.Work.Span.Len() == 1 && d.Work.Span.Has(41) {
				alone++
			}
		}
		t.Logf("it ran alone %d times", alone)
		assert.Equal(t, []int{41}, failed)
		assert.LessOrEqual(t, alone, 16)
	}
}

func TestTheStatusAllowsForTheCrashesToCome(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		w.odds.eachSet = 1.0 / 8
		s := w.submit(spec{sets: 500})
		w.pass(2 * time.Minute)
		var state schedule.Snapshot
		var view schedule.View
		copied := false
		w.send(func(ctx context.Context, l *Leader) error {
			return l.sendAndWait(ctx, func(now time.Time) {
				state = l.scheduler.Snapshot(now)
				view, _ = l.scheduler.View(s.id)
			})
		}, func(err error) { copied = err == nil })
		w.until("the loop has copied its state", func() bool { return copied })
		from := state.Time
		predicted := forecast.Of(state).Sims[s.id].Finish.Sub(from)
		assert.Contains(t, view.Note, "SimC has crashed")
		assert.Equal(t, view.Record.Tally.Settled, view.Sets, "sets that a crash can still take do not count")

		w.done(s)
		took := w.now.Sub(from)
		t.Logf("predicted %s, took %s", predicted, took)
		// Here a slot is filled at once and a set crashes as it starts, so the forecast should be on the long side.
		assert.Greater(t, predicted, took)
		assert.Less(t, predicted, took*3/2)
	})
}

func TestTheNextLeaderKnowsTheCrashRate(t *testing.T) {
	inWorld(t, 1, 2, func(t *testing.T, w *world) {
		w.odds.eachSet = 1.0 / 8
		s := w.submit(spec{sets: 200})
		w.pass(time.Minute)
		w.killLeader()
		before := len(s.dispatches)

		assert.Empty(t, w.done(s))
		assert.Greater(t, len(s.dispatches), before)
		for _, d := range s.dispatches[before:] {
			assert.LessOrEqual(t, d.Work.Span.Len(), 6)
		}
	})
}
