package race

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxEarlyStages leaves half of the rounds for the final stage and its repeats.
const maxEarlyStages = maxRounds / 2

// Stages turns the target errors that an operator configured into Rules.Stages: those above the final error,
// and then the final error. If none are configured it returns nil.
func Stages(configured []float64, targetError float64) []float64 {
	if len(configured) == 0 {
		return nil
	}
	early := slices.DeleteFunc(slices.Clone(configured), func(stage float64) bool { return stage <= targetError })
	return append(early[:min(len(early), maxEarlyStages)], targetError)
}

// stage runs the front-runners and their rivals at the next fixed target error. The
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
	next := Round{TargetError: f.Stages[min(finished, last)], Pieces: make([]Piece, 0, len(f.frontRunners)+len(f.rivals))}
	for _, group := range [][]estimate{f.frontRunners, f.rivals} {
		for _, e := range group {
			if t := f.tallies[e.set]; !f.done(t) {
				next.Pieces = append(next.Pieces, Piece{Set: e.set, Iterations: sim.ExpectedIterations(f.iterationsLeft(t), next.TargetError)})
			}
		}
	}
	if finished < last {
		next.Beyond = float64(len(f.frontRunners) * sim.ExpectedIterations(f.MaxIterations, f.TargetError))
	}
	return next
}
