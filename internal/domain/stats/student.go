package stats

import (
	"math"
	"sync"

	"gonum.org/v1/gonum/stat/distuv"
)

// manySamples is the number from which the normal interval is close enough to Student's.
const manySamples = 30

// fewSamplesFactors is a table, since the quantile is iterative and a ranking may have a million short runs.
var fewSamplesFactors = sync.OnceValue(func() (factors [manySamples]float64) {
	for n := 2; n < manySamples; n++ {
		freedom := float64(n - 1)
		factors[n] = distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) / Z95 * math.Sqrt(float64(n)/freedom)
	}
	return factors
})

// StudentError is like Error, and also allows for a deviation that comes from few samples, by Student's t.
// With two samples SimC's own interval holds the truth only 60 times in 100, and this one is nine times as wide.
func (s Sample) StudentError() float64 {
	if s.N < 2 || s.N >= manySamples {
		return s.Error()
	}
	return s.Error() * fewSamplesFactors()[s.N]
}

// StudentErrorWith is StudentError with the offset included.
func (r Runs) StudentErrorWith(offset float64) float64 {
	return math.Hypot(r.StudentError(), Z95*r.OffsetStdDev(offset))
}

// LuckiestOf returns by what factor a 95% error must be widened, so that the best of
// n equal means passes it by chance no more often than a single one passes the error itself.
func LuckiestOf(n int) float64 {
	return distuv.UnitNormal.Quantile(1-0.025/float64(max(n, 1))) / Z95
}
