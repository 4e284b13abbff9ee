package strategy

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/topgear"
)

var (
	firstSeed    = flag.Uint64("first-seed", 1001, "the first seed of the Search benchmarks; tune with others than are reported")
	searches     = flag.Int("searches", 0, "how many searches each Search benchmark runs, if not as many as are reported")
	baselineCost = flag.Int("baseline-cost", 0, "what each baseline may cost on the real engine, if not the median of this run's searches")
)

// sharedInput reads an input whose licence keeps it out of this repository.
func sharedInput(b *testing.B, name string) string {
	path := filepath.Join("..", "..", "..", "..", "shared", "simc", "inputs", name)
	text, err := os.ReadFile(path)
	if err != nil {
		b.Skipf("needs %s", path)
	}
	return string(text)
}

func readInput(b *testing.B, text string) *input.Input {
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(b, err)
	return in
}

func realEngine(b *testing.B) engine {
	if os.Getenv("SIMC") == "" {
		b.Skip("SIMC must name a FellowSimc executable")
	}
	dir := b.TempDir()
	return func(in *input.Input, _ []choice.Combination, chunk input.Chunk) (results Results) {
		require.NoError(b, os.WriteFile(filepath.Join(dir, "in.simc"), in.Render(chunk), 0o600))
		command := exec.CommandContext(b.Context(), os.Getenv("SIMC"), "in.simc", "threads=1", "json2=out.json")
		command.Dir = dir
		require.NoError(b, command.Run())
		data, err := os.ReadFile(filepath.Join(dir, "out.json"))
		require.NoError(b, err)
		rep, err := report.Parse(data)
		require.NoError(b, err)
		for i, expect := range in.Expect(chunk) {
			at := slices.IndexFunc(rep.Sets, func(s report.Set) bool { return s.Name == expect.Label })
			results.Runs = append(results.Runs, RunOf(chunk.Pieces[i].Set, rep.Sets[at]))
		}
		return results
	}
}

// measure runs each of the combinations once.
func (run engine) measure(in *input.Input, combinations []choice.Combination, iterations int) []Run {
	var chunk input.Chunk
	for set := range combinations {
		chunk.Pieces = append(chunk.Pieces, input.Piece{Set: set, Precision: input.Precision{Iterations: iterations}})
	}
	return run(in.WithCombinations(combinations), combinations, chunk).Runs
}

// bestOfEachSlot spends the cost on every choice alone, and takes them in the order of their gains, as far as the limits allow.
func bestOfEachSlot(in *input.Input, run engine, cost int) choice.Combination {
	space := in.Space()
	alone := []choice.Combination{space.Empty()}
	for group, g := range space.Groups {
		for i := range g.Choices {
			alone = append(alone, space.Empty().With(group, choice.Pick(i+1)))
		}
	}
	runs := run.measure(in, alone, cost/len(alone)-sim.StartCost)
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(b.Sample.Mean, a.Sample.Mean) })
	best := space.Empty()
	for _, r := range runs {
		if r.Set == 0 {
			break // The rest lose.
		}
		group := slices.IndexFunc(alone[r.Set], func(pick choice.Pick) bool { return pick != choice.None })
		if next := best.With(group, alone[r.Set][group]); best[group] == choice.None && space.Legal(next) {
			best = next
		}
	}
	return best
}

// raceOfRandom races 500 random combinations that spend their limits, until the race ends or the cost is reached.
func raceOfRandom(in *input.Input, run engine, cost int, seed uint64) choice.Combination {
	const sets = 500
	space, random := in.Space(), rand.New(rand.NewPCG(seed, 3))
	field := make([]choice.Combination, sets)
	for set := range field {
		field[set] = space.Empty()
		for _, group := range random.Perm(len(space.Groups)) {
			g := space.Groups[group]
			pick := choice.Pick(random.IntN(g.Picks()))
			if len(g.Choices[0].Costs) > 0 {
				pick = choice.Pick(1 + random.IntN(len(g.Choices)))
			}
			if next := field[set].With(group, pick); space.Legal(next) {
				field[set] = next
			}
		}
	}
	rules, tallies := race.Rules{Top: 1, TargetError: sim.DefaultTargetError, MaxIterations: maxIterations}, make(race.Tallies, sets)
	var pieces []race.Piece
	for set := range sets {
		pieces = append(pieces, race.Piece{Set: set, Iterations: rules.Open(sets).Iterations})
	}
	// Once a single set is left to run, the winner is known.
	for round := 1; len(pieces) > 1 && cost > 0; round++ {
		var chunk input.Chunk
		for _, piece := range pieces {
			chunk.Pieces = append(chunk.Pieces, input.Piece{Set: piece.Set, Precision: input.Precision{Iterations: piece.Iterations}})
		}
		for _, r := range run(in.WithCombinations(field), field, chunk).Runs {
			tallies[r.Set] = rules.Record(tallies[r.Set], round, r.Iterations, r.Sample)
		}
		cost, pieces = cost-costOf(chunk), rules.Next(tallies, round).Pieces
	}
	best := slices.MaxFunc(tallies, func(a, b race.Tally) int { return cmp.Compare(a.Sample.Mean, b.Sample.Mean) })
	return field[slices.Index(tallies, best)]
}

func quantile(q float64, values []float64) float64 {
	return stat.Quantile(q, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// benchmarkRealSearch judges each winner by the mean of 40 separate runs, which averages their offset out.
func benchmarkRealSearch(b *testing.B, name string, count int) {
	const judgingRuns, judgingIterations = 40, 250
	in, run := readInput(b, sharedInput(b, name)), realEngine(b)
	judged := map[string]stats.Sample{}
	judge := func(c choice.Combination) string {
		if judged[c.Key()].N == 0 {
			for _, r := range run.measure(in, slices.Repeat([]choice.Combination{c}, judgingRuns), judgingIterations) {
				judged[c.Key()] = judged[c.Key()].Add(stats.Sample{N: 1, Mean: r.Sample.Mean})
			}
		}
		return fmt.Sprintf("%.0f ± %.0f", judged[c.Key()].Mean, judged[c.Key()].Error())
	}
	var costs []float64
	for seed := range uint64(cmp.Or(*searches, count)) {
		s := runSearch(b, in, sim.Options{}, *firstSeed+seed, run)
		costs = append(costs, float64(s.cost))
		fmt.Printf("%s, reported as %.0f, for %d in %d rounds and %d combinations: %s\n",
			judge(s.winner()), s.Tallies[s.Search.Best].Sample.Mean, s.cost, s.Rounds, len(s.Tallies), in.Space().Describe(s.winner()))
	}
	median := int(quantile(0.5, costs))
	fmt.Println("median cost:", median)
	cost := cmp.Or(*baselineCost, median)
	fmt.Println("the best of each slot:", judge(bestOfEachSlot(in, run, cost)))
	fmt.Println("a race of 500:", judge(raceOfRandom(in, run, cost, *firstSeed)))
}

// The Search benchmarks print the figures of docs/search.md. Run them with -benchtime=1x, and these two with SIMC=path.
func BenchmarkSearchTalents(b *testing.B) { benchmarkRealSearch(b, "rime-talent-choices.simc", 10) }
func BenchmarkSearchBuilds(b *testing.B)  { benchmarkRealSearch(b, "rime-build-choices.simc", 5) }

func BenchmarkSearchTopGear(b *testing.B) {
	export := sharedInput(b, "addon-export.simc")
	choices, err := topgear.Choices(strings.NewReader(export), topgear.Options{})
	require.NoError(b, err)
	in := readInput(b, export+choices)
	var search, slots, raced, costs, rounds, inflation []float64
	for seed := range uint64(cmp.Or(*searches, 100)) {
		seed += *firstSeed
		model := newGearModel(in, seed)
		run, optimum := modelEngine(seed, model.damage), model.optimum()
		behind := func(c choice.Combination) float64 { return 100 * (1 - model.damage(c)/optimum) }
		s := runSearch(b, in, sim.Options{}, seed, run)
		search, costs, rounds = append(search, behind(s.winner())), append(costs, float64(s.cost)), append(rounds, float64(s.Rounds))
		inflation = append(inflation, 100*(s.Tallies[s.Search.Best].Sample.Mean/model.damage(s.winner())-1))
		slots, raced = append(slots, behind(bestOfEachSlot(in, run, s.cost))), append(raced, behind(raceOfRandom(in, run, s.cost, seed)))
	}
	fmt.Printf("%v combinations; cost %.0f at the median and %.0f at most; %.0f rounds at most; winners reported %+.3f%% too high on average\n",
		in.Space().Count(), quantile(0.5, costs), slices.Max(costs), slices.Max(rounds), stat.Mean(inflation, nil))
	for _, row := range []struct {
		name   string
		behind []float64
	}{{"the search", search}, {"the best of each slot", slots}, {"a race of 500", raced}} {
		fmt.Printf("%-22s behind the optimum by %.3f%% at the median, %.3f%% at the 95th percentile\n", row.name, quantile(0.5, row.behind), quantile(0.95, row.behind))
	}
}

// BenchmarkSearchPlanning prints the time for planning a search at the limits on groups and choices.
func BenchmarkSearchPlanning(b *testing.B) {
	var lines []string
	for c := range 1000 {
		lines = append(lines, fmt.Sprintf("choice.large.c%d=option=%[1]d", c))
	}
	in, run := grid(b, 125, 8, lines...), modelEngine(1, func(c choice.Combination) float64 { return rising(c[1:]) })
	last, longest := time.Now(), time.Duration(0)
	s := runSearch(b, in, sim.Options{}, 1, func(in *input.Input, combinations []choice.Combination, chunk input.Chunk) Results {
		longest, last = max(longest, time.Since(last)), time.Now()
		return run(in, combinations, chunk)
	})
	fmt.Printf("%d rounds, %d combinations; the longest plan took %.1f s\n", s.Rounds, len(s.Tallies), max(longest, time.Since(last)).Seconds())
}
