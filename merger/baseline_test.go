package merger_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

// recordedPieces are three runs of one character, with 20, 30 and 40 samples, stat weights and both kinds of plot.
func recordedPieces(t *testing.T) (chunks []merger.Chunk) {
	for n := 1; n <= 3; n++ {
		data, err := os.ReadFile(fmt.Sprintf("../testdata/simc/pieces/%d.json", n))
		require.NoError(t, err)
		log, err := os.ReadFile(fmt.Sprintf("../testdata/simc/pieces/%d.txt", n))
		require.NoError(t, err)
		chunks = append(chunks, merger.Chunk{Number: n, Round: 1, Report: parse(t, data), Baseline: true, Log: string(log)})
	}
	return chunks
}

func TestThePiecesOfABaselineBecomeOneReport(t *testing.T) {
	type series struct{ Sum, Count, Mean float64 }
	type document struct {
		Sim struct {
			Options struct{ Iterations int }
			Players []struct {
				Collected struct {
					DPS    series
					Damage series `json:"compound_dmg"`
				} `json:"collected_data"`
				Stats []struct {
					Amount  series  `json:"actual_amount"`
					Portion float64 `json:"portion_amount"`
					All     series  `json:"num_direct_results"`
					Results map[string]struct {
						Pct   float64
						Count series
					} `json:"direct_results"`
				}
			}
			Statistics struct {
				Raid series `json:"raid_dps"`
			}
		}
	}
	chunks := recordedPieces(t)
	sum := 0.0
	for _, c := range chunks {
		sample, _ := c.Report.Baseline("dps")
		sum += sample.Mean * float64(sample.N)
	}
	result := merge(t, merger.Sim{}, chunks...)
	text := written(t, result.WriteJSON)
	sim := decode[document](t, text).Sim
	player := sim.Players[0]
	assert.Equal(t, 93, sim.Options.Iterations)
	for _, dps := range []series{player.Collected.DPS, sim.Statistics.Raid} {
		assert.InEpsilonSlice(t, []float64{sum, 90, sum / 90}, []float64{dps.Sum, dps.Count, dps.Mean}, 1e-12)
	}
	assert.InEpsilon(t, sum/90, result.Summary(0).Baseline.Mean, 1e-12)

	portions := 0.0
	for _, ability := range player.Stats {
		portions += ability.Portion
		assert.InDelta(t, ability.Amount.Mean/player.Collected.Damage.Mean, ability.Portion, 1e-12)
		for _, r := range ability.Results {
			assert.InDelta(t, 100*r.Count.Mean/ability.All.Mean, r.Pct, 1e-9)
		}
	}
	assert.InDelta(t, 1, portions, 1e-12)

	output := written(t, result.WriteText)
	assert.Contains(t, output, "ran in 3 pieces. SimC's text below covers ONE of them, with 41 iterations")
	assert.Contains(t, output, chunks[2].Log)

	reordered := merge(t, merger.Sim{}, chunks[2], chunks[0], chunks[1])
	assert.Equal(t, text, written(t, reordered.WriteJSON))
	assert.Equal(t, output, written(t, reordered.WriteText))
}
