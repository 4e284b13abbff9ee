package sizing

import "github.com/simfleet/simfleet/internal/domain/sim"

const (
	// Each SimC thread discards its first iteration. Below fewIterations, running
	// all threads on one set would waste a noticeable share of it.
	fewIterations = 100
	// Below fewPieces, with one set on each thread, the threads that finish first
	// would spend much of the chunk waiting for the last one.
	fewPieces = 16
)

// Threading chooses between SimC's two modes for the chunks of one round: all
// threads on one set at a time (sequential), or one set on each thread (parallel).
// It tries both and then keeps to the faster. The zero value starts a round.
type Threading struct {
	triedBoth bool
}

// Parallel reports whether the next chunk should run one set on each thread.
// speed has the timings of the round so far.
func (t *Threading) Parallel(s *Sizer, speed sim.Speed, chunk sim.Work) bool {
	sequential, parallel := speed.Sequential.Pace(), speed.Parallel.Pace()
	switch {
	case s.Rules.FixedThreads || s.Rules.OnePrecision || chunk.Careful || chunk.Span.Len() < 2:
		return false
	case s.Seconds(chunk) > 2*s.Target:
		return false // SimC prints nothing during a parallel set, so a long one would look like a hang
	case s.Round.Iterations(chunk.Span.Lo) < fewIterations:
		return true
	case chunk.Span.Len() < fewPieces:
		return false
	case sequential > 0 && parallel > 0:
		return parallel < sequential
	case sequential+parallel > 0 && !t.triedBoth:
		t.triedBoth = true
		return parallel == 0
	}
	return parallel > 0
}
