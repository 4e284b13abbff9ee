// Package race is the elimination rule of a smart sim as a release exported it: with one run for each piece, and
// so with no allowance for an offset between runs. It is not meant for other programs, and simfleet itself uses
// dispatcher/internal/race.
package race

import (
	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Piece is one run of a set.
type Piece struct{ Set, Iterations int }

// Opening is the first round, in which every set runs alike.
type Opening struct {
	Iterations int
	// TargetError and Beyond are as in Round.
	TargetError, Beyond float64
}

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
	// Stages, if any, replace the adaptive race with one round at each of these target errors.
	Stages []float64
}

// Round is what to run next. The race is over if it has no pieces.
type Round struct {
	// Pieces are sorted by iterations, descending.
	Pieces []Piece
	// TargetError is set for a fixed stage, whose iterations are only a guess.
	TargetError float64
	// Beyond is the work expected in later rounds.
	Beyond float64
	// Finalists, ascending, are set once the race is over.
	Finalists []int
}

func (r Rules) internal() race.Rules {
	return race.Rules{
		Top: r.Top, TargetError: r.TargetError, MaxIterations: r.MaxIterations,
		LowerIsBetter: r.LowerIsBetter, Deterministic: r.Deterministic, Stages: r.Stages,
	}
}

// Open returns the first round of a race among the given number of sets.
func (r Rules) Open(sets int) Opening { return Opening(r.internal().Open(sets)) }

// Next returns the round that follows the given number of finished ones. tallies is indexed by set.
func (r Rules) Next(tallies []Tally, finished int) Round {
	next := r.internal().Next(Tallies(tallies).internal(), finished)
	round := Round{TargetError: next.TargetError, Beyond: next.Beyond, Finalists: next.Finalists}
	for _, piece := range next.Pieces {
		round.Pieces = append(round.Pieces, Piece(piece))
	}
	return round
}

// Record returns the tally after a round in which the set ran that many iterations and gave that sample.
func (r Rules) Record(t Tally, round, iterations int, run stats.Sample) Tally {
	return tallyOf(r.internal().Record(t.internal(), round, iterations, run))
}

// Enough returns how many iterations a single run needs to reach the final error, if its samples vary as those of like.
func (r Rules) Enough(like stats.Sample) int { return r.internal().Enough(like) }

// Precise reports whether a single run has reached the final error.
func (r Rules) Precise(s stats.Sample) bool { return r.internal().Precise(s) }

// Stages turns the target errors that an operator configured into Rules.Stages.
func Stages(configured []float64, targetError float64) []float64 {
	return race.Stages(configured, targetError)
}
