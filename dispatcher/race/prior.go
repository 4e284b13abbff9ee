package race

import (
	"math"

	"gonum.org/v1/gonum/mathext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// prior is what the field says about the variance of any one set. The zero
// value says nothing.
type prior struct {
	// variance is the mean over the sets.
	variance float64
	// freedom is how many samples that knowledge is worth.
	freedom float64
}

// fitPrior measures how far the sets' log variances spread beyond what chance
// explains (empirical Bayes). The further they do, the less the field is worth.
func fitPrior(tallies []Tally) prior {
	type noise struct{ bias, variance float64 } // of the log of a sample variance
	noises := map[int]noise{}
	var logs stats.Sample
	var chance, sum float64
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
		chance += n.variance
		sum += variance
	}
	if logs.N < fewestForPrior {
		return prior{}
	}
	sets := float64(logs.N)
	spread := logs.M2 / (sets - 1)
	// One standard error is added, so that a small field is not thought uniform by luck.
	excess := max(spread-chance/sets, 0) + spread*math.Sqrt(2/(sets-1))
	return prior{variance: sum / sets, freedom: min(1+2/excess, priorWeight)}
}

// deviation returns a set's deviation and its degrees of freedom, or false if
// too little is known. The field only ever raises a set's own estimate: one
// that is too high costs iterations, and one that is too low costs the result.
func (p prior) deviation(s stats.Sample) (deviation, freedom float64, known bool) {
	own := float64(s.N - 1)
	if s.N == 0 || p.freedom+own < 2 || p.freedom == 0 && s.M2 == 0 && s.N < fewestFinal {
		return 0, 0, false
	}
	shrunk := (priorWeight*p.variance + s.M2) / (priorWeight + own)
	return math.Sqrt(max(shrunk, s.M2/max(own, 1))), p.freedom + own, true
}

// student widens a normal quantile to that of Student's t (Wallace's
// approximation, which errs on the wide side). The exact quantile is iterative,
// and too slow for a million sets a round.
func student(z, freedom float64) float64 {
	return math.Sqrt(freedom * math.Expm1(z*z/(freedom-0.5)))
}
