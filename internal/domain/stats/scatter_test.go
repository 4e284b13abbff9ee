package stats_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// scatterOf compares runs of unequal lengths, whose samples have a mean of 1000 and a deviation of 30.
func scatterOf(random *rand.Rand, runs, threads int, offset float64) stats.Scatter {
	var compared stats.Comparer
	for range runs {
		n := 100 + random.IntN(900)
		mean := 1000 + random.NormFloat64()*math.Hypot(30/math.Sqrt(float64(n)), 1000*offset/math.Sqrt(float64(threads)))
		compared.Add(stats.Group{}, stats.RunOn(threads, stats.FromStdDev(n, mean, 30)))
	}
	return compared.Scatter
}

func TestScatterFindsTheOffsetOfOneThread(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, threads := range []int{1, 8} {
		scatter := scatterOf(random, 2000, threads, 0.005)
		assert.InEpsilon(t, 0.005, scatter.Offset(), 0.1)
		assert.True(t, scatter.Clear())
	}
}

func TestSetsWithoutAnOffsetDoNotHideThatOfOthers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 4))
	var compared stats.Comparer
	for set, offset := range []float64{0, 0.01, 0, 0} {
		for range 200 {
			mean := 1000 + random.NormFloat64()*math.Hypot(3, 1000*offset)
			compared.Add(stats.Group{Set: set}, stats.RunOn(1, stats.FromStdDev(100, mean, 30)))
		}
	}
	assert.InEpsilon(t, 0.01, compared.Scatter.Offset(), 0.15)
}

func TestChanceRarelyLooksLikeAnOffset(t *testing.T) {
	const trials = 5000
	random := rand.New(rand.NewPCG(1, 2))
	widened, announced := 0, 0
	for range trials {
		scatter := scatterOf(random, 30, 1, 0)
		if scatter.Offset() > 0 {
			widened++
		}
		if scatter.Clear() {
			announced++
		}
	}
	assert.Less(t, widened, trials/40)
	assert.LessOrEqual(t, announced, trials/1000)
}

func TestTooFewRunsMeasureNothing(t *testing.T) {
	scatter := scatterOf(rand.New(rand.NewPCG(1, 3)), 3, 1, 0.1)
	assert.False(t, scatter.Measured())
	assert.Zero(t, scatter.Offset())
}

func TestOneLongRunOutweighsShortOnes(t *testing.T) {
	run := func(n int) stats.Runs { return stats.RunOn(1, stats.FromStdDev(n, 1000, 30)) }
	assert.InDelta(t, 2, run(100).Add(run(100)).Effective, 1e-9)
	assert.InDelta(t, 1.02, run(10_000).Add(run(100)).Effective, 0.001)
}

func TestSamplesForReachTheTarget(t *testing.T) {
	const target, offset, runLength = 0.5, 0.003, 200
	all := stats.RunOn(1, stats.FromStdDev(2000, 1000, 30))
	for needed := all.SamplesFor(target, 30, offset, runLength); float64(all.N) < needed; {
		all = all.Add(stats.RunOn(1, stats.FromStdDev(runLength, 1000, 30)))
	}
	assert.InEpsilon(t, target, all.ErrorWith(offset), 0.01)
}
