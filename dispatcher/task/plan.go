package task

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Plan asks the sim's strategy for the round that follows the record's, and
// stores its plan. It also returns a baseline, if one is to run in that round.
// The answer depends on nothing but the stored plan and the results of the
// record's round, so it is the same after a crash.
func (r *Runner) Plan(ctx context.Context, record *sim.Record) (sim.Round, *sim.Baseline, error) {
	in, err := r.input(ctx, record.ID, record.Input)
	if err != nil {
		return sim.Round{}, nil, err
	}
	plan, err := r.plan(ctx, record.ID, record.Round)
	if err != nil {
		return sim.Round{}, nil, err
	}
	results, err := r.roundResults(ctx, record, in)
	if err != nil {
		return sim.Round{}, nil, err
	}
	step := strategy.For(strategy.SpecOf(record, in)).Next(record.Round, plan, results)

	keys := s3store.Sim(record.ID)
	if step.Round.Plan, err = s3store.PutHashed(ctx, r.store, keys.Plan, step.Plan); err != nil {
		return sim.Round{}, nil, err
	}
	r.plans.Remove(keys.Plan(record.Round.Plan))
	r.plans.Add(keys.Plan(step.Round.Plan), step.Plan)
	return step.Round, step.Baseline, nil
}

// roundResults reads what the chunks of the record's round have measured.
func (r *Runner) roundResults(ctx context.Context, record *sim.Record, in *input.Input) (strategy.Results, error) {
	byChunk := map[int]strategy.Results{}
	err := r.eachResult(ctx, record, record.Round.Number, func(res result) error {
		byChunk[res.Chunk] = res.measurements(in)
		return nil
	})
	var all strategy.Results
	for _, number := range slices.Sorted(maps.Keys(byChunk)) {
		chunk := byChunk[number]
		all.Runs = append(all.Runs, chunk.Runs...)
		all.Failed = append(all.Failed, chunk.Failed...)
		all.Baselines = append(all.Baselines, chunk.Baselines...)
	}
	return all, err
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
	for _, reported := range res.report.Sets {
		if set, counts := res.Verdict.Sets[reported.Name]; counts {
			found.Runs = append(found.Runs, strategy.RunOf(set, reported))
		}
	}
	res.report.Player = cmp.Or(in.ReportedPlayer(), res.report.Player)
	if sample, known := res.report.Baseline(in.Metric()); known && res.Verdict.Baseline {
		found.Baselines = []strategy.BaselineRun{{Iterations: res.report.Iterations, Sample: sample}}
	}
	return found
}
