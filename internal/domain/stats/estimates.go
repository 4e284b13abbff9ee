package stats

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// minScatteredEstimates is the fewest estimates whose scatter may overrule the errors that they claim.
	minScatteredEstimates = 4
	// scatterByChance is how often estimates with true errors may seem to scatter too much.
	scatterByChance = 0.02
)

// Estimates pools independent estimates of one figure that is not itself a mean of samples, such
// as a stat weight. The zero value holds none.
type Estimates struct {
	count        int
	weight, mean float64
	// seen sums the weighted squared distances from mean, and claimed the squares of the weighted errors.
	seen, claimed float64
	unknownError  bool
}

// Add takes an estimate with its standard error, which is 0 if unknown. The weight must be
// positive, and in proportion to the samples behind the estimate.
func (e *Estimates) Add(value, standardError, weight float64) {
	e.count++
	e.weight += weight
	gap := value - e.mean
	e.mean += gap * (weight / e.weight)
	e.seen += weight * gap * (value - e.mean)
	e.claimed += weight * standardError * weight * standardError
	e.unknownError = e.unknownError || standardError == 0
}

// Mean is the pooled estimate.
func (e *Estimates) Mean() float64 { return e.mean }

// Error is the half-width of the 95% interval around Mean, or 0 if that is unknown. It follows from
// the estimates' own errors, unless those are unknown or the estimates are clearly too far apart for them.
func (e *Estimates) Error() float64 {
	freedom := float64(e.count - 1)
	byScatter := func() float64 {
		return distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) * math.Sqrt(e.seen/freedom/e.weight)
	}
	switch {
	case e.count == 0 || e.count == 1 && e.unknownError:
		return 0
	case e.unknownError:
		return byScatter()
	case e.count >= minScatteredEstimates && (distuv.ChiSquared{K: freedom}).Survival(e.seen*e.weight/e.claimed) < scatterByChance:
		return byScatter()
	}
	return Z95 * math.Sqrt(e.claimed) / e.weight
}
