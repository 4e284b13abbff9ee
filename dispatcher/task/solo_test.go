package task

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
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
	rules    sim.CutRules
	merger   *merger.Merger
}

func runSolo(t testing.TB, engine engineRun, text string, options sim.Options) *merger.Result {
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(t, err)
	spec := strategy.Spec{Input: in, Options: options.WithDefaults()}
	spec.Name = strategy.Choose(spec)
	s := &soloSim{TB: t, engine: engine, in: in, strategy: strategy.For(spec)}
	start := s.strategy.Start()
	s.rules.OnePrecision = start.OnePrecision && in.Scenarios() != nil
	plan := s.runFrom(spec, start.Round, start.Work, &strategy.Plan{})
	return s.merge(s.strategy.Report(plan))
}

// runFrom runs a round and all that follow it, and returns the last plan.
func (s *soloSim) runFrom(spec strategy.Spec, round sim.Round, todo []sim.Work, plan *strategy.Plan) *strategy.Plan {
	for in := spec.Input; ; {
		s.in = strategy.WithSets(in, plan)
		spec.Input = s.in
		s.strategy = strategy.For(spec)
		s.runRound(round, plan, todo)
		if round.Last {
			return plan
		}
		step, err := s.strategy.Next(round, plan, func(visit func(strategy.Results)) error {
			for _, res := range s.results {
				if round.Pieces() == 0 && res.Baseline || res.Round == round.Number {
					visit(res.measurements(s.in))
				}
			}
			return nil
		})
		require.NoError(s, err)
		round, plan, todo = step.Round, step.Plan, workOf(step)
		round.Plan = "stored"
	}
}

func workOf(step strategy.Step) []sim.Work {
	return []sim.Work{{Baseline: step.Baseline}, {Span: sim.Span{Hi: step.Round.Pieces()}}}
}

func (s *soloSim) runRound(round sim.Round, plan *strategy.Plan, todo []sim.Work) {
	const ampleSeconds = 1e6
	sizer := sizing.Sizer{Round: round, Rules: s.rules, Pace: 0.001, Target: ampleSeconds, Load: sizing.Load{Slots: 1}}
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

func (s *soloSim) merge(about merger.Sim) *merger.Result {
	s.merger = merger.New(about)
	for _, res := range s.results {
		require.NoError(s, s.merger.Add(res.forMerger(about.ByActors)))
	}
	merged, err := s.merger.Finish()
	require.NoError(s, err)
	return merged
}
