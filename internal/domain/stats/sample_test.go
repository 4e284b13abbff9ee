package stats_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

func naive(values []float64) stats.Sample {
	s := stats.Sample{N: len(values)}
	for _, v := range values {
		s.Mean += v / float64(s.N)
	}
	for _, v := range values {
		s.M2 += (v - s.Mean) * (v - s.Mean)
	}
	return s
}

func TestAddEqualsSummarisingAllValuesAtOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		groups := rapid.SliceOf(rapid.SliceOf(rapid.Float64Range(-1e6, 1e6))).Draw(t, "groups")
		var pooled stats.Sample
		var all []float64
		for _, group := range groups {
			pooled = pooled.Add(naive(group))
			all = append(all, group...)
		}
		want := naive(all)
		require.Equal(t, want.N, pooled.N)
		require.InDelta(t, want.Mean, pooled.Mean, 1e-6)
		require.InDelta(t, want.StdDev(), pooled.StdDev(), 1e-6)
	})
}

func TestDeviationDividesByNLikeSimC(t *testing.T) {
	s := naive([]float64{2, 4, 4, 4, 5, 5, 7, 9})
	assert.InDelta(t, 2, s.StdDev(), 1e-12)
	assert.InDelta(t, 2/math.Sqrt(8), s.MeanStdDev(), 1e-12)
	assert.InDelta(t, 1.3859, s.Error(), 1e-4)
	assert.Equal(t, s, stats.FromStdDev(8, 5, 2))
}

func TestAnEmptySampleHasNoError(t *testing.T) {
	assert.Zero(t, stats.Sample{}.StdDev())
	assert.Zero(t, stats.Sample{}.Error())
}
