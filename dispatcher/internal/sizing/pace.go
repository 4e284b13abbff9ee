package sizing

import (
	"cmp"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// defaultPace is the seconds that a unit is taken to cost before any was measured.
const defaultPace = 0.001

// MeasuredPace is the seconds that a unit took in the faster mode of threading,
// or 0 if neither has been timed.
func MeasuredPace(speed sim.Speed) float64 {
	sequential, parallel := speed.Sequential.Pace(), speed.Parallel.Pace()
	if sequential > 0 && parallel > 0 {
		return min(sequential, parallel)
	}
	return cmp.Or(sequential, parallel)
}

// paceMemory is over how many sims the typical pace is taken.
const paceMemory = 31

// TypicalPace is the median pace of recent sims. It is the guess for a sim that
// has not run yet. A mean would let one very slow sim make all the others look
// slow. The zero value is ready to use, and a copy shares nothing.
type TypicalPace struct {
	recent [paceMemory]float64
	added  int
	median float64
}

// Add takes the pace of one more sim.
func (t *TypicalPace) Add(pace float64) {
	t.recent[t.added%paceMemory] = pace
	t.added++
	paces := slices.Clone(t.recent[:min(t.added, paceMemory)])
	if t.added < 3 {
		paces = append(paces, defaultPace) // or the first sim would decide alone
	}
	slices.Sort(paces)
	t.median = paces[(len(paces)-1)/2]
}

// Guess is the seconds that a unit of an unknown sim is expected to take.
func (t *TypicalPace) Guess() float64 { return cmp.Or(t.median, defaultPace) }
