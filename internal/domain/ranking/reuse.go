package ranking

import (
	"bufio"
	"math"
)

// Reuse says how much of a result comes from earlier sims.
type Reuse struct {
	// Iterations counts those of the sets and of the baseline that were reused.
	Iterations int64 `json:"iterations"`
	// Share is their part of all iterations in the result, from 0 to 1.
	Share float64 `json:"share"`
}

// print does nothing if r is nil.
func (r *Reuse) print(out *bufio.Writer) {
	switch {
	case r == nil:
	case r.Iterations == 0:
		printf(out, "\nNothing was reused: no earlier sim has left samples that fit.\n")
	default:
		// Rounded down, so that only a sim that ran nothing reads 100%.
		printf(out, "\nReused %d iterations from earlier sims: %g%% of this result.\n", r.Iterations, math.Floor(1000*r.Share)/10)
	}
}
