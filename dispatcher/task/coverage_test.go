package task

import (
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// offsetBase has a large offset, because its action list looks at the health that SimC guesses for the enemy.
const offsetBase = `rime=Hero
level=80
max_time=60
gear_crit_rating=300
actions=freezing_torrent,if=target.health<4000/frost_bolt
`

// The set "same" changes nothing, so it has the baseline's true mean. The other is far behind.
const offsetSets = "profileset.same=level=80\nprofileset.worse=actions=frost_bolt\n"

// coverage counts the intervals that hold the truth.
type coverage struct {
	covered int
	errors  stats.Sample
	means   stats.Sample
}

func (c *coverage) add(row ranking.Row, truth float64) {
	if math.Abs(row.Mean-truth) <= row.Error {
		c.covered++
	}
	c.errors = c.errors.Add(stats.Sample{N: 1, Mean: 100 * row.Error / row.Mean})
	c.means = c.means.Add(stats.Sample{N: 1, Mean: row.Mean})
}

func (c *coverage) String() string {
	return fmt.Sprintf("covered %d of %d, mean error ±%.2f%%, mean %.2f ± %.2f", c.covered, c.means.N, c.errors.Mean, c.means.Mean, c.means.Error())
}

// bareRuns runs offsetBase, with further options, several times in one process.
func bareRuns(engine engineRun, options string, runs, iterations int) []report.Set {
	text := []byte("iterations=1\n" + offsetBase + options)
	for i := range runs {
		text = fmt.Appendf(text, "profileset.run%d=iterations=%d\n", i, iterations)
	}
	return engine(text).Sets
}

// meansOf takes each run's mean as one sample.
func meansOf(runs []report.Set) (means stats.Sample) {
	for _, run := range runs {
		means = means.Add(stats.Sample{N: 1, Mean: run.Sample.Mean})
	}
	return means
}

func realEngine(b *testing.B) engineRun {
	if os.Getenv("SIMC") == "" {
		b.Skip("SIMC must name a FellowSimc executable")
	}
	return engineAt(b, os.Getenv("SIMC"))
}

// BenchmarkErrorCause prints how far equal runs scatter on a real engine: when SimC guesses the
// enemy's health once, when it keeps correcting that guess, and when it is told. Run it with SIMC=path and -benchtime=1x.
func BenchmarkErrorCause(b *testing.B) {
	engine := realEngine(b)
	for _, options := range []string{"", "fixed_time=0", "override.target_health=15000"} {
		runs := bareRuns(engine, options+"\n", 40, 1000)
		fmt.Printf("%-30q scatter %.2f, claimed %.2f\n", options, meansOf(runs).StdDev(), runs[0].Sample.MeanStdDev())
	}
}

// BenchmarkShortRuns prints the mean of many runs of each length, which shows whether short runs read low.
// Run it with SIMC=path and -benchtime=1x.
func BenchmarkShortRuns(b *testing.B) {
	engine := realEngine(b)
	for _, length := range []struct{ iterations, runs int }{{3, 4000}, {8, 3000}, {24, 1500}, {64, 1000}, {200, 500}} {
		means := meansOf(bareRuns(engine, "", length.runs, length.iterations))
		fmt.Printf("%d runs of %d iterations: %.2f ± %.2f\n", length.runs, length.iterations, means.Mean, means.Error())
	}
}

// BenchmarkErrorCoverage repeats small sims on a real engine, and counts how often the 95% intervals
// hold the truth. Run it with SIMC=path and -benchtime=1x.
func BenchmarkErrorCoverage(b *testing.B) {
	const repeats, needed, iterations = 100, 90, 1000
	engine := realEngine(b)
	// Many short runs average the offset out.
	means := meansOf(bareRuns(engine, "", 2000, 100))
	truth := means.Mean
	fmt.Printf("truth: %.2f ± %.2f\n", truth, means.Error())

	b.Run("bare", func(*testing.B) {
		var bare coverage
		for _, run := range bareRuns(engine, "", repeats, iterations) {
			bare.add(ranking.Row{Mean: run.Sample.Mean, Error: run.Sample.Error()}, truth)
		}
		fmt.Printf("SimC's own: %v\n", &bare)
	})
	for _, kind := range []struct {
		name, sets string
		options    sim.Options
	}{
		{"plain", offsetSets, sim.Options{Iterations: iterations}},
		{"smart", offsetSets, sim.Options{Smart: true, TargetError: 0.8}},
		{"alone", "", sim.Options{Iterations: 4 * iterations}},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var set, baseline coverage
			for range repeats {
				summary, err := runSolo(b, engine, offsetBase+kind.sets, kind.options).Ranking(2)
				require.NoError(b, err)
				for _, row := range summary.Top {
					if row.Name == "same" {
						set.add(row, truth)
					}
				}
				baseline.add(*summary.Baseline, truth)
			}
			fmt.Printf("%s, the baseline: %v\n", kind.name, &baseline)
			assert.GreaterOrEqual(b, baseline.covered, needed)
			if kind.sets != "" {
				fmt.Printf("%s, the set: %v\n", kind.name, &set)
				assert.GreaterOrEqual(b, set.covered, needed)
			}
		})
	}
}
