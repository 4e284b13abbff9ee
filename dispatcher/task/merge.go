package task

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

const (
	// SummaryFile stands beside the result files, and holds a merger.Summary.
	SummaryFile = "summary.json"
	summaryRows = 50
)

// Merge writes a sim's result files, and returns the name of their directory.
func (r *Runner) Merge(ctx context.Context, record *sim.Record) (string, error) {
	weight := int64(min(max(record.Input.Sets, 1), mergeSets))
	if err := r.merging.Acquire(ctx, weight); err != nil {
		return "", err
	}
	defer r.merging.Release(weight)
	in, err := r.input(ctx, record.ID, record.Input)
	if err != nil {
		return "", err
	}
	merged, err := r.merge(ctx, record, in)
	if err != nil {
		return "", err
	}
	data, err := s3store.NewSpool(merged.WriteJSON)
	if err != nil {
		return "", err
	}
	defer data.Close()
	keys, dir := s3store.Sim(record.ID), data.Hash
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return r.store.PutSpool(ctx, keys.Result(dir, api.DataJSON), data) })
	put := func(name string, write func(io.Writer) error) {
		group.Go(func() error { return r.store.Write(ctx, keys.Result(dir, name), write) })
	}
	put(api.DataCSV, merged.WriteCSV)
	put(api.OutputTXT, merged.WriteText)
	put(api.IndexHTML, merged.WriteHTML)
	group.Go(func() error {
		return s3store.Save(ctx, r.store, keys.Result(dir, SummaryFile), merged.Summary(summaryRows))
	})
	err = group.Wait()
	return dir, cmp.Or(in.Err(), err) // after a disk error, names and options may be missing
}

// merge feeds every result in the journal to the merger.
func (r *Runner) merge(ctx context.Context, record *sim.Record, in *input.Input) (*merger.Result, error) {
	keys := s3store.Sim(record.ID)
	notices, err := s3store.Load[[]string](ctx, r.store, keys.Notices(record.Input.Hash))
	if err != nil {
		return nil, err
	}
	plan, err := r.plan(ctx, record.ID, record.Round)
	if err != nil {
		return nil, err
	}
	about := strategy.For(strategy.SpecOf(record, in)).Report(plan)
	about.ID, about.Warnings, about.Elapsed = record.ID, notices, time.Since(record.Submitted)
	m := merger.New(about)
	failed := map[int]string{}
	warnings := map[int][]string{}
	err = r.eachResult(ctx, record, 1, func(res result) error {
		for _, f := range res.failures() {
			failed[f.Set] = max(failed[f.Set], f.Error) // of several reasons, the same one whatever order they come in
		}
		if res.report == nil {
			return nil
		}
		warnings[res.Chunk] = res.Warnings
		return m.Add(merger.Chunk{
			Number: res.Chunk, Round: res.Round, Report: res.report,
			Baseline: res.Verdict.Baseline, Sets: res.Verdict.Sets, Log: string(res.Log),
		})
	})
	if err != nil {
		return nil, err
	}
	var failedSets []merger.FailedSet
	for _, set := range slices.Sorted(maps.Keys(failed)) {
		failedSets = append(failedSets, merger.FailedSet{Name: in.Name(set), Error: cmp.Or(failed[set], "SimC gave no reason")})
	}
	var allWarnings []string
	for _, chunk := range slices.Sorted(maps.Keys(warnings)) {
		allWarnings = append(allWarnings, warnings[chunk]...)
	}
	m.Note(failedSets, allWarnings)
	merged, err := m.Finish()
	if err != nil {
		return nil, s3store.Damaged(keys.Prefix(), err)
	}
	return merged, nil
}
