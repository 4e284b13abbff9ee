// Package traffic measures the stream of sims that users submit, so that a
// forecast can expect more of the same.
package traffic

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"time"
)

const (
	// rateMemory is how long an arrival counts toward the present rate.
	rateMemory = 2 * time.Minute
	// minArrivals is the fewest recent arrivals from which more are expected.
	minArrivals = 10
	// maxSamples is how many finished sims are remembered.
	maxSamples = 2000
)

// Sample describes a sim that has finished.
type Sample struct {
	Tier, User string
	// Sets is 0 for a sim that could not be cut.
	Sets int
	// Units is all its work, and Pace the seconds that a unit took.
	Units, Pace float64
}

// Meter measures the rate of arrivals and the mix of sims. The zero value is
// ready to use. A copy may be read while the original is added to.
type Meter struct {
	first, last time.Time
	// arrivals is a count that decays with time, as it stood at last.
	arrivals float64
	// samples is only appended to and cut at the front, so copies can share it.
	samples []Sample
}

// Arrived counts a submission.
func (m *Meter) Arrived(at time.Time) {
	if m.first.IsZero() {
		m.first = at
	}
	m.arrivals = m.arrivals*decay(at.Sub(m.last)) + 1
	if at.After(m.last) {
		m.last = at
	}
}

// Finished adds a sim to the mix.
func (m *Meter) Finished(s Sample) {
	m.samples = append(m.samples[max(len(m.samples)+1-maxSamples, 0):], s)
}

func decay(d time.Duration) float64 { return math.Exp(-max(d, 0).Seconds() / rateMemory.Seconds()) }

// Expected yields the sims to come, without end, each with its time from now. It
// yields nothing unless sims have been arriving for a while and still are.
//
// The sims are evenly spaced, and large and small ones are evenly mixed. Random
// ones would add their own noise to that of the real arrivals.
func (m *Meter) Expected(now time.Time) iter.Seq2[time.Duration, Sample] {
	return func(yield func(time.Duration, Sample) bool) {
		arrivals := m.arrivals * decay(now.Sub(m.last))
		if arrivals < minArrivals || len(m.samples) < minArrivals || m.last.Sub(m.first) < rateMemory/2 {
			return
		}
		gap := time.Duration(float64(rateMemory) * (1 - decay(now.Sub(m.first))) / arrivals)
		if now.Sub(m.last) > minArrivals*gap+time.Second {
			return // a steady stream would not pause this long, so it was a burst
		}
		bySize := slices.Clone(m.samples)
		slices.SortFunc(bySize, func(a, b Sample) int { return cmp.Compare(a.Units*a.Pace, b.Units*b.Pace) })
		for i := 1; ; i++ {
			// The fractions of the golden ratio's multiples cover 0 to 1 evenly, however few are taken.
			_, quantile := math.Modf(float64(i) * math.Phi)
			if !yield(time.Duration(i)*gap, bySize[int(quantile*float64(len(bySize)))]) {
				return
			}
		}
	}
}
