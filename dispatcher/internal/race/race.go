// Package race is a smart sim's elimination rule: a pure function from each set's results so far to the next
// round.
//
// The front-runners are the Top sets with the best means. A rival is any other set that could still beat one
// of them. Only those two kinds run in the next round.
//
// No set is dropped for good. Every round compares all sets with the front-runners again, so a set comes back
// if the front-runner that beat it gets worse or fails. A set that leads by luck therefore wastes a round but
// cannot change the result, and the chance of missing the best set does not grow with the number of sets.
// docs/smart-sim.md has the reasoning and the measurements.
package race

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// maxRounds is a hard limit, so that a race ends even if its results never settle.
const maxRounds = 24

// Rules are a race's settings, and what it has learned of its runs.
type Rules struct {
	// Top is the number of winners, at least 1.
	Top int
	// TargetError is the final error, in percent of a set's mean.
	TargetError float64
	// MaxIterations caps the iterations behind one set's figures.
	MaxIterations int
	LowerIsBetter bool
	// Deterministic says that a run repeats the samples of a shorter one.
	Deterministic bool
	// Stages, if any, replace the adaptive race with one round at each of these target errors. They are in
	// descending order, and the last is TargetError.
	Stages []float64
	// ShortRuns has each long piece run as several short runs, which show an offset and average it out.
	ShortRuns bool
	// MinRunLength, if set, is the shortest that such a run may be, where each costs far more to start than a set.
	MinRunLength int
	// Offset is what stats.Scatter has measured so far, from that many Comparisons.
	Offset      float64
	Comparisons int
	// Threads is the most that a recent run has had.
	Threads int
}

// Round is what to run next. The race is over if it has no pieces.
type Round struct {
	// Pieces are sorted by iterations, descending.
	Pieces []Piece
	// TargetError is set for a fixed stage, whose iterations are only a guess.
	TargetError float64
	// RunLength is as in sim.Round.
	RunLength int
	// Beyond is the work expected in later rounds, in iterations, with sim.StartCost for each start of a set.
	Beyond float64
	// Finalists, ascending, are set once the race is over. The winners are the
	// best of them by mean. Every other set that has not failed is eliminated.
	Finalists []int
}

// Piece is one run of a set.
type Piece struct{ Set, Iterations int }

// Opening is the first round, in which every set runs alike.
type Opening struct {
	Iterations int
	// TargetError and Beyond are as in Round.
	TargetError, Beyond float64
}

// Open returns the first round of a race among the given number of sets.
func (r Rules) Open(sets int) Opening {
	o := Opening{Iterations: min(max(openingBudget/max(sets, 1), minOpeningIterations), maxOpeningIterations, r.MaxIterations)}
	if len(r.Stages) > 0 {
		o.TargetError = r.Stages[0]
		o.Iterations = sim.ExpectedIterations(r.MaxIterations, o.TargetError)
	}
	final := sim.ExpectedIterations(r.MaxIterations, r.TargetError)
	o.Beyond = float64(min(r.Top, sets)*(final-o.Iterations) + sets*(o.Iterations+sim.StartCost))
	return o
}

// Next returns the round that follows the given number of finished ones.
// tallies is indexed by set.
func (r Rules) Next(tallies []Tally, finished int) Round {
	f := r.assess(tallies)
	var next Round
	switch {
	case finished >= maxRounds:
	case len(r.Stages) > 0:
		next = f.stage(finished)
	default:
		if next = f.allot(finished); len(next.Pieces) == 0 {
			next.Pieces = f.offsetCheck()
		}
	}
	if len(next.Pieces) == 0 {
		return Round{Finalists: f.finalists()}
	}
	next.RunLength = f.runLength
	slices.SortFunc(next.Pieces, func(a, b Piece) int {
		return cmp.Or(cmp.Compare(b.Iterations, a.Iterations), cmp.Compare(a.Set, b.Set))
	})
	return next
}

// Enough returns how many iterations a single run needs to reach the final error about 19 times in 20, if its
// samples vary as much as those of like.
func (r Rules) Enough(like stats.Sample) int {
	needed := r.finalSamples(like.Mean, like.StdDev())
	// Two standard errors of the variance, which is uncertain both in like and in the new run.
	margin := 1 + 2*math.Sqrt(2/float64(max(like.N, 2))+2/needed)
	return int(min(needed*margin+minFinalSamples, float64(r.MaxIterations)))
}

// Precise reports whether a single run has reached the final error. It goes by the
// figures that the report will show.
func (r Rules) Precise(s stats.Sample) bool { return r.precise(stats.Runs{Sample: s}) }

func (r Rules) precise(runs stats.Runs) bool {
	return runs.N >= minFinalSamples && runs.ErrorWith(r.Offset) <= r.finalError(runs.Mean)
}

// done reports whether a set will never run again.
func (r Rules) done(t Tally) bool {
	if len(r.Stages) > 0 && t.Round >= len(r.Stages) {
		return true
	}
	return t.Iterations >= r.MaxIterations || len(r.Stages) == 0 && r.precise(t.runs())
}

// finalError converts TargetError from a percentage of mean to the metric's unit.
func (r Rules) finalError(mean float64) float64 { return math.Abs(mean) * r.TargetError / 100 }

// finalSamples is how many samples reach the final error.
func (r Rules) finalSamples(mean, deviation float64) float64 {
	if deviation == 0 {
		return minFinalSamples
	}
	return min(max(square(stats.Z95*deviation/r.finalError(mean)), minFinalSamples), math.MaxInt32)
}

func square(x float64) float64 { return x * x }
