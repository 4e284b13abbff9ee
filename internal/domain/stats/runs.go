package stats

import "math"

// Runs are the pooled samples of one or more SimC runs.
//
// Each thread of a run may have an offset: an error that all of its samples
// share, so that more of them do not remove it and their deviation does not show
// it. Only more runs average it out. An "offset" argument is the deviation of
// that error as a fraction of the mean, which [Scatter] measures.
type Runs struct {
	Sample
	// Effective is how many equally long runs on one thread would average the
	// offset out as well as these do. Values below 1 count as 1.
	Effective float64
}

// RunOn is a single run whose samples were shared among that many threads.
func RunOn(threads int, s Sample) Runs {
	return Runs{Sample: s, Effective: float64(max(threads, 1))}
}

// RunOf is a single run of that many iterations. Each thread discards one, so threads = iterations - samples.
func RunOf(iterations int, s Sample) Runs { return RunOn(iterations-s.N, s) }

// Add returns both together.
func (r Runs) Add(other Runs) Runs {
	sum := Runs{Sample: r.Sample.Add(other.Sample)}
	if sum.N > 0 {
		sum.Effective = square(float64(sum.N)) / (r.squaredLengths() + other.squaredLengths())
	}
	return sum
}

// squaredLengths sums the square of each thread's number of samples.
func (r Runs) squaredLengths() float64 { return square(float64(r.N)) * r.offsetShare() }

// offsetShare is the part of the offset's variance that is left in the mean.
func (r Runs) offsetShare() float64 { return 1 / max(r.Effective, 1) }

// OffsetStdDev is the deviation that the offset adds to the mean, in the mean's unit.
func (r Runs) OffsetStdDev(offset float64) float64 {
	return offset * math.Abs(r.Mean) * math.Sqrt(r.offsetShare())
}

// ErrorWith is the half-width of the 95% interval around the mean, offset included.
func (r Runs) ErrorWith(offset float64) float64 {
	return Z95 * math.Hypot(r.MeanStdDev(), r.OffsetStdDev(offset))
}

// SamplesFor returns how many samples in all bring ErrorWith down to target, if one
// sample has that deviation and the further ones come in runs of runLength for each thread.
func (r Runs) SamplesFor(target, deviation, offset, runLength float64) float64 {
	// With n samples in all, the mean's variance is (perSample*n + surplus) / n².
	// Setting that to the wanted variance gives a quadratic equation in n, and this is its larger root.
	offsetVariance, wanted := square(offset*r.Mean), square(target/Z95)
	perSample := square(deviation) + offsetVariance*runLength
	surplus := offsetVariance * (r.squaredLengths() - runLength*float64(r.N))
	return (perSample + math.Sqrt(max(square(perSample)+4*wanted*surplus, 0))) / (2 * wanted)
}

// CheapestRunLength is the length of runs that reaches an error with the least
// work, if starting one costs as much as startCost samples. It is infinite without an offset.
func CheapestRunLength(s Sample, offset, startCost float64) float64 {
	if offset == 0 || s.Mean == 0 {
		return math.Inf(1)
	}
	return math.Sqrt(startCost) * s.StdDev() / (offset * math.Abs(s.Mean))
}

func square(x float64) float64 { return x * x }
