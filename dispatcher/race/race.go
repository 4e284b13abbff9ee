// Package race is a smart sim's elimination rule: a pure function from what
// every set has shown so far to the next round.
//
// No set is dropped for good. Each round judges all sets afresh against the
// leaders, so a set comes back if the leader that beat it falls or fails. A
// lucky leader therefore costs a round, never the result, and the chance of a
// miss does not grow with the number of sets. docs/smart-sim.md has the
// reasoning and the measurements.
package race

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// maxRounds ends a race whatever its runs return.
const maxRounds = 24

// Rules are what stays the same throughout a race.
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
	// Stages, if any, replace the race with rounds at these target errors,
	// which fall and end with the final one.
	Stages []float64
}

// Round is what to run next. The race is over if it has no pieces.
type Round struct {
	// Pieces are sorted by iterations, descending.
	Pieces []Piece
	// TargetError is set for a fixed stage, whose iterations are only a guess.
	TargetError float64
	// Beyond is the work expected in later rounds, in units.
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
	o := Opening{Iterations: min(max(openingBudget/max(sets, 1), fewestOpening), mostOpening, r.MaxIterations)}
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
	f := r.survey(tallies)
	var next Round
	switch {
	case finished >= maxRounds:
	case len(r.Stages) > 0:
		next = f.stage(finished)
	default:
		next = f.allot(finished)
	}
	if len(next.Pieces) == 0 {
		return Round{Finalists: f.finalists()}
	}
	slices.SortFunc(next.Pieces, func(a, b Piece) int {
		return cmp.Or(cmp.Compare(b.Iterations, a.Iterations), cmp.Compare(a.Set, b.Set))
	})
	return next
}

// Enough returns the iterations of a single run that reaches the final error
// about 19 times in 20, if its samples spread like those given.
func (r Rules) Enough(like stats.Sample) int {
	needed := r.finalSamples(like.Mean, like.StdDev())
	margin := 1 + 2*math.Sqrt(2/float64(max(like.N, 2))+2/needed)
	return int(min(needed*margin+fewestFinal, float64(r.MaxIterations)))
}

// Precise reports whether a sample has reached the final error. It goes by the
// figures that the report will show.
func (r Rules) Precise(s stats.Sample) bool {
	return s.N >= fewestFinal && s.Error() <= r.finalError(s.Mean)
}

// done reports whether a set will never run again.
func (r Rules) done(t Tally) bool {
	if len(r.Stages) > 0 && t.Round >= len(r.Stages) {
		return true
	}
	return t.Iterations >= r.MaxIterations || len(r.Stages) == 0 && r.Precise(t.Sample)
}

func (r Rules) finalError(mean float64) float64 { return math.Abs(mean) * r.TargetError / 100 }

// finalSamples is how many samples reach the final error.
func (r Rules) finalSamples(mean, deviation float64) float64 {
	if deviation == 0 {
		return fewestFinal
	}
	return min(max(square(stats.Z95*deviation/r.finalError(mean)), fewestFinal), math.MaxInt32)
}

func square(x float64) float64 { return x * x }
