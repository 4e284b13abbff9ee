package strategy

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

func TestFewGroupsWeighAnyPieces(t *testing.T) {
	var iterations []int
	units := 0
	for n := 1_000_000; n >= 3; n -= n/100 + 1 {
		iterations, units = append(iterations, n), units+n+sim.StartCost
	}
	round := sim.Round{Groups: groupByIterations(iterations)}
	assert.LessOrEqual(t, len(round.Groups), maxGroups)
	assert.Equal(t, len(iterations), round.Pieces())
	assert.InEpsilon(t, units, round.Units(sim.Span{Hi: len(iterations)}), 0.001)
	for position, n := range iterations {
		assert.InEpsilon(t, n, round.Iterations(position), 0.35)
	}
}

func TestHalfTheRangeStandsInForADeviationThatSimCOmits(t *testing.T) {
	set := report.Set{Sample: stats.Sample{N: 50, Mean: 300}, Figures: report.Figures{Mean: 300, Min: 280, Max: 330}}
	assert.Equal(t, stats.FromStdDev(50, 300, 25), RunOf(0, set).Sample)
}
