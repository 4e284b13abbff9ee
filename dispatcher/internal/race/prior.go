package race

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// minFreedom is the fewest degrees of freedom with which a deviation is used.
const minFreedom = 2

// prior is an estimate of any one set's variance, made from all sets. It steadies the estimate for a set with
// few samples. The zero value means that there is no prior.
type prior struct {
	// variance is the mean over the sets.
	variance float64
	// freedom is the degrees of freedom: how many samples the estimate is worth.
	freedom float64
}

// fitPrior estimates the prior from all sets (empirical Bayes). It measures how much more the logarithms of
// their variances differ than sampling alone explains. The more they differ, the less the other sets say about
// any one, and the fewer degrees of freedom the prior gets.
func fitPrior(tallies []Tally) prior {
	type noise struct{ bias, variance float64 } // of the log of a sample variance
	noises := map[int]noise{}
	var logs stats.Sample
	var samplingVariance, sum float64
	for _, t := range tallies {
		s := t.Sample
		if t.Failed || s.N < 2 || s.M2 == 0 {
			continue
		}
		half := float64(s.N-1) / 2
		n, known := noises[s.N]
		if !known {
			n = noise{mathext.Digamma(half) - math.Log(half), mathext.Zeta(2, half)}
			noises[s.N] = n
		}
		variance := s.M2 / float64(s.N-1)
		logs = logs.Add(stats.Sample{N: 1, Mean: math.Log(variance) - n.bias})
		samplingVariance += n.variance
		sum += variance
	}
	if logs.N < minSetsForPrior {
		return prior{}
	}
	sets := float64(logs.N)
	spread := logs.M2 / (sets - 1)
	// One standard error is added, so that a small field is not thought uniform by luck.
	excess := max(spread-samplingVariance/sets, 0) + spread*math.Sqrt(2/(sets-1))
	return prior{variance: sum / sets, freedom: min(1+2/excess, priorWeight)}
}

// deviation returns a set's standard deviation and its degrees of freedom, or false if too little is known.
// The prior may raise the set's own estimate but never lowers it: too high a deviation only costs iterations,
// but too low a one could drop the best set.
func (p prior) deviation(s stats.Sample) (deviation, freedom float64, known bool) {
	own := float64(s.N - 1)
	if s.N == 0 || p.freedom+own < minFreedom || p.freedom == 0 && s.M2 == 0 && s.N < minFinalSamples {
		return 0, 0, false
	}
	shrunk := (priorWeight*p.variance + s.M2) / (priorWeight + own)
	return math.Sqrt(max(shrunk, s.M2/max(own, 1))), p.freedom + own, true
}

// studentQuantile widens a normal quantile to that of Student's t (Wallace's
// approximation, which errs on the wide side). The exact quantile is iterative,
// and too slow for a million sets a round.
func studentQuantile(z, freedom float64) float64 {
	return math.Sqrt(freedom * math.Expm1(z*z/(freedom-0.5)))
}
