package race

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Stages returns the Rules.Stages for an operator's target errors: those above
// the final error, then that. Without any it returns none.
func Stages(configured []float64, targetError float64) []float64 {
	if len(configured) == 0 {
		return nil
	}
	early := slices.DeleteFunc(slices.Clone(configured), func(stage float64) bool { return stage <= targetError })
	return append(early[:min(len(early), maxRounds/2)], targetError)
}

// stage runs the leaders and their rivals at the next fixed target error. The
// last stage is repeated only to replace winners that failed in it.
func (f *field) stage(finished int) Round {
	last := len(f.Stages) - 1
	done := 0
	for _, t := range f.tallies {
		if !t.Failed && f.done(t) {
			done++
		}
	}
	if finished > last && done >= f.Top {
		return Round{}
	}
	next := Round{TargetError: f.Stages[min(finished, last)]}
	for _, e := range slices.Concat(f.leaders, f.rivals) {
		if t := f.tallies[e.set]; !f.done(t) {
			next.Pieces = append(next.Pieces, Piece{Set: e.set, Iterations: sim.ExpectedIterations(f.allowance(t), next.TargetError)})
		}
	}
	if finished < last {
		next.Beyond = float64(len(f.leaders) * sim.ExpectedIterations(f.MaxIterations, f.TargetError))
	}
	return next
}
