// Package stats summarises measurements so that separate runs can be pooled without keeping their samples.
package stats

import "math"

// Z95 is the half-width of a 95% normal interval, in standard deviations.
const Z95 = 1.959963984540054

// Sample summarises N measurements. The zero value holds none.
type Sample struct {
	N    int     `json:"n"`
	Mean float64 `json:"mean"`
	// M2 is the sum of the squared distances from Mean.
	M2 float64 `json:"m2"`
}

// FromStdDev is the Sample of n measurements whose deviation, in the sense of [Sample.StdDev], is stdDev.
func FromStdDev(n int, mean, stdDev float64) Sample {
	return Sample{N: n, Mean: mean, M2: stdDev * stdDev * float64(n)}
}

// Add returns the Sample of both sets of measurements together. It is exact but for rounding, so a caller that
// needs the same bits every time must add in a fixed order.
func (s Sample) Add(other Sample) Sample {
	if s.N == 0 {
		return other
	}
	if other.N == 0 {
		return s
	}
	n := s.N + other.N
	gap := other.Mean - s.Mean
	share := float64(other.N) / float64(n)
	return Sample{N: n, Mean: s.Mean + gap*share, M2: s.M2 + other.M2 + gap*gap*share*float64(s.N)}
}

// StdDev is the deviation of one measurement as SimC defines it: it divides by N, not N-1. That is too small on
// average for a small N, so a decision based on few measurements should use M2/(N-1).
func (s Sample) StdDev() float64 {
	if s.N == 0 {
		return 0
	}
	return math.Sqrt(s.M2 / float64(s.N))
}

// MeanStdDev is the standard error of Mean, SimC's mean_stddev.
func (s Sample) MeanStdDev() float64 {
	if s.N == 0 {
		return 0
	}
	return math.Sqrt(s.M2) / float64(s.N)
}

// Error is the half-width of the 95% interval around Mean, in Mean's unit: SimC's mean_error.
func (s Sample) Error() float64 {
	return Z95 * s.MeanStdDev()
}
