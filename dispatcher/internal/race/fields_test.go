package race

import (
	"encoding/csv"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// truth is the distribution of a set's iterations, which no race ever sees.
type truth struct{ mean, deviation float64 }

// course is a field to replay a rule on.
type course struct {
	name  string
	sets  []truth
	rules Rules
	// skew is that of one iteration: 0 is normal, and -2 a mirrored exponential.
	skew float64
	// offset is the deviation of each run's offset, as a fraction of the mean.
	offset float64
	// longRuns races with one run for each piece, which cannot see an offset.
	longRuns bool
}

var standard = Rules{Top: 1, TargetError: 0.05, MaxIterations: 1_000_000}

func recorded(t testing.TB, name string) course {
	t.Helper()
	file, err := os.Open("../../../testdata/simc/fields/" + name + ".csv")
	require.NoError(t, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	require.NoError(t, err)
	c := course{name: name, rules: standard}
	for _, row := range rows[1:] {
		mean, err := strconv.ParseFloat(row[1], 64)
		require.NoError(t, err)
		deviation, err := strconv.ParseFloat(row[2], 64)
		require.NoError(t, err)
		c.sets = append(c.sets, truth{mean, deviation})
	}
	return c
}

func recordings(t testing.TB) []course {
	return []course{recorded(t, "talents-2000"), recorded(t, "gear-400"), recorded(t, "top-gear-47")}
}

// made is a course of n sets, each given by its gap to 1,000 and its deviation, both in percent.
func made(name string, n int, set func(i int) (gap, deviation float64)) course {
	c := course{name: name, rules: standard}
	for i := range n {
		gap, deviation := set(i)
		c.sets = append(c.sets, truth{1000 - 10*gap, 10 * deviation})
	}
	return c
}

// rung is a gap that grows by 0.12% a set at first, and never passes 30%.
func rung(i int) float64 { return 30 * math.Tanh(0.004*float64(i)) }

// shapes are fields that the recordings lack. Most have a runner-up just far
// enough behind for its win to be a miss.
func shapes(t testing.TB) []course {
	ladder := func(i int) (float64, float64) { return rung(i), 3 }
	vary := func(c course, name string, change func(*course)) course {
		c.name = name
		change(&c)
		return c
	}
	return []course{
		made("all tied", 50, func(int) (float64, float64) { return 0, 3 }),
		made("two close leaders", 100, func(i int) (float64, float64) {
			if i < 2 {
				return ladder(i)
			}
			return 1 + 0.04*float64(i), 3
		}),
		made("ladder", 100, ladder),
		made("ladder of 2,000", 2000, ladder),
		made("unequal deviations", 200, func(i int) (float64, float64) { return rung(i), 8 / float64(1+i*3%8) }),
		made("one noisy best", 400, func(i int) (float64, float64) {
			if i == 0 {
				return 0, 6
			}
			return rung(i), 3
		}),
		vary(made("", 400, ladder), "skewed left", func(c *course) { c.skew = -2 }),
		vary(made("", 400, ladder), "skewed right", func(c *course) { c.skew = 2 }),
		vary(made("", 2000, ladder), "skewed left, 2,000", func(c *course) { c.skew = -2 }),
		vary(recorded(t, "gear-400"), "gear-400, top 10", func(c *course) { c.rules.Top = 10 }),
		vary(recorded(t, "talents-2000"), "talents-2000, top 10", func(c *course) { c.rules.Top = 10 }),
		vary(recorded(t, "gear-400"), "gear-400, lowest", func(c *course) { c.rules.LowerIsBetter = true }),
		vary(recorded(t, "gear-400"), "gear-400, deterministic", func(c *course) { c.rules.Deterministic = true }),
	}
}

// draw returns n samples of a set. For normal ones the mean and M2 are drawn
// from their exact distributions. Skewed ones are drawn one by one, until there
// are so many that their mean is normal.
func (c course) draw(rng *rand.Rand, set, n int) stats.Sample {
	const oneByOne = 2000
	t := c.sets[set]
	if n <= 0 {
		return stats.Sample{}
	}
	if c.skew == 0 || n > oneByOne {
		return stats.Sample{
			N: n, Mean: t.mean + t.deviation*rng.NormFloat64()/math.Sqrt(float64(n)),
			M2: square(t.deviation) * chiSquare(rng, n-1),
		}
	}
	var s stats.Sample
	for range n {
		s = s.Add(stats.Sample{N: 1, Mean: t.mean + t.deviation*(rng.ExpFloat64()-1)*c.skew/2})
	}
	return s
}

// chiSquare sums squares, or for many uses Wilson and Hilferty's cube.
func chiSquare(rng *rand.Rand, freedom int) (sum float64) {
	if k := float64(freedom); k > 50 {
		return k * math.Pow(1-2/(9*k)+rng.NormFloat64()*math.Sqrt(2/(9*k)), 3)
	}
	for range freedom {
		sum += square(rng.NormFloat64())
	}
	return sum
}

func (c course) score(mean float64) float64 {
	if c.rules.LowerIsBetter {
		return -mean
	}
	return mean
}

// cutoff is the true score of the last set that deserves to win.
func (c course) cutoff() float64 {
	var scores []float64
	for _, t := range c.sets {
		scores = append(scores, c.score(t.mean))
	}
	slices.Sort(scores)
	return scores[len(scores)-c.rules.Top]
}
