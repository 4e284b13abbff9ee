package task

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/merger"
)

// engineRun runs an input in one SimC process on one thread, and returns its report.
type engineRun func(text []byte) *report.Report

func engineAt(t testing.TB, path string) engineRun {
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in.simc"), filepath.Join(dir, "out.json")
	return func(text []byte) *report.Report {
		require.NoError(t, os.WriteFile(in, text, 0o600))
		command := exec.CommandContext(t.Context(), path, in, "threads=1", "json2="+out)
		var stderr bytes.Buffer
		command.Dir, command.Stderr = dir, &stderr
		require.NoError(t, command.Run(), &stderr)
		data, err := os.ReadFile(out)
		require.NoError(t, err)
		rep, err := report.Parse(data)
		require.NoError(t, err)
		return rep
	}
}

// soloSim takes a sim through the product's strategy, sizing, judge and merger, on one slot and without a cluster.
type soloSim struct {
	testing.TB
	engine   engineRun
	in       *input.Input
	strategy strategy.Strategy
	results  []result
}

func runSolo(t testing.TB, engine engineRun, text string, options sim.Options) *merger.Result {
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(t, err)
	spec := strategy.Spec{Input: in, Options: options.WithDefaults()}
	spec.Name = strategy.Choose(spec)
	s := &soloSim{TB: t, engine: engine, in: in, strategy: strategy.For(spec)}
	start := s.strategy.Start()
	round, todo, plan := start.Round, start.Work, &strategy.Plan{}
	for {
		s.runRound(round, plan, todo)
		if round.Last {
			return s.merge(plan)
		}
		step, err := s.strategy.Next(round, plan, func(visit func(strategy.Results)) error {
			for _, res := range s.results {
				if round.Pieces() == 0 && res.Baseline || res.Round == round.Number {
					visit(res.measurements(in))
				}
			}
			return nil
		})
		require.NoError(t, err)
		round, plan = step.Round, step.Plan
		round.Plan = "stored"
		todo = []sim.Work{{Baseline: step.Baseline}, {Span: sim.Span{Hi: round.Pieces()}}}
	}
}

func (s *soloSim) runRound(round sim.Round, plan *strategy.Plan, todo []sim.Work) {
	const ampleSeconds = 1e6
	sizer := sizing.Sizer{Round: round, Pace: 0.001, Target: ampleSeconds, Load: sizing.Load{Slots: 1}}
	for len(todo) > 0 {
		if todo[0].Empty() {
			todo = todo[1:]
			continue
		}
		work, rest := sizer.Cut(todo[0], ampleSeconds)
		todo = append(rest, todo[1:]...)
		var planned []strategy.Piece
		for position := range work.Span.All() {
			if round.Plan != "" {
				planned = append(planned, strategy.Piece{Set: plan.Sets[position], Iterations: plan.Iterations[position]})
			}
		}
		chunk := s.strategy.Chunk(round, planned, work)
		rep := s.engine(s.in.Render(chunk))
		outcome, verdict := judge(schedule.Order{Round: round, Work: work}, s.in, chunk, process.Result{Ending: process.Finished}, parsedReport{report: rep})
		require.Equal(s, schedule.Finished, outcome.Ending, outcome.Message)
		entry := sim.Entry{Chunk: len(s.results) + 1, Round: round.Number, Baseline: outcome.Baseline}
		s.results = append(s.results, result{Entry: entry, verdict: verdict, report: rep})
	}
}

func (s *soloSim) merge(plan *strategy.Plan) *merger.Result {
	m := merger.New(s.strategy.Report(plan))
	for _, res := range s.results {
		require.NoError(s, m.Add(merger.Chunk{Number: res.Chunk, Round: res.Round, Report: res.report, Baseline: res.Baseline, Sets: res.verdict.Sets}))
	}
	merged, err := m.Finish()
	require.NoError(s, err)
	return merged
}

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
