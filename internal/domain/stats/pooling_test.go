package stats_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

func itself(s stats.Sample) stats.Sample { return s }

func TestIndependentRunsAreAdded(t *testing.T) {
	pooling := stats.PoolingFor(false)
	runs := []stats.Sample{naive([]float64{1, 3}), naive([]float64{5, 7})}
	assert.Equal(t, naive([]float64{1, 3, 5, 7}), pooling.Add(runs[0], runs[1]))
	assert.Equal(t, runs, stats.Counted(pooling, runs, itself))
}

func TestOnlyTheLongestDeterministicRunCounts(t *testing.T) {
	pooling := stats.PoolingFor(true)
	short, long := naive([]float64{1, 3}), naive([]float64{1, 3, 5, 7})
	assert.Equal(t, long, pooling.Add(short, long))
	assert.Equal(t, long, pooling.Add(long, short))
	assert.Equal(t, long, pooling.Add(long, long))
	assert.Equal(t, []stats.Sample{long}, stats.Counted(pooling, []stats.Sample{short, long, short}, itself))
	assert.Empty(t, stats.Counted(pooling, nil, itself))
}
