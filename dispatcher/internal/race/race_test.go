package race

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/mathext"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// steps is a course in which each set is 1% behind the one before.
func steps(n int, deviation float64) course {
	return made("", n, func(i int) (float64, float64) { return float64(i), deviation })
}

// seen is the tally of n samples with a deviation of 30.
func seen(n int, mean float64, round int) Tally {
	return Tally{Sample: stats.FromStdDev(n, mean, 30), Iterations: n + round, Round: round}
}

func setsOf(r Round) (sets []int) {
	for _, p := range r.Pieces {
		sets = append(sets, p.Set)
	}
	slices.Sort(sets)
	return sets
}

func TestADroppedSetComesBackWhenTheFrontRunnerFallsOrFails(t *testing.T) {
	tallies := []Tally{seen(200, 1030, 2), seen(50, 1000, 1), seen(50, 900, 1)}
	assert.Equal(t, []int{0}, setsOf(standard.Next(tallies, 2)))
	tallies[0] = seen(800, 1002, 3)
	assert.Equal(t, []int{0, 1}, setsOf(standard.Next(tallies, 3)))
	tallies[0].Failed = true
	assert.Equal(t, []int{1}, setsOf(standard.Next(tallies, 3)))
}

func TestACloserRivalGetsMoreIterationsAndTheFrontRunnerMost(t *testing.T) {
	next := standard.Next([]Tally{seen(100, 991.5, 1), seen(100, 999, 1), seen(100, 1000, 1)}, 1)
	require.Len(t, next.Pieces, 3)
	for i, p := range next.Pieces[1:] {
		assert.Equal(t, 1-i, p.Set)
		assert.Less(t, p.Iterations, next.Pieces[i].Iterations)
	}
	assert.InEpsilon(t, 13_800, next.Beyond, 0.1, "mostly the front-runner's way to the final error")
}

func TestSetsTiedAtTheFinalErrorAreNotSeparated(t *testing.T) {
	next := standard.Next([]Tally{seen(14_000, 1000, 5), seen(14_000, 1000.01, 5), seen(100, 950, 1)}, 5)
	assert.Equal(t, Round{Finalists: []int{0, 1}}, next)
}

func TestNoEliminatedSetHasABetterMeanThanAWinner(t *testing.T) {
	for _, c := range shapes(t) {
		got := c.race(c.oneThread(seeded()))
		last, better := c.score(got.tallies[got.winners[len(got.winners)-1]].Sample.Mean), 0
		for _, tally := range got.tallies {
			if c.score(tally.Sample.Mean) >= last {
				better++
			}
		}
		assert.Equal(t, c.rules.Top, better, c.name)
	}
}

func TestSetsWithoutDeviationEndEarly(t *testing.T) {
	for _, deterministic := range []bool{false, true} {
		c := steps(10, 0)
		c.rules.Deterministic = deterministic
		got := c.race(func(set, iterations int) stats.Sample { return stats.Sample{N: iterations, Mean: c.sets[set].mean} })
		assert.Equal(t, []int{0}, got.winners)
		assert.Less(t, got.cost, 10*1000)
	}
}

func TestTheRaceEndsHoweverManySamplesThreadsDiscard(t *testing.T) {
	for _, threads := range []int{2, 16, 96} {
		for _, deterministic := range []bool{false, true} {
			c, rng := steps(40, 3), seeded()
			c.rules.Deterministic = deterministic
			got := c.race(func(set, iterations int) stats.Sample {
				s := c.draw(rng, set, max(iterations-threads, 1))
				if s.N == 1 {
					s.N = iterations // all that a report without a deviation tells
				}
				return s
			})
			assert.Equal(t, []int{0}, got.winners)
			assert.True(t, c.rules.Precise(got.tallies[0].Sample))
			assert.Less(t, got.rounds, maxRounds)
		}
	}
	got := steps(3, 3).race(func(int, int) stats.Sample { return stats.Sample{} })
	assert.LessOrEqual(t, got.rounds, maxRounds)
	assert.Len(t, got.winners, 1)
}

func TestIterationsCapEverySet(t *testing.T) {
	for _, limit := range []int{1, 2, 5, 500} {
		for _, deterministic := range []bool{false, true} {
			c := steps(30, 3)
			c.rules.MaxIterations, c.rules.Deterministic = limit, deterministic
			got := c.race(c.oneThread(seeded()))
			assert.Equal(t, limit, got.tallies[got.winners[0]].Iterations)
			for _, tally := range got.tallies {
				assert.LessOrEqual(t, tally.Iterations, limit)
			}
		}
	}
}

func TestTopMayExceedTheField(t *testing.T) {
	c := steps(3, 3)
	c.rules.Top = math.MaxInt
	assert.Equal(t, []int{0, 1, 2}, c.race(c.oneThread(seeded())).winners)
}

func TestARaceOfFailedSetsIsOver(t *testing.T) {
	assert.Equal(t, Round{}, standard.Next([]Tally{{Failed: true}, {Failed: true}}, 1))
}

func TestAMillionSetsCostLittleMoreThanTheirStarts(t *testing.T) {
	const sets = 1_000_000
	rng := seeded()
	c := made("", sets, func(int) (float64, float64) { return 25 + 5*rng.NormFloat64(), 3 })
	got := c.race(c.oneThread(rng))
	assert.InEpsilon(t, c.cutoff(), c.sets[got.winners[0]].mean, missWidth)
	assert.Less(t, got.cost, 12*sets)
	assert.LessOrEqual(t, got.rounds, 15)
}

func TestADeterministicRunReplacesTheShorterOne(t *testing.T) {
	rules, longer := standard, stats.FromStdDev(99, 1010, 30)
	assert.Equal(t, 109, rules.Record(seen(10, 1000, 1), 2, 100, longer).Sample.N)
	rules.Deterministic = true
	assert.Equal(t, Tally{Sample: longer, Iterations: 100, Round: 2}, rules.Record(seen(10, 1000, 1), 2, 100, longer))
}

func TestOnlyStagesAboveTheFinalErrorApply(t *testing.T) {
	assert.Equal(t, []float64{1, 0.2}, Stages([]float64{1, 0.2, 0.05}, 0.2))
	assert.Equal(t, []float64{1, 0.2, 0.1}, Stages([]float64{1, 0.2}, 0.1))
	assert.Equal(t, []float64{2}, Stages([]float64{1}, 2))
	assert.Empty(t, Stages(nil, 0.05))
}

func TestTheLastStageIsRepeatedOnlyForAFailedWinner(t *testing.T) {
	rules := standard
	rules.Stages = []float64{1, 0.05}
	assert.Equal(t, 1.0, rules.Open(3).TargetError)
	tallies := []Tally{seen(100, 1000, 1), seen(100, 980, 1), seen(100, 900, 1)}
	next := rules.Next(tallies, 1)
	assert.Equal(t, []int{0}, setsOf(next))
	assert.Equal(t, 0.05, next.TargetError)

	tallies[0] = seen(14_000, 1000, 2)
	assert.Equal(t, Round{Finalists: []int{0}}, rules.Next(tallies, 2))
	tallies[0].Failed = true
	assert.Equal(t, []int{1}, setsOf(rules.Next(tallies, 2)))
}

func TestTheQuantileIsNeverNarrowerThanStudents(t *testing.T) {
	tail := math.Erfc(confidence / math.Sqrt2)
	for _, freedom := range []float64{2, 5, 10, 30, 1000} {
		exact := math.Sqrt(freedom * (1/mathext.InvRegIncBeta(freedom/2, 0.5, tail) - 1))
		assert.GreaterOrEqual(t, studentQuantile(confidence, freedom), exact)
		if freedom >= 10 {
			assert.InEpsilon(t, exact, studentQuantile(confidence, freedom), 0.02)
		}
	}
}

func TestTalliesAreStoredExactly(t *testing.T) {
	want := Tallies{seen(1234, -1.0/3, maxRounds), {Failed: true}, {Iterations: math.MaxInt32}}
	data, err := json.Marshal(want)
	require.NoError(t, err)
	var got Tallies
	require.NoError(t, json.Unmarshal(data, &got))
	assert.Equal(t, want, got)
	assert.ErrorContains(t, json.Unmarshal([]byte(`"AAAA"`), &got), "cut short")
}

// BenchmarkRaceRound is the decision and the encoding of one change of round.
func BenchmarkRaceRound(b *testing.B) {
	rng := seeded()
	c := made("", 100_000, func(int) (float64, float64) { return 25 + 5*rng.NormFloat64(), 3 })
	tallies := Tallies(c.race(c.oneThread(rng)).tallies)
	for b.Loop() {
		c.rules.Next(tallies, 2)
		_, err := json.Marshal(tallies)
		require.NoError(b, err)
	}
}
