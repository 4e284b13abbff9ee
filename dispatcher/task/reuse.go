package task

import (
	"context"
	"io"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/reuse"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/samples"
	"github.com/simfleet/simfleet/merger"
)

// withPinnedSamples returns a copy of a record that is at its lookup, whose round names the samples that were found.
func (r *Runner) withPinnedSamples(ctx context.Context, record *sim.Record, in *input.Input) (*sim.Record, error) {
	pinned, err := reuse.Pin(ctx, r.store, record, in)
	record = record.Clone()
	record.Round.Reuse = pinned
	return record, err
}

// resume is nextStep after the lookup.
func (r *Runner) resume(ctx context.Context, record *sim.Record, in *input.Input, share int64) (strategy.Step, error) {
	taken, err := reuse.Load(ctx, r.store, record)
	if err != nil {
		return strategy.Step{}, err
	}
	sets, file, err := taken.Open(ctx, r.store, record.ID)
	if err != nil {
		return strategy.Step{}, err
	}
	defer file.Close()
	earlier := strategy.Earlier{Collection: sets}
	if len(taken.Baselines) > 0 {
		earlier.Baselines = r.resultsOf(ctx, record.ID, in, taken.Baselines, share)
	}
	return strategy.Resume(strategy.SpecOf(record, in), earlier)
}

// reused reports whether a result is an earlier sim's run of the baseline.
func (res result) reused() bool { return res.Chunk < 0 }

// onlyBaseline strips a reused result of all that is about the earlier sim's sets, and of the time that it took.
func (res result) onlyBaseline() result {
	res.verdict, res.warnings = bundle.Verdict{Baseline: true}, nil
	res.report.Sets, res.report.Logs, res.report.Totals = nil, nil, report.Totals{}
	return res
}

// openReused returns the reused samples of sets, or nil in a sim that does not reuse.
func (m *merge) openReused(ctx context.Context) (*samples.Collection, error) {
	if m.record.Round.Reuse.Samples == "" {
		return nil, nil
	}
	sets, file, err := m.taken.Open(ctx, m.runner.store, m.record.ID)
	if err == nil {
		m.files = append(m.files, file)
	}
	return sets, err
}

// noteOwn takes in what later sims need of a result, beside its sets.
func (m *merge) noteOwn(res result) {
	m.own.AddWarnings(res.warnings)
	// A baseline without details would take them out of later reports too.
	if res.verdict.Baseline && !res.reused() && !m.record.Brief.Baseline {
		m.own.AddBaseline(reuse.Baseline{Entry: res.Entry, Bytes: res.file.Size()})
	}
}

// leaveSamples stores what the sim has measured itself for later sims, if it is of a kind that does.
func (m *merge) leaveSamples(ctx context.Context, in *input.Input, merged *merger.Result) (err error) {
	if !reuse.Leaves(m.record, in) {
		return nil
	}
	m.own.WholeBaseline = len(m.taken.Baselines) == 0
	if m.own.Sets, err = m.results.OwnSamples(merged); err != nil {
		return m.blameData(ctx, err)
	}
	file, err := s3store.NewSpool(func(w io.Writer) error { return m.own.Write(w, m.record, in) })
	if err != nil {
		return m.blameData(ctx, err)
	}
	defer file.Close()
	return reuse.Offer(ctx, m.runner.store, m.record, in, file)
}

// addReused gives the board the samples that its sim reuses, once those are known.
func (b *Board) addReused(ctx context.Context, record *sim.Record, in *input.Input) error {
	if b.hasReused || record.Round.Reuse.Samples == "" {
		return nil
	}
	taken, err := reuse.Load(ctx, b.runner.store, record)
	if err != nil {
		return err
	}
	// The sets are streamed. They count all the same, so that a long read is not in the lane of small work.
	return withMemory(ctx, bufferBytes+int64(record.Round.Reuse.Sets)*setResultSize, func() error {
		// This goes on if the caller leaves, since the sets must be added all at once, and only once.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
		defer cancel()
		sets, file, err := taken.Open(ctx, b.runner.store, record.ID)
		if err != nil {
			return err
		}
		defer file.Close()
		b.hasReused, b.unread = true, append(b.unread, taken.Baselines...)
		b.compared.Scatter.Add(sets.Scatter)
		err = sets.Each(func(set int, runs []samples.Run) error {
			return b.update(set, func(s *setResult) {
				for _, run := range runs {
					s.Runs = s.Add(stats.Runs{Sample: run.Result.Sample, Effective: run.Effective})
				}
			})
		})
		if err != nil {
			return err
		}
		return b.rank(in)
	})
}
