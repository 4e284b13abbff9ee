package virtual

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// played is how a lone sim went, in virtual seconds.
type played struct {
	took   float64
	orders []schedule.Order
	// lengths are those of the attempts that ran to their end.
	lengths []float64
	schedule.Counters
}

// play runs one sim that would take the given seconds on one node.
func play(t *testing.T, nodes, sets, iterations int, seconds float64, change func(*sim.Record)) (p played) {
	t.Helper()
	start := time.Unix(0, 0)
	r := &sim.Record{
		ID: "s", State: sim.Queued, Submitted: start, Input: sim.Input{Sets: sets, Divisible: true},
		Round: sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: sets, Iterations: iterations}}},
		Todo:  []sim.Work{{Baseline: &sim.Baseline{Units: float64(iterations + sim.StartCost)}, Span: sim.Span{Hi: sets}}},
	}
	if change != nil {
		change(r)
	}
	pace := seconds / r.UnitsLeft()
	f := New(schedule.New(settings.Default()), start)
	f.Pace, f.Reports = func(string) float64 { return pace }, true
	var jobs []*job
	f.OnEnd = func(r *sim.Record) {
		require.Equal(t, sim.Done, r.State)
		p.took = r.Ended.Sub(start).Seconds()
	}
	f.Resize(nodes)
	f.Core.Admit(r)
	f.Run(start.Add(24*time.Hour), func() bool {
		for _, j := range f.placed {
			if !slices.Contains(jobs, j) {
				jobs = append(jobs, j)
			}
		}
		return false
	})
	for _, j := range jobs {
		p.orders = append(p.orders, j.Order)
		if j.outcome != nil && j.outcome.Ending == schedule.Finished {
			p.lengths = append(p.lengths, j.seconds)
		}
	}
	p.Counters = f.Core.Counters()
	require.NotZero(t, p.took, "the sim never ended")
	return p
}

func TestOneNodeRunsFewLongChunks(t *testing.T) {
	p := play(t, 1, 400, 100, 120, nil)
	require.LessOrEqual(t, len(p.orders), 6)
	require.LessOrEqual(t, slices.Max(p.lengths), 45.0)
	require.Less(t, p.took, 1.025*120)
}

func TestChunksShrinkSoThatAllSlotsFinishTogether(t *testing.T) {
	for _, iterations := range []int{50, 1000, 20_000} { // the first guess of speed is 20 times too fast, right, and 20 times too slow
		p := play(t, 8, 480, iterations, 480, nil)
		require.Less(t, p.took, 480/7.55)
		require.LessOrEqual(t, len(p.orders), 32, "each costs a turnaround")
		require.LessOrEqual(t, slices.Max(p.lengths), 45.0)
	}
}

func TestOnlyOneChunkFinishesTheBaseline(t *testing.T) {
	baselines := 0
	for _, o := range play(t, 8, 480, 1000, 480, nil).orders {
		if o.Work.Baseline != nil {
			baselines++
		}
	}
	require.Equal(t, 1, baselines)
}

func TestASmallSimSpreadsOverIdleSlots(t *testing.T) {
	require.Less(t, play(t, 8, 19, 500, 10, nil).took, 3.0)
}

func TestASimThatWasTakenForTinyIsSpreadOnceItsSpeedShows(t *testing.T) {
	p := play(t, 8, 23, 10, 96, nil)
	require.Positive(t, p.Yields)
	require.Less(t, p.took, 20.0)
}

func TestFewSetsHaveTheirIterationsSplit(t *testing.T) {
	p := play(t, 8, 2, 20_000, 60, nil)
	require.Less(t, p.took, 22.0, "the baseline, at 20 s, is not split")
	require.True(t, slices.ContainsFunc(p.orders, func(o schedule.Order) bool { return o.Work.Parts > 1 }))
}

func TestADeterministicSimKeepsItsIterationsAndThreading(t *testing.T) {
	for _, sets := range []int{2, 2000} {
		p := play(t, 8, sets, 40_000/sets, 60, func(r *sim.Record) { r.Input.Deterministic, r.Input.Divisible = true, false })
		for _, o := range p.orders {
			require.Zero(t, o.Work.Parts)
			require.False(t, o.Parallel)
		}
	}
}

func TestBothWaysOfThreadingAreMeasured(t *testing.T) {
	parallel := map[bool]int{}
	for _, o := range play(t, 1, 2000, 200, 400, nil).orders {
		parallel[o.Parallel]++
	}
	require.Len(t, parallel, 2)
}

func TestAFixedChunkSizeIsKept(t *testing.T) {
	p := play(t, 4, 10, 1000, 200, func(r *sim.Record) { r.Options.ChunkSize = 4 })
	var sizes []int
	for _, o := range p.orders {
		sizes = append(sizes, o.Work.Span.Len())
	}
	require.Equal(t, []int{4, 4, 2}, sizes)
}
