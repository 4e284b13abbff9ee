package merger_test

import (
	"bytes"
	"encoding/csv"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/merger"
)

func detailsOf(t *testing.T, result *merger.Result) (ranking.Details, string) {
	t.Helper()
	summary, err := result.Ranking(0)
	require.NoError(t, err)
	require.NotNil(t, summary.Details)
	return *summary.Details, written(t, summary.Write)
}

func rewritten(t *testing.T, c merger.Chunk, old, replacement string) merger.Chunk {
	t.Helper()
	data, err := io.ReadAll(io.NewSectionReader(c.Report.Source, 0, c.Report.Source.Size()))
	require.NoError(t, err)
	c.Report = parse(t, bytes.ReplaceAll(data, []byte(old), []byte(replacement)))
	c.Log = strings.ReplaceAll(c.Log, old, replacement)
	return c
}

func TestNormalizedWeightsArePooledBeforeTheyAreDivided(t *testing.T) {
	chunks := recordedPieces(t)
	var intellect, haste, hasteVariance float64
	for i, c := range chunks {
		var figures []float64
		for _, text := range regexp.MustCompile(`Haste=(\S+)\((\S+)\).*DPS/Int=(\S+)`).FindStringSubmatch(c.Log)[1:] {
			f, err := strconv.ParseFloat(text, 64)
			require.NoError(t, err)
			figures = append(figures, f)
		}
		share := float64(20+10*i) / 90
		intellect += share * figures[2]
		haste += share * figures[0] * figures[2]
		hasteVariance += share * figures[1] * share * figures[1]
	}
	result := merge(t, merger.Sim{}, chunks...)
	details, shown := detailsOf(t, result)
	weights := details.Weights[0]
	require.Len(t, weights.Stats, 2, "the stats that scale_only leaves out are not listed")
	got := weights.Stats[0]
	require.Equal(t, "Haste", got.Stat)
	assert.InEpsilonSlice(t, []float64{haste, math.Sqrt(hasteVariance), haste / intellect}, []float64{got.Value, *got.Error, *got.Relative}, 1e-5)
	assert.Regexp(t, `\( Pawn: v1: "Example": HasteRating=1\.\d\d, Intellect=1\.00 \)`, shown)

	doc := decode[struct {
		Sim struct {
			Players []struct {
				Factors map[string]float64            `json:"scale_factors"`
				All     map[string]map[string]float64 `json:"scale_factors_all"`
			}
		}
		Simfleet ranking.Details
	}](t, written(t, result.WriteJSON))
	assert.InEpsilon(t, *got.Relative, doc.Sim.Players[0].Factors["Haste"], 1e-12)
	assert.Equal(t, doc.Sim.Players[0].Factors, doc.Sim.Players[0].All["dps"])
	assert.Equal(t, details.Weights, doc.Simfleet.Weights)
	assert.Equal(t, details.Plots, doc.Simfleet.Plots)
}

func TestWeightsWithoutSimCsTextHaveTheirScatterOrAnUnknownError(t *testing.T) {
	chunks := recordedPieces(t)
	for i := range chunks {
		chunks[i] = rewritten(t, chunks[i], `"normalize_scale_factors":1`, `"normalize_scale_factors":0`)
		chunks[i].Log = ""
	}
	alone := merge(t, merger.Sim{}, chunks[0])
	_, shown := detailsOf(t, alone)
	assert.Regexp(t, `1\.000 +unknown +1\.00 +Int\n`, shown)
	assert.Contains(t, written(t, alone.WriteWeightsCSV), "\nExample,dps,Int,1,,1\n")

	details, _ := detailsOf(t, merge(t, merger.Sim{}, chunks...))
	assert.Positive(t, *details.Weights[0].Stats[0].Error)
}

func TestPlotsArePooledPointByPoint(t *testing.T) {
	chunks := recordedPieces(t)
	result := merge(t, merger.Sim{}, chunks...)
	details, shown := detailsOf(t, result)
	require.Len(t, details.Plots, 2)
	assert.Equal(t, []string{"Haste"}, details.Plots[0].Stats)
	assert.Equal(t, []string{"Crit", "Haste"}, details.Plots[1].Stats)
	assert.InEpsilon(t, result.Summary(0).Baseline.Mean, details.Plots[0].Points[1].Mean, 1e-12, "the middle is the baseline")
	for p, plot := range details.Plots {
		require.Len(t, plot.Points, 3)
		for i, point := range plot.Points {
			lowest, highest := math.Inf(1), math.Inf(-1)
			for _, c := range chunks {
				piece, _ := detailsOf(t, merge(t, merger.Sim{}, c))
				own := piece.Plots[p].Points[i]
				assert.Equal(t, own.Amounts, point.Amounts)
				assert.Less(t, *point.Error, *own.Error)
				lowest, highest = min(lowest, own.Mean), max(highest, own.Mean)
			}
			assert.True(t, lowest < point.Mean && point.Mean < highest)
		}
	}
	assert.Regexp(t, `Plot of Example over Crit, Haste.*\n +Crit +Haste +dps +error\n +-50 +\+50 `, shown)
	assert.Regexp(t, `^actor,plot,metric,mean,error,Haste,Crit\nExample,Haste,dps,[\d.]+,[\d.]+,-50,0\n`, written(t, result.WritePlotCSV))
}

func TestAnActorsNameStaysTextInWeightsAndPlots(t *testing.T) {
	const name = "=SUM(1,2)\x7f"
	result := merge(t, merger.Sim{}, rewritten(t, recordedPieces(t)[0], "Example", name))
	for _, write := range []func(io.Writer) error{result.WriteWeightsCSV, result.WritePlotCSV} {
		records, err := csv.NewReader(strings.NewReader(written(t, write))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, "'"+name, records[1][0])
	}
	_, shown := detailsOf(t, result)
	assert.NotContains(t, shown, "\x7f")
}

func TestASimWithoutSetsShowsItsTopAbilities(t *testing.T) {
	result := merge(t, merger.Sim{}, recordedPieces(t)...)
	details, shown := detailsOf(t, result)
	percent := 0.0
	for _, a := range details.Abilities {
		percent += a.Percent
	}
	assert.InDelta(t, 100, percent, 1e-9)
	assert.Regexp(t, `Top abilities:\n.*\n +\d+\.\d% +\d+\.\d  frost_bolt\n`, shown)
}
