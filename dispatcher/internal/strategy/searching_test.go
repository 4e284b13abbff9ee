package strategy

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// engine runs the pieces of a chunk, whose sets are those combinations.
type engine func(in *input.Input, combinations []choice.Combination, chunk input.Chunk) Results

// modelEngine draws samples with 4% of noise around a true mean. It rejects a combination whose mean is NaN.
func modelEngine(seed uint64, mean func(choice.Combination) float64) engine {
	const noise = 0.04
	random := rand.New(rand.NewPCG(seed, 1))
	return func(_ *input.Input, combinations []choice.Combination, chunk input.Chunk) (results Results) {
		for _, piece := range chunk.Pieces {
			truth, n := mean(combinations[piece.Set]), float64(piece.Precision.Iterations-1)
			if math.IsNaN(truth) {
				results.Failed = append(results.Failed, piece.Set)
				continue
			}
			deviation := noise * truth * math.Sqrt(max(1+math.Sqrt(2/n)*random.NormFloat64(), 0.1))
			sample := stats.FromStdDev(int(n), truth*(1+noise*random.NormFloat64()/math.Sqrt(n)), deviation)
			results.Runs = append(results.Runs, Run{Set: piece.Set, Iterations: piece.Precision.Iterations, Sample: sample})
		}
		return results
	}
}

// searched is a search that has run up to its baseline's top-ups.
type searched struct {
	*Plan
	strategy Strategy
	cost     int
}

func (s searched) winner() choice.Combination { return s.Search.Trials[s.Search.Best].Combination }

func costOf(chunk input.Chunk) (cost int) {
	for _, piece := range chunk.Pieces {
		cost += piece.Precision.Iterations + sim.StartCost
	}
	return cost
}

// runSearch runs each round as one chunk. The plan goes through JSON between rounds, as it does in S3.
func runSearch(t testing.TB, in *input.Input, options sim.Options, seed uint64, run engine) searched {
	options.Smart = true
	spec := Spec{Input: in, Options: options.WithDefaults(), Seed: seed}
	spec.Name = Choose(spec)
	s := searched{Plan: &Plan{}}
	for round := For(spec).Start().Round; round.Pieces() > 0; {
		spec.Input = WithSets(in, s.Plan)
		state := s.Search
		if s.strategy = For(spec); state == nil {
			state = openSearch(in.Space())
		}
		var planned []Piece
		for i, set := range s.Sets {
			planned = append(planned, Piece{Set: set, Iterations: s.Iterations[i]})
		}
		chunk := s.strategy.Chunk(round, planned, sim.Work{Span: sim.Span{Hi: round.Pieces()}})
		results := run(spec.Input, state.combinations(), chunk)
		step, err := s.strategy.Next(round, s.Plan, func(visit func(Results)) error { visit(results); return nil })
		require.NoError(t, err)
		stored, err := json.Marshal(step.Plan)
		require.NoError(t, err)
		s.Plan, s.cost, round = &Plan{}, s.cost+costOf(chunk), step.Round
		require.NoError(t, json.Unmarshal(stored, s.Plan))
		round.Plan = "stored"
	}
	return s
}

// grid is an input with groups g0, g1, ... of choices c1, c2, ..., and further lines.
func grid(t testing.TB, groups, choices int, lines ...string) *input.Input {
	for g := range groups {
		for c := 1; c <= choices; c++ {
			lines = append(lines, fmt.Sprintf("choice.g%d.c%d=option%[1]d=%[2]d", g, c))
		}
	}
	in, err := input.Read(strings.NewReader("mage=Hero\nlevel=80\n"+strings.Join(lines, "\n")), input.Policy{})
	require.NoError(t, err)
	return in
}

// rising gains 1% for each step up in any group.
func rising(c choice.Combination) float64 {
	mean := 1000.0
	for _, pick := range c {
		mean *= 1 + 0.01*float64(pick)
	}
	return mean
}

// loose keeps a test's search short.
var loose = sim.Options{TargetError: 0.08}

func TestASearchFindsABonusThatNoSingleChoiceShows(t *testing.T) {
	// In groups 0 to 3 the first choice loses 1%. Two of them together give 4%, and all four 8% more.
	truth := func(c choice.Combination) float64 {
		pieces, mean := 0, rising(c[4:])
		for _, pick := range c[:4] {
			if pick == 1 {
				pieces, mean = pieces+1, mean*0.99
			}
		}
		return mean * []float64{1, 1, 1.04, 1.04, 1.12}[pieces]
	}
	// A search this short finds the exact best about four times in five.
	var s searched
	found := 0
	for seed := range uint64(5) {
		s = runSearch(t, grid(t, 8, 3), loose, seed, modelEngine(seed, truth))
		if slices.Equal(choice.Combination{1, 1, 1, 1, 3, 3, 3, 3}, s.winner()) {
			found++
		}
	}
	assert.GreaterOrEqual(t, found, 3, "searches that found the best, of 5")
	assert.LessOrEqual(t, s.Rounds+1+maxBaselineTopUps, 30)

	winner := s.Tallies[s.Search.Best]
	assert.LessOrEqual(t, 100*winner.Sample.Error()/winner.Sample.Mean, loose.TargetError)
	assert.Less(t, winner.Sample.N, s.Search.Trials[s.Search.Best].Runs.N, "the samples that chose the winner are not in its figure")

	require.Len(t, s.Search.Swaps, 8*3)
	held := 0
	for _, swap := range s.Search.Swaps {
		if math.Abs(swap.Difference-100*(truth(swap.Apply(s.winner()))/truth(s.winner())-1)) <= swap.Error {
			held++
		}
	}
	assert.GreaterOrEqual(t, held, 19, "swaps whose interval holds the truth, of 24")
}

func TestASearchKeepsItsLimitsAndRepeatsItself(t *testing.T) {
	lines := []string{"choice_limit.points=7"}
	for g := range 8 {
		for c := 1; c <= 3; c++ {
			lines = append(lines, fmt.Sprintf("choice_cost.g%d.c%d=points:%[2]d", g, c))
		}
	}
	truth := func(c choice.Combination) float64 { return rising(c) * rising(c[:2]) * rising(c[:3]) / 1e6 }
	in := grid(t, 8, 3, lines...)
	s := runSearch(t, in, loose, 1, modelEngine(1, truth))
	assert.Equal(t, choice.Combination{3, 3, 1, 0, 0, 0, 0, 0}, s.winner())
	for _, trial := range s.Search.Trials {
		require.True(t, in.Space().Legal(trial.Combination))
	}
	for _, swap := range s.Search.Swaps {
		require.True(t, in.Space().Legal(swap.Apply(s.winner())))
	}
	assert.Equal(t, s.Plan, runSearch(t, in, loose, 1, modelEngine(1, truth)).Plan)
}

func TestASearchLearnsWhatSimCRejects(t *testing.T) {
	// g0.c3 never runs. g1.c3 and g2.c3 do not run together, and g3.c3 runs only beside g4.c2.
	truth := func(c choice.Combination) float64 {
		if c[0] == 3 || c[1] == 3 && c[2] == 3 || c[3] == 3 && c[4] != 2 {
			return math.NaN()
		}
		return rising(c) * rising(c[1:2]) * rising(c[3:4]) * rising(c[3:4]) / 1e9
	}
	s := runSearch(t, grid(t, 7, 3), loose, 1, modelEngine(1, truth))
	assert.Equal(t, choice.Combination{2, 3, 2, 3, 2, 3, 3}, s.winner())
	notices := strings.Join(s.strategy.Report(s.Plan).Search.Notices, "\n")
	assert.Contains(t, notices, `with "g0.c3", so`)
	assert.Contains(t, notices, `with both "g1.c3" and "g2.c3", so`)
	failed := slices.DeleteFunc(slices.Clone(s.Tallies), func(t race.Tally) bool { return !t.Failed })
	assert.Less(t, len(failed), 50)
}

func TestTheBaseWinsIfNothingBeatsIt(t *testing.T) {
	falling := func(c choice.Combination) float64 { return 1e6 / rising(c) }
	assert.Zero(t, runSearch(t, grid(t, 6, 3), loose, 1, modelEngine(1, falling)).Search.Best)

	startLoses := func(c choice.Combination) float64 {
		if c == nil {
			return 2000
		}
		return rising(c)
	}
	assert.Nil(t, runSearch(t, grid(t, 6, 3, "choice_start=talents="), loose, 1, modelEngine(1, startLoses)).winner())
}

func TestASearchFollowsTheMetricsDirectionAndTop(t *testing.T) {
	falling := func(c choice.Combination) float64 { return 1e6 / rising(c) }
	s := runSearch(t, grid(t, 6, 3, "profileset_metric=dmg_taken"), sim.Options{Top: 3, TargetError: 0.1}, 1, modelEngine(1, falling))
	assert.Equal(t, choice.Combination{3, 3, 3, 3, 3, 3}, s.winner())
	assert.Len(t, s.Finalists, 3)
	assert.Negative(t, s.Search.Swaps[0].Difference)
}

func TestASmallSpaceIsRacedInFull(t *testing.T) {
	s := runSearch(t, grid(t, 3, 3), loose, 1, modelEngine(1, rising))
	assert.True(t, s.Search.Whole)
	assert.Len(t, s.Search.Trials, 4*4*4)
	for _, swap := range s.Search.Swaps {
		assert.True(t, swap.Measured)
	}
	assert.Equal(t, choice.Combination{3, 3, 3}, s.winner())
}
