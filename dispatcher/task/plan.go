package task

import (
	"cmp"
	"context"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/reuse"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Plan asks the sim's strategy for the round that follows the record's, and
// stores its plan. It also returns a baseline, if one is to run in that round.
// The answer depends on nothing but the stored plan and the results in the
// record's journal, so it is the same after a crash. Only the lookup of samples to
// reuse may find others when it is repeated, and the round that is recorded names its own.
func (r *Runner) Plan(ctx context.Context, record *sim.Record) (sim.Round, *sim.Baseline, error) {
	in, err := r.input(ctx, record.ID, record.Input, record.Round)
	if err != nil {
		return sim.Round{}, nil, err
	}
	if strategy.IsLookup(record) {
		if record, err = r.withPinnedSamples(ctx, record, in); err != nil {
			return sim.Round{}, nil, err
		}
	}
	entries, err := r.entriesToPlanFrom(ctx, record)
	if err != nil {
		return sim.Round{}, nil, err
	}
	var step strategy.Step
	memory := needs{own: fetchBytes + int64(in.Len())*planBytesPerSet + strategy.ModelMemory(in), pieces: min(in.Len(), usualPieces), maxShare: anyBundleBytes}
	err = memory.run(ctx, func(share int64) (err error) {
		if step, err = r.nextStep(ctx, record, in, entries, share); err != nil {
			return err
		}
		step.Round.Plan, err = r.replacePlan(ctx, record, step.Plan)
		return err
	})
	if err != nil {
		return sim.Round{}, nil, err
	}
	step.Round.Reuse = record.Round.Reuse
	return step.Round, step.Baseline, nil
}

// entriesToPlanFrom returns the entries of the record's round. After a round without pieces it
// returns those of the baseline, from all rounds and reused, unless a later run replaces the earlier ones.
func (r *Runner) entriesToPlanFrom(ctx context.Context, record *sim.Record) ([]sim.Entry, error) {
	if record.Round.Pieces() > 0 || record.Input.Deterministic || strategy.IsLookup(record) {
		return r.entriesByChunk(ctx, record, record.Round.Number)
	}
	taken, err := reuse.Load(ctx, r.store, record)
	if err != nil {
		return nil, err
	}
	entries, err := r.entriesByChunk(ctx, record, 0)
	return slices.DeleteFunc(append(taken.Baselines, entries...), func(e sim.Entry) bool { return !e.Baseline }), err
}

// planBytesPerSet covers a set's tally, the race's estimate of it, and its next piece.
const planBytesPerSet = 112

// nextStep gives the strategy the plan of the record's round, and what its entries have measured.
func (r *Runner) nextStep(ctx context.Context, record *sim.Record, in *input.Input, entries []sim.Entry, share int64) (strategy.Step, error) {
	if strategy.IsLookup(record) {
		return r.resume(ctx, record, in, share)
	}
	plan, err := r.loadPlan(ctx, record.ID, record.Round, in.Len())
	if err != nil {
		return strategy.Step{}, err
	}
	return strategy.For(strategy.SpecOf(record, in)).Next(record.Round, plan, r.resultsOf(ctx, record.ID, in, entries, share))
}

// resultsOf returns what reads the entries' results for a strategy.
func (r *Runner) resultsOf(ctx context.Context, id string, in *input.Input, entries []sim.Entry, share int64) strategy.ReadResults {
	return func(visit func(strategy.Results)) error {
		return r.eachResult(ctx, id, entries, share, func(res result) error {
			visit(res.measurements(in))
			return nil
		})
	}
}

// replacePlan stores the next round's plan, caches its pieces in place of those of
// the record's round, and returns its hash.
func (r *Runner) replacePlan(ctx context.Context, record *sim.Record, plan *strategy.Plan) (string, error) {
	hash, err := r.savePlan(ctx, record.ID, plan)
	if err != nil {
		return "", err
	}
	pieces, err := newPieceTable(plan, func(set int) int { return plan.Tallies[set].Iterations })
	if err != nil {
		return "", err
	}
	keys := s3store.Sim(record.ID)
	r.pieces.Remove(keys.Plan(record.Round.Plan))
	r.pieces.Add(keys.Plan(hash), newRoundPieces(pieces))
	return hash, nil
}

// measurements returns the figures of one chunk that count.
func (res result) measurements(in *input.Input) strategy.Results {
	var found strategy.Results
	for _, failure := range res.failures() {
		found.Failed = append(found.Failed, failure.Set)
	}
	if res.report == nil {
		return found
	}
	for _, reported := range res.runs(in) {
		if set, counts := res.verdict.Sets[reported.Name]; counts {
			run := strategy.RunOf(set, reported)
			run.Scenario = res.verdict.Scenarios[reported.Name]
			found.Runs = append(found.Runs, run)
		}
	}
	for _, run := range res.unchanged() {
		found.Baselines = append(found.Baselines, strategy.BaselineRun{
			Iterations: run.Iterations, Threads: run.Iterations - run.Sample.N, Sample: run.Sample, Scenario: res.verdict.Scenarios[run.Name],
		})
	}
	if found.Baselines != nil {
		return found
	}
	res.report.Player = cmp.Or(in.ReportedPlayer(), res.report.Player)
	sample, known := res.report.Baseline(in.Metric())
	if !known && !in.Deterministic() {
		sample, known = res.report.Baseline("dps")
	}
	if known && res.verdict.Baseline {
		found.Baselines = []strategy.BaselineRun{{Iterations: res.report.Iterations, Threads: res.report.Threads, Sample: sample}}
	}
	return found
}
