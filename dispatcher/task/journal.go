package task

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// readers is how many bundles of one sim are fetched at once.
const readers = 4

// result is a journal entry with what it points to.
type result struct {
	sim.Entry
	file     *bundles.File
	verdict  bundle.Verdict
	warnings []string
	// noHTML and combatLogCut are as in process.Result.
	noHTML       string
	combatLogCut int64
	// report is nil if nothing in it counts.
	report *report.Report
}

// failures lists the sets that the entry fails.
func (r result) failures() []bundle.Failure {
	if r.GaveUp && r.verdict.Alone != nil {
		return append(r.verdict.Failed, *r.verdict.Alone)
	}
	return r.verdict.Failed
}

// entriesByChunk returns the journal from a round on, in the order of the chunks'
// numbers. Unlike the journal's own order, that does not depend on the nodes' speed.
func (r *Runner) entriesByChunk(ctx context.Context, record *sim.Record, fromRound int) ([]sim.Entry, error) {
	entries, err := r.store.Entries(ctx, record, fromRound)
	slices.SortStableFunc(entries, func(a, b sim.Entry) int { return cmp.Compare(a.Chunk, b.Chunk) })
	return entries, err
}

// eachResult visits the entries' results in order. Only the one that is visited is
// in memory, where it takes at most share bytes. Its file is closed after the visit.
func (r *Runner) eachResult(ctx context.Context, id string, entries []sim.Entry, share int64, visit func(result) error) error {
	for batch := range slices.Chunk(entries, readers) {
		if err := r.eachOfBatch(ctx, id, batch, share, visit); err != nil {
			return err
		}
	}
	return nil
}

func (r *Runner) eachOfBatch(ctx context.Context, id string, batch []sim.Entry, share int64, visit func(result) error) error {
	files := make([]*bundles.File, len(batch))
	defer func() {
		for _, file := range files {
			if file != nil {
				_ = file.Close() // It was only read.
			}
		}
	}()
	var fetches errgroup.Group
	for i, e := range batch {
		fetches.Go(panics.Guard(func() (err error) {
			files[i], err = bundles.Pinned(ctx, r.store, id, e)
			return err
		}))
	}
	if err := fetches.Wait(); err != nil {
		return err
	}
	for i, file := range files {
		res, err := readResult(batch[i], file, share)
		if errors.Is(err, errBundleMemory) {
			return err
		}
		if err != nil {
			return bundles.AsDamage(ctx, file.Key, err)
		}
		if err := visit(res); err != nil {
			return err
		}
	}
	return nil
}

func readResult(e sim.Entry, file *bundles.File, share int64) (result, error) {
	if share -= file.RunMemory() + file.VerdictMemory(); share < 0 {
		return result{}, errBundleMemory
	}
	run, err := file.Run()
	if err != nil {
		return result{}, err
	}
	res := result{Entry: e, file: file, warnings: run.Warnings, noHTML: run.NoHTML, combatLogCut: run.CombatLogCut}
	if res.verdict, err = file.Verdict(); err == nil && (res.verdict.Baseline || len(res.verdict.Sets)+len(res.verdict.Unchanged) > 0) {
		res.report, err = readReport(file.Report(), share)
	}
	if err == nil && res.reused() {
		res = res.onlyBaseline()
	}
	return res, err
}

func readReport(member bundle.Member, share int64) (*report.Report, error) {
	body, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return report.Read(body, share)
}
