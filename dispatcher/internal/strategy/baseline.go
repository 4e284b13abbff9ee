package strategy

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// runsPerExtraBaseline guesses how many runs of the base actor scale factors or plots take.
	runsPerExtraBaseline = 7
	// sliceIterations is the shortest part of a baseline. Each of SimC's threads
	// discards its first iteration, so much shorter parts would waste too many.
	sliceIterations = 50
	// errorSliceIterations is the same for a run to a target error, which SimC checks every 100 iterations.
	errorSliceIterations = 200
)

// Baseline is a full run of the baseline that is expected to take that many
// iterations. The scheduler may split it by its iterations, unless every run
// would repeat the same samples. Stat weights and plots are split with it: each
// part computes them all, less precisely, and the merger pools them.
func (s Spec) Baseline(iterations int) *sim.Baseline {
	longest := max(iterations, s.Input.PlotIterations())
	b := &sim.Baseline{Units: float64(iterations + sim.StartCost)}
	if s.Input.ExtraBaselines() {
		b.Units += (runsPerExtraBaseline - 1) * float64(longest+sim.StartCost)
	}
	if s.Input.RunsBaselineAsSet() {
		b.Units += float64(iterations + sim.StartCost)
	}
	if s.needsFixedIterations() {
		b.Iterations = iterations
	}
	n := longest / sliceIterations
	if s.Precision().TargetError > 0 {
		n = longest / errorSliceIterations
	}
	if n > 1 && s.canRepeat() {
		b.Slices = sim.Slices{To: n, Of: n}
	}
	return b
}

// partOf returns the precision of a part of a run, such that all parts together reach the whole's.
func partOf(whole input.Precision, part sim.Slices) input.Precision {
	// Where a plot has far more iterations than the base, the base's share could be too few for a deviation.
	const fewestIterations = sliceIterations / 2
	return input.Precision{
		Iterations:  max(part.ShareOf(whole.Iterations), min(fewestIterations, whole.Iterations)),
		TargetError: whole.TargetError / math.Sqrt(part.Fraction()),
	}
}
