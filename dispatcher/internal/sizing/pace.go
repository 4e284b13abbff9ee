package sizing

import (
	"cmp"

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

// TypicalPace is a moving average of the pace of recent sims. It is the guess
// for a sim that has not run yet. The zero value is ready to use.
type TypicalPace struct {
	average float64
}

// Add takes the pace of one more sim.
func (t *TypicalPace) Add(pace float64) {
	const memory = 0.9
	if t.average > 0 {
		pace = memory*t.average + (1-memory)*pace
	}
	t.average = pace
}

// Guess is the seconds that a unit of an unknown sim is expected to take.
func (t TypicalPace) Guess() float64 { return cmp.Or(t.average, defaultPace) }
