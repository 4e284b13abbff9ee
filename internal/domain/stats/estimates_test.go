package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

func TestOneEstimateKeepsItsErrorOrHasNone(t *testing.T) {
	var known, unknown stats.Estimates
	known.Add(3, 0.5, 10)
	unknown.Add(3, 0, 10)
	assert.InDelta(t, 3, known.Mean(), 0)
	assert.InDelta(t, 0.5*stats.Z95, known.Error(), 1e-12)
	assert.Zero(t, unknown.Error())
}

func TestPooledEstimatesCoverTheTruth(t *testing.T) {
	for name, claim := range map[string]float64{"true errors": 1, "unknown errors": 0, "errors that are far too small": 0.2} {
		random, covered := rand.New(rand.NewPCG(1, 2)), 0
		for range 2000 {
			var e stats.Estimates
			for _, n := range []float64{50, 400, 100, 100, 200, 50, 800, 300} {
				e.Add(7+random.NormFloat64()/math.Sqrt(n), claim/math.Sqrt(n), n)
			}
			if math.Abs(e.Mean()-7) <= e.Error() {
				covered++
			}
		}
		assert.InDelta(t, 0.95, float64(covered)/2000, 0.02, name)
	}
}
