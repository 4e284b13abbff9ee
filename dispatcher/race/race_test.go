package race_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/race"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

func TestTheReleasedRulesStillRunARace(t *testing.T) {
	rules := race.Rules{Top: 1, TargetError: 0.1, MaxIterations: 100_000, LowerIsBetter: true}
	means, tallies, first := []float64{1100, 1000}, make(race.Tallies, 2), rules.Open(2).Iterations
	round := race.Round{Pieces: []race.Piece{{Set: 0, Iterations: first}, {Set: 1, Iterations: first}}}
	for number := 1; len(round.Pieces) > 0; number++ {
		for _, p := range round.Pieces {
			tallies[p.Set] = rules.Record(tallies[p.Set], number, p.Iterations, stats.FromStdDev(p.Iterations-1, means[p.Set], 30))
		}
		round = rules.Next(tallies, number)
	}
	assert.Equal(t, []int{1}, round.Finalists)
	assert.True(t, rules.Precise(tallies[1].Sample))

	stored, err := json.Marshal(tallies)
	require.NoError(t, err)
	var read race.Tallies
	require.NoError(t, json.Unmarshal(stored, &read))
	assert.Equal(t, tallies, read)
}
