package race

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"text/tabwriter"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// missWidth is how far below the true best, as a fraction, a winner is a miss.
const missWidth = 0.001

// trial is one replay of a rule.
type trial struct {
	cost, rounds int
	// winners are best first.
	winners []int
	tallies []Tally
	// offset is what the race measured.
	offset float64
}

// engine runs a set.
type engine func(set, iterations int) stats.Sample

// oneThread discards the first iteration of each run. If the course is
// deterministic, a run starts with the samples of the one before.
func (c course) oneThread(rng *rand.Rand) engine {
	earlier := map[int]stats.Sample{}
	return func(set, iterations int) stats.Sample {
		if !c.rules.Deterministic {
			s := c.draw(rng, set, iterations-1)
			if c.offset > 0 {
				s.Mean += c.offset * c.sets[set].mean * rng.NormFloat64()
			}
			return s
		}
		earlier[set] = earlier[set].Add(c.draw(rng, set, iterations-1-earlier[set].N))
		return earlier[set]
	}
}

// race replays the product's rule.
func (c course) race(run engine) trial {
	t := trial{tallies: make([]Tally, len(c.sets))}
	var round Round
	var compared stats.Comparer
	c.rules.ShortRuns = !c.rules.Deterministic && !c.longRuns
	for set := range c.sets {
		round.Pieces = append(round.Pieces, Piece{set, c.rules.Open(len(c.sets)).Iterations})
	}
	for len(round.Pieces) > 0 {
		t.rounds++
		for _, p := range round.Pieces {
			runs := sim.Round{RunLength: round.RunLength}.Runs(p.Iterations)
			for i := range runs {
				iterations := sim.Slices{From: i, To: i + 1, Of: runs}.ShareOf(p.Iterations)
				sample := run(p.Set, iterations)
				t.cost += iterations + sim.StartCost
				t.tallies[p.Set] = c.rules.Record(t.tallies[p.Set], t.rounds, iterations, sample)
				compared.Add(stats.Group{Set: p.Set, Round: t.rounds}, stats.RunOf(iterations, sample))
			}
		}
		t.offset = compared.Scatter.Offset()
		c.rules.Offset, c.rules.Comparisons = t.offset, compared.Scatter.Comparisons()
		round = c.rules.Next(t.tallies, t.rounds)
	}
	t.winners = c.best(round.Finalists, func(set int) float64 { return t.tallies[set].Sample.Mean })
	return t
}

func (c course) best(sets []int, mean func(set int) float64) []int {
	slices.SortFunc(sets, func(a, b int) int { return cmp.Compare(c.score(mean(b)), c.score(mean(a))) })
	return sets[:min(c.rules.Top, len(sets))]
}

// keeps is a peer's rule. Its arguments are a set's gap to the last winner, that
// winner's mean times the stage's target error, and the errors of both.
type keeps func(gap, target, own, best float64) bool

func raidbots(gap, target, _, _ float64) bool { return gap <= 2.5*target }
func autoSimC(gap, _, own, best float64) bool { return gap <= math.Hypot(own, best) }

// peer replays another tool's stages. It is given the true deviations, and
// loses no iteration to a thread's first, both of which favour it.
func (c course) peer(rng *rand.Rand, rule keeps) trial {
	const fewestIterations = 64
	var t trial
	var alive []int
	for set := range c.sets {
		alive = append(alive, set)
	}
	means, errs := make([]float64, len(c.sets)), make([]float64, len(c.sets))
	for _, stage := range []float64{1, 0.2, c.rules.TargetError} {
		t.rounds++
		for _, set := range alive {
			s := c.sets[set]
			n := max(math.Ceil(square(stats.Z95*s.deviation/(s.mean*stage/100))), fewestIterations)
			t.cost += int(n) + sim.StartCost
			means[set], errs[set] = s.mean+rng.NormFloat64()*s.deviation/math.Sqrt(n), stats.Z95*s.deviation/math.Sqrt(n)
		}
		t.winners = slices.Clone(c.best(alive, func(set int) float64 { return means[set] }))
		last := t.winners[len(t.winners)-1]
		alive = slices.DeleteFunc(alive, func(set int) bool {
			return !rule(c.score(means[last])-c.score(means[set]), means[last]*stage/100, errs[set], errs[last])
		})
	}
	return t
}

// record sums up the trials of one rule on one course.
type record struct {
	cost, missPercent, rounds float64
	mostRounds                int
	// imprecise counts the winners that ended above the final error.
	imprecise int
	// coveredPercent is how often the first winner's 95% interval held its true mean.
	coveredPercent float64
}

func (c course) replay(trials int, rule func(*rand.Rand) trial) (r record) {
	cutoff := c.cutoff()
	missed := func(set int) bool { return c.score(c.sets[set].mean) < cutoff-missWidth*math.Abs(cutoff) }
	for seed := range trials {
		t := rule(rand.New(rand.NewPCG(uint64(seed), 0)))
		r.cost += float64(t.cost) / float64(trials)
		r.rounds += float64(t.rounds) / float64(trials)
		r.mostRounds = max(r.mostRounds, t.rounds)
		if len(t.winners) < c.rules.Top || slices.ContainsFunc(t.winners, missed) {
			r.missPercent += 100 / float64(trials)
		}
		if t.tallies == nil {
			continue
		}
		for place, set := range t.winners {
			runs := t.tallies[set].runs()
			if runs.ErrorWith(t.offset) > runs.Mean*c.rules.TargetError/100 {
				r.imprecise++
			}
			if place == 0 && math.Abs(runs.Mean-c.sets[set].mean) <= runs.ErrorWith(t.offset) {
				r.coveredPercent += 100 / float64(trials)
			}
		}
	}
	return r
}

func (c course) compare(trials int) (ours, byRaidbots, byAutoSimC record) {
	return c.replay(trials, func(rng *rand.Rand) trial { return c.race(c.oneThread(rng)) }),
		c.replay(trials, func(rng *rand.Rand) trial { return c.peer(rng, raidbots) }),
		c.replay(trials, func(rng *rand.Rand) trial { return c.peer(rng, autoSimC) })
}

// BenchmarkRaceReplay prints the table of docs/smart-sim.md. Run it with -benchtime=1x.
func BenchmarkRaceReplay(b *testing.B) {
	const trials = 1000
	for b.Loop() {
		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', tabwriter.AlignRight)
		fmt.Fprintln(table, "\nfield\tcost\tmisses\trounds\tat most\tRaidbots\tratio\tmisses\tAutoSimC\tratio\tmisses\t")
		row := func(c course) (ratio float64) {
			ours, first, second := c.compare(trials)
			fmt.Fprintf(table, "%s\t%.0f\t%.1f%%\t%.1f\t%d\t", c.name, ours.cost, ours.missPercent, ours.rounds, ours.mostRounds)
			for _, peer := range []record{first, second} {
				fmt.Fprintf(table, "%.0f\t%.2f\t%.1f%%\t", peer.cost, peer.cost/ours.cost, peer.missPercent)
			}
			fmt.Fprintln(table)
			assert.Zero(b, ours.imprecise, "winners above the final error on %s", c.name)
			return first.cost / ours.cost
		}
		product, fields := 1.0, recordings(b)
		for _, c := range fields {
			product *= row(c)
		}
		for _, c := range shapes(b) {
			row(c)
		}
		require.NoError(b, table.Flush())
		ratio := math.Pow(product, 1/float64(len(fields)))
		fmt.Printf("%.2f times cheaper than Raidbots' rule: geometric mean of the %d recorded fields, %d trials each\n", ratio, len(fields), trials)
		b.ReportMetric(ratio, "times-cheaper")
	}
}

func TestThePeersReplayAtTheirPublishedCosts(t *testing.T) {
	for name, want := range map[string][2]float64{
		"talents-2000": {168_596, 167_378}, "gear-400": {135_384, 43_362}, "top-gear-47": {59_364, 48_339},
	} {
		c := recorded(t, name)
		for i, rule := range []keeps{raidbots, autoSimC} {
			assert.InEpsilon(t, want[i], c.replay(200, func(rng *rand.Rand) trial { return c.peer(rng, rule) }).cost, 0.05, name)
		}
	}
}

func TestTheRaceCostsUnderAThirdOfRaidbotsRule(t *testing.T) {
	product := 1.0
	for _, c := range recordings(t) {
		ours, first, second := c.compare(200)
		assert.Less(t, ours.cost, min(first.cost, second.cost), c.name)
		assert.LessOrEqual(t, ours.missPercent, 1.0, c.name)
		assert.Less(t, ours.rounds, 15.0, c.name)
		assert.Zero(t, ours.imprecise, c.name)
		product *= first.cost / ours.cost
	}
	assert.Greater(t, math.Cbrt(product), 3.0)
}

func TestTheRaceHoldsOnOtherShapes(t *testing.T) {
	for _, c := range shapes(t) {
		ours, first, _ := c.compare(100)
		assert.Less(t, ours.cost, first.cost, c.name)
		assert.LessOrEqual(t, ours.missPercent, 3.0, "%s: 100 trials of a rate of 1%% stay under this", c.name)
		assert.Less(t, ours.mostRounds, maxRounds, c.name)
		assert.Zero(t, ours.imprecise, c.name)
	}
}
