package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestThePartsOfABaselineAddUpToIt(t *testing.T) {
	const iterations = 10_007
	rest := &sim.Baseline{Units: 700, Slices: sim.Slices{To: 70, Of: 70}}
	var parts []*sim.Baseline
	for n := 1; n < rest.Slices.Len(); n += 3 {
		var head *sim.Baseline
		head, rest = rest.Cut(n)
		parts = append(parts, head)
	}
	var units, fraction float64
	shares := 0
	for _, part := range append(parts, rest) {
		assert.False(t, part.Slices.Whole())
		units, fraction, shares = units+part.Units, fraction+part.Slices.Fraction(), shares+part.Slices.ShareOf(iterations)
	}
	assert.InDelta(t, 700, units, 1e-9)
	assert.InDelta(t, 1, fraction, 1e-9)
	assert.Equal(t, iterations, shares)
}
