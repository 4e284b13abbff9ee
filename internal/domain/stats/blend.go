package stats

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Blend combines a set's results in several scenarios into one figure. It has a factor for each scenario's mean.
type Blend []float64

// NewBlend returns the Blend under which the baseline has the mean unit, and a set has unit times the
// weighted mean of its ratios to the baseline. No baseline may be 0.
func NewBlend(weights, baselines []float64, unit float64) Blend {
	blend := Blend(Shares(weights))
	for i := range blend {
		blend[i] *= unit / baselines[i]
	}
	return blend
}

// Shares returns the amounts as fractions of their sum. If that is 0, they get equal shares.
func Shares(amounts []float64) []float64 {
	shares, sum := make([]float64, len(amounts)), floats.Sum(amounts)
	for i, amount := range amounts {
		if shares[i] = 1 / float64(len(amounts)); sum != 0 {
			shares[i] = amount / sum
		}
	}
	return shares
}

// Runs combines independent results, one for each scenario. The outcome counts all their samples, and has the
// deviation with which so many give its mean the right error. That is 0, for unknown, if a result has just one.
func (b Blend) Runs(each []Runs) Runs {
	var all Runs
	var variance, offsetShare float64
	known := true
	for i, r := range each {
		all.N, all.Mean = all.N+r.N, all.Mean+b[i]*r.Mean
		offsetShare += square(b[i]*r.Mean) * r.offsetShare()
		if r.N > 1 {
			variance += square(b[i]) * r.M2 / float64(r.N) / float64(r.N-1)
		} else if b[i] != 0 {
			known = false
		}
	}
	if known {
		all.M2 = variance * float64(all.N) * float64(all.N-1)
	}
	if offsetShare > 0 {
		all.Effective = square(all.Mean) / offsetShare
	}
	return all
}

// Error combines independent errors of the scenarios' means.
func (b Blend) Error(errorOf func(scenario int) float64) (combined float64) {
	for i, factor := range b {
		combined = math.Hypot(combined, factor*errorOf(i))
	}
	return combined
}
