package race

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// shortAndLong replays a course with short runs, and with one run for each piece.
func (c course) shortAndLong(trials int) (short, long record) {
	short = c.replay(trials, func(rng *rand.Rand) trial { return c.race(c.oneThread(rng)) })
	c.longRuns = true
	return short, c.replay(trials, func(rng *rand.Rand) trial { return c.race(c.oneThread(rng)) })
}

func TestShortRunsCostLittleWithoutAnOffset(t *testing.T) {
	for _, c := range recordings(t) {
		short, long := c.shortAndLong(200)
		assert.Less(t, short.cost, 1.05*long.cost, c.name)
	}
}

func TestAWinnersErrorHoldsDespiteAnOffset(t *testing.T) {
	c := recorded(t, "gear-400")
	c.offset = 0.002
	short, long := c.shortAndLong(200)
	assert.GreaterOrEqual(t, short.coveredPercent, 90.0)
	assert.Zero(t, short.imprecise)
	assert.Less(t, long.coveredPercent, 50.0)
}

func TestEffectiveRunsAreStoredRoundedDownAndOnlyOnce(t *testing.T) {
	rules, tallies := standard, Tallies{{Failed: true}}
	rules.ShortRuns = true
	for range 50 {
		tallies[0] = rules.Record(tallies[0], 1, 101, stats.FromStdDev(100, 1000, 30))
	}
	for range 5 {
		data, err := json.Marshal(tallies)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &tallies))
		assert.InDelta(t, 48.5, tallies[0].effectiveRuns, 0.1)
		assert.True(t, tallies[0].Failed)
	}
}

// BenchmarkOffsetReplay prints the figures on short runs in docs/errors.md. Run it with -benchtime=1x.
func BenchmarkOffsetReplay(b *testing.B) {
	const trials = 1000
	row := func(c course) {
		short, long := c.shortAndLong(trials)
		fmt.Printf("%-26s offset %.2f%%: cost %.3f times that of long runs, covered %.1f%% (long %.1f%%), misses %.1f%% (long %.1f%%), %.1f rounds\n",
			c.name, 100*c.offset, short.cost/long.cost, short.coveredPercent, long.coveredPercent, short.missPercent, long.missPercent, short.rounds)
	}
	for b.Loop() {
		for _, c := range append(recordings(b), shapes(b)...) {
			row(c)
		}
		for _, offset := range []float64{0.0005, 0.001, 0.002, 0.003} {
			c := recorded(b, "gear-400")
			c.offset = offset
			row(c)
		}
	}
}
