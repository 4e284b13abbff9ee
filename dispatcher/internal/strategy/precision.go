package strategy

import (
	"cmp"
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxIterations is SimC's own cap on a run that has a target error.
	maxIterations = 1_000_000
)

// Precision is that of the baseline and of a plain sim's sets. The caller's
// options, if it gave either, replace both of the input's.
func (s Spec) Precision() input.Precision {
	return cmp.Or(s.requested(), s.Input.Precision())
}

// requested is the precision that the caller's options ask for, or zero if they leave it to the input.
func (s Spec) requested() input.Precision {
	o := s.Options
	if (o.Iterations == 0 && o.TargetError == 0) || s.Input.Logs() {
		return input.Precision{}
	}
	return input.Precision{Iterations: cmp.Or(o.Iterations, maxIterations), TargetError: o.TargetError}
}

// expectedIterations guesses how many iterations a run to the sim's precision takes.
func (s Spec) expectedIterations() int {
	p := s.Precision()
	return sim.ExpectedIterations(p.Iterations, p.TargetError)
}

// needsFixedIterations reports whether the sim asks for a target error that SimC
// would refuse, as it does with deterministic=1. Every run must then name its iterations.
func (s Spec) needsFixedIterations() bool {
	return s.Options.Smart && s.Input.Deterministic() && !s.Input.Logs()
}

// chunk builds the chunk for some work from each of its pieces. pieceAt is given
// the index of the piece in the work, and its position in the round.
func (s Spec) chunk(round sim.Round, work sim.Work, pieceAt func(index, position int) input.Piece) input.Chunk {
	c := input.Chunk{Baseline: work.Baseline != nil, Precision: s.requested()}
	switch {
	case c.Baseline && work.Baseline.Iterations > 0:
		c.Precision = input.Precision{Iterations: work.Baseline.Iterations}
	case s.needsFixedIterations():
		c.Precision = input.Precision{Iterations: round.Iterations(0)}
	}
	// A top-up is a part even if it is one run, since it must not repeat the samples of the user's seed.
	if c.Baseline && (!work.Baseline.Slices.Whole() || s.topsUp() && round.Pieces() == 0 && round.Number > 1) {
		c.Part = func(whole input.Precision) input.Precision { return partOf(whole, work.Baseline.Slices) }
		c.Precision = c.Part(cmp.Or(c.Precision, s.Precision()))
	}
	for position := range work.Span.All() {
		piece := pieceAt(len(c.Pieces), position)
		if work.Parts > 1 {
			piece.Precision = divide(cmp.Or(piece.Precision, s.Precision()), work.Parts)
		}
		c.Pieces = append(c.Pieces, piece)
	}
	return c
}

// divide returns the precision of each of n runs that together reach the whole's.
func divide(whole input.Precision, n int) input.Precision {
	return input.Precision{Iterations: (whole.Iterations + n - 1) / n, TargetError: whole.TargetError * math.Sqrt(float64(n))}
}
