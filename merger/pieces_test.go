package merger_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/simfleet/simfleet/merger"
)

func TestAnySplitInAnyOrderMergesToTheWhole(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.String(), 1, 30, rapid.ID).Draw(t, "names")
		parts := make([][]entry, rapid.IntRange(1, 6).Draw(t, "chunks"))
		sets := map[string]int{}
		var whole []entry
		for i := range names {
			e := set(strconv.Itoa(i)+" label", float64(rapid.IntRange(1, 20).Draw(t, "mean"))*100.1, 7)
			sets[e.Name] = i
			whole = append(whole, e)
			for _, part := range rapid.SliceOfN(rapid.IntRange(0, len(parts)-1), 1, 2).Draw(t, "parts") {
				parts[part] = append(parts[part], e)
			}
		}
		var chunks []merger.Chunk
		baseline := rapid.IntRange(0, len(parts)-1).Draw(t, "baseline")
		for i, part := range parts {
			chunks = append(chunks, merger.Chunk{Number: i, Report: parse(t, synthetic(t, part...)), Baseline: i <= baseline, Sets: sets})
		}
		shuffled := rapid.Permutation(chunks).Draw(t, "order")

		sim := merger.Sim{Names: names, Deterministic: true}
		want := merge(t, sim, merger.Chunk{Report: parse(t, synthetic(t, whole...)), Baseline: true, Sets: sets})
		got := merge(t, sim, shuffled...)
		require.Equal(t, decode[dataJSON](t, written(t, want.WriteJSON)).Sim.Profilesets, decode[dataJSON](t, written(t, got.WriteJSON)).Sim.Profilesets)
		require.Equal(t, written(t, want.WriteCSV), written(t, got.WriteCSV))
		require.Equal(t, written(t, want.WriteText), written(t, got.WriteText))
		require.ElementsMatch(t, names, rowNames(got.Summary(len(names))))
	})
}

func TestPiecesPoolToTheFiguresOfAllTheirSamples(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		draw := func(n int, mean float64) []float64 {
			samples := make([]float64, n)
			for i := range samples {
				samples[i] = mean * (1 + random.NormFloat64()/20)
			}
			return samples
		}
		sizes := rapid.SliceOfNDistinct(rapid.IntRange(2, 200), 2, 6, rapid.ID).Draw(t, "sizes")
		var dps, hps []float64
		var pieces []entry
		for i, n := range sizes {
			d, h := draw(n, 250000), draw(n, 40)
			dps, hps = append(dps, d...), append(hps, h...)
			pieces = append(pieces, entry{strconv.Itoa(i), measure(d), n + 1, []figures{measure(h)}})
		}
		// The first chunk has two pieces, under two labels.
		chunks := []merger.Chunk{{Report: parse(t, synthetic(t, pieces[:2]...)), Baseline: true, Sets: map[string]int{"0": 0, "1": 0}}}
		for i, p := range pieces[2:] {
			chunks = append(chunks, merger.Chunk{Number: i + 1, Report: parse(t, synthetic(t, p)), Sets: map[string]int{p.Name: 0}})
		}
		sim := merger.Sim{Names: []string{"a"}}
		text := written(t, merge(t, sim, chunks...).WriteJSON)
		require.Equal(t, text, written(t, merge(t, sim, rapid.Permutation(chunks).Draw(t, "order")...).WriteJSON))

		got := decode[entry](t, entries(t, text)[0])
		largest := pieces[slices.Index(sizes, slices.Max(sizes))]
		require.Equal(t, "a", got.Name)
		require.Equal(t, len(dps)+len(sizes), got.Iterations)
		requirePooled(t, withMeasuredOffset(t, text, measure(dps), sizes), largest.figures, got.figures)
		requirePooled(t, measure(hps), largest.Additional[0], got.Additional[0])
	})
}

// withMeasuredOffset adds to the error of pooled runs of those sizes the offset that data.json
// states. Runs without one scatter enough to suggest one about 1 time in 50.
func withMeasuredOffset(t require.TestingT, text string, all figures, sizes []int) figures {
	var data struct {
		Simfleet struct{ Offset struct{ Percent float64 } }
	}
	require.NoError(t, json.Unmarshal([]byte(text), &data))
	var samples, squares float64
	for _, n := range sizes {
		samples, squares = samples+float64(n), squares+float64(n*n)
	}
	widened := math.Hypot(all.MeanStdDev, all.Mean*data.Simfleet.Offset.Percent/100*math.Sqrt(squares)/samples)
	all.MeanStdDev, all.MeanError = widened, all.MeanError*widened/all.MeanStdDev
	return all
}

func requirePooled(t require.TestingT, all, largest, got figures) {
	require.InEpsilonSlice(t, []float64{all.Mean, all.Min, all.Max, all.StdDev, all.MeanStdDev, all.MeanError, largest.Median},
		[]float64{got.Mean, got.Min, got.Max, got.StdDev, got.MeanStdDev, got.MeanError, got.Median}, 1e-9)
}

func TestPoolingInventsNoDeviationWhereSimCMeasuresNone(t *testing.T) {
	a, b := set("a", 1000, 10), set("a", 1000, 10)
	a.Additional = []figures{{Metric: "Fight Length", Mean: 290, Min: 240, Max: 350}}
	b.Additional = []figures{{Metric: "Fight Length", Mean: 310, Min: 250, Max: 360}}
	result := merge(t, merger.Sim{Names: []string{"a"}}, chunk(t, 1, synthetic(t, a), "a"), chunk(t, 2, synthetic(t, b), "a"))
	got := decode[entry](t, entries(t, written(t, result.WriteJSON))[0])
	assert.Equal(t, []figures{{Metric: "Fight Length", Mean: 300, Min: 240, Max: 360}}, got.Additional)
}

func TestDeterministicPiecesAreNotPooled(t *testing.T) {
	names := []string{"Haste 250"}
	long := recording(t, "interrupted.json")
	result := merge(t, merger.Sim{Names: names, Deterministic: true}, chunk(t, 1, recording(t, "whole.json"), names...), chunk(t, 2, long, names...))
	assert.Equal(t, entries(t, string(long)), entries(t, written(t, result.WriteJSON)))
}
