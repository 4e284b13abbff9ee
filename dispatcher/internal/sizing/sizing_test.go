package sizing_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// newSizer describes a sim that has 10 slots to itself, and whose pieces take a second each.
func newSizer(pieces int) *sizing.Sizer {
	return &sizing.Sizer{
		Round: sim.Round{Groups: []sim.Group{{Pieces: pieces, Iterations: 1024 - sim.StartCost}}},
		Pace:  1.0 / 1024, Measured: true, Target: 60,
		Load: sizing.Load{Slots: 10, ActiveSims: 1, ReadySims: 1},
	}
}

func work(lo, hi int) sim.Work { return sim.Work{Span: sim.Span{Lo: lo, Hi: hi}} }

func TestChunkSeconds(t *testing.T) {
	for name, c := range map[string]struct {
		pieces int
		change func(*sizing.Sizer)
		want   float64
	}{
		"a long sim gets the target":              {5000, func(*sizing.Sizer) {}, 60},
		"an unmeasured one a quarter of it":       {5000, func(s *sizing.Sizer) { s.Measured = false }, 15},
		"so does a shorter one in short runs":     {100, func(s *sizing.Sizer) { s.Measured, s.Load.Slots, s.Round.RunLength = false, 1, 500 }, 100.0 / 6},
		"a short sim spreads over the pool":       {100, func(*sizing.Sizer) {}, 10},
		"down to a twentieth of the target":       {10, func(*sizing.Sizer) {}, 3},
		"and to three start-ups":                  {10, func(s *sizing.Sizer) { s.Startup = 2 }, 6},
		"a pool that others fill gets long ones":  {100, func(s *sizing.Sizer) { s.Load.Attempts = 10 }, 60},
		"a single slot gets chunks of equal size": {100, func(s *sizing.Sizer) { s.Load.Slots = 1 }, 50},
	} {
		s := newSizer(c.pieces)
		c.change(s)
		got := s.ChunkSeconds([]sim.Work{work(0, c.pieces)}, slices.Values([]sizing.Underway{}))
		assert.InDelta(t, c.want, got, 1e-9, name)
	}
}

func TestCutFollowsTheRules(t *testing.T) {
	for rules, want := range map[sim.CutRules]int{{}: 10, {PiecesPerChunk: 7}: 7, {OneChunk: true, PiecesPerChunk: 7}: 100} {
		s := newSizer(100)
		s.Rules = rules
		chunk, rest := s.Cut(work(0, 100), 10)

		assert.Equal(t, work(0, want), chunk, "%+v", rules)
		if want < 100 {
			assert.Equal(t, []sim.Work{work(want, 100)}, rest)
		} else {
			assert.Empty(t, rest)
		}
	}
}

func TestActorsShareAChunkAndSplitTheirIterations(t *testing.T) {
	s := newSizer(40)
	s.Rules = sim.CutRules{OnePrecision: true, SplitPieces: true}
	part := sim.Work{Span: sim.Span{Hi: 8}, Parts: 4}

	chunk, rest := s.Cut(work(0, 40), 2)
	assert.Equal(t, part, chunk)
	assert.Equal(t, []sim.Work{part, part, part, work(8, 40)}, rest)

	chunk, _ = s.Cut(work(0, 40), 1)
	assert.Equal(t, work(0, 1), chunk, "eight parts would have too few iterations")
}

func TestNoPartOfABaselineOutlastsTheTarget(t *testing.T) {
	s := newSizer(0)
	for _, seconds := range []float64{61, 75, 1000} {
		baseline := &sim.Baseline{Units: seconds / s.Pace, Slices: sim.Slices{To: 1000, Of: 1000}}
		chunk, _ := s.Cut(sim.Work{Baseline: baseline}, 1.2*s.Target)
		assert.Less(t, s.Seconds(chunk), s.Target)
		assert.Greater(t, s.Seconds(chunk), s.Target/2, "and no small remainder is left")
	}
}

func TestChunksShrinkAndForecastsGrowWithTheCrashRate(t *testing.T) {
	s := newSizer(1000)
	assert.Equal(t, 1.0, s.CrashFactor())
	sets, factor := 1000, 1.0
	for _, s.CrashRate = range []float64{0.001, 1.0 / 30, 1.0 / 8, 0.5} {
		chunk, _ := s.Cut(work(0, 1000), 1e6)
		assert.Less(t, chunk.Span.Len(), sets)
		assert.Greater(t, s.CrashFactor(), factor)
		sets, factor = chunk.Span.Len(), s.CrashFactor()
	}
	assert.Equal(t, 1, sets)
}

func TestAPieceIsSplitOnlyIfAllowedAndSlotsWouldBeIdle(t *testing.T) {
	parts := func(pieces int, allowed bool) int {
		s := newSizer(pieces)
		s.Rules.SplitPieces = allowed
		chunk, _ := s.Cut(work(0, pieces), 0.25)
		return chunk.Parts
	}
	assert.Equal(t, 4, parts(2, true))
	assert.Zero(t, parts(2, false))
	assert.Zero(t, parts(10, true))
}

func TestAPieceThatWouldOutlastItsRoundIsSplit(t *testing.T) {
	s := newSizer(0)
	s.Rules.SplitPieces = true
	s.Round.Groups = []sim.Group{{Pieces: 1, Iterations: 10*1024 - sim.StartCost}, {Pieces: 10, Iterations: 1024 - sim.StartCost}}

	chunk, _ := s.Cut(work(0, 11), 2)
	assert.Equal(t, sim.Work{Span: sim.SpanOf(0), Parts: 5}, chunk)
}

func TestChunksAreRoundedUpSoThatOneForEachSlotIsEnough(t *testing.T) {
	s := newSizer(100)
	for seconds, want := range map[float64]int{4: 4, 4.3: 5, 2.2: 3, 1.2: 1, s.Target - 0.5: 59} {
		chunk, _ := s.Cut(work(0, 100), seconds)
		assert.Equal(t, want, chunk.Span.Len(), "pieces for %v s", seconds)
	}
	baseline := &sim.Baseline{Units: 43 / s.Pace, Slices: sim.Slices{To: 43, Of: 43}}
	chunk, _ := s.Cut(sim.Work{Baseline: baseline}, 4.3)
	assert.Equal(t, 5, chunk.Baseline.Slices.Len())

	s.Load.ActiveSims = 2
	chunk, _ = s.Cut(work(0, 100), 4.3)
	assert.Equal(t, 4, chunk.Span.Len(), "another sim can use the slots that fall idle")
}

func TestThreadingTriesTheOtherModeOnceAndKeepsTheFaster(t *testing.T) {
	s, chunk := newSizer(100), work(0, 20)
	var threading sizing.Threading
	var speed sim.Speed
	assert.False(t, threading.Parallel(s, speed, chunk))

	speed.Sequential = sim.Timing{Units: 1, Seconds: 2}
	assert.True(t, threading.Parallel(s, speed, chunk))
	assert.False(t, threading.Parallel(s, speed, chunk), "the trial has not finished")

	speed.Parallel = sim.Timing{Units: 1, Seconds: 1}
	assert.True(t, threading.Parallel(s, speed, chunk))

	s.Rules.FixedThreads = true
	assert.False(t, threading.Parallel(s, speed, chunk))
}

func TestTypicalPaceIgnoresOneSlowSimAndFollowsMany(t *testing.T) {
	var typical sizing.TypicalPace
	unmeasured := typical.Guess()
	assert.Positive(t, unmeasured)
	typical.Add(10)
	assert.Equal(t, unmeasured, typical.Guess())
	for _, pace := range []float64{0.02, 0.0001} {
		for range 20 {
			typical.Add(pace)
		}
		typical.Add(10)
		assert.Equal(t, pace, typical.Guess())
	}
}
