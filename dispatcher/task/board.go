package task

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	boardRows = 10
	// maxBoardName keeps an answer small, whatever the sets are called.
	maxBoardName = 300
	// maxReadTime is how long one call goes on reading a journal that is far ahead.
	maxReadTime = time.Second
)

// Board is the ranking so far of a running sim, for the web page. A sim that is
// retried needs a new one. It reads each result once,
// and keeps 32 bytes for each set. It is safe for concurrent use.
type Board struct {
	runner *Runner
	// lock is a mutex that a caller can give up waiting for.
	lock *semaphore.Weighted

	// listed counts the journal's entries that have been read or are in unread.
	listed int
	unread []sim.Entry
	sets   []setResult
	// leaders is the answer for the entries that have been read.
	leaders api.Leaders
}

// setResult pools all runs of a set, over its parts and rounds.
type setResult struct {
	stats.Sample
	failed bool
}

// NewBoard returns a Board that has read nothing.
func (r *Runner) NewBoard() *Board { return &Board{runner: r, lock: semaphore.NewWeighted(1)} }

// Leaders ranks what the record's journal holds, or as much as it can read in
// maxReadTime. The next call goes on from there, also after an error.
func (b *Board) Leaders(ctx context.Context, record *sim.Record) (api.Leaders, error) {
	if err := b.lock.Acquire(ctx, 1); err != nil {
		return api.Leaders{}, err
	}
	defer b.lock.Release(1)
	in, err := b.runner.input(ctx, record.ID, record.Input)
	if err != nil {
		return api.Leaders{}, err
	}
	if b.sets == nil {
		b.sets = make([]setResult, in.Len())
		b.leaders = api.Leaders{Metric: in.Metric(), LowerIsBetter: report.LowerIsBetter(in.Metric()), Top: []api.Leader{}}
	}
	fresh, err := b.runner.store.NewestEntries(ctx, record, record.Tally.Chunks-b.listed)
	if err != nil {
		return api.Leaders{}, err
	}
	b.listed, b.unread = b.listed+len(fresh), append(b.unread, fresh...)
	if len(b.unread) == 0 {
		return b.leaders, nil
	}
	for began := time.Now(); err == nil && len(b.unread) > 0 && time.Since(began) < maxReadTime; {
		err = b.readSome(ctx, record.ID, in)
	}
	b.rank(in)
	return b.leaders, cmp.Or(err, in.Err())
}

// readSome takes in the oldest unread entries: all of a batch, or none.
func (b *Board) readSome(ctx context.Context, id string, in *input.Input) error {
	batch := b.unread[:min(len(b.unread), readers)]
	var results []result
	err := b.runner.eachResult(ctx, &sim.Record{ID: id, Journal: sim.Journal{Entries: batch}}, 1, func(res result) error {
		results = append(results, res)
		return nil
	})
	if err != nil {
		return err
	}
	// As in the merge, the last chunk's baseline is the one that counts.
	slices.SortFunc(results, func(x, y result) int { return cmp.Compare(x.Chunk, y.Chunk) })
	for _, res := range results {
		b.add(res, in)
	}
	b.unread = b.unread[len(batch):]
	b.leaders.Chunks += len(batch)
	return nil
}

func (b *Board) add(res result, in *input.Input) {
	for _, f := range res.failures() {
		b.sets[f.Set].failed = true
	}
	if res.report == nil {
		return
	}
	for _, run := range res.report.Sets {
		if set, counts := res.Verdict.Sets[run.Name]; counts {
			b.sets[set].Sample = stats.PoolingFor(in.Deterministic()).Add(b.sets[set].Sample, run.Sample)
		}
	}
	if res.Verdict.Baseline {
		res.report.Player = cmp.Or(in.ReportedPlayer(), res.report.Player)
		if sample, known := res.report.Baseline(in.Metric()); known {
			b.leaders.Baseline = new(boardRow(res.report.Actor(), sample))
		}
	}
}

// rank goes by the mean alone, as a race does in choosing its front-runners. Ties
// keep the order of the input.
func (b *Board) rank(in *input.Input) {
	beats := func(set, other int) bool {
		if b.leaders.LowerIsBetter {
			set, other = other, set
		}
		return b.sets[set].Mean > b.sets[other].Mean
	}
	var best []int
	b.leaders.Sets = 0
	for set, s := range b.sets {
		if s.N == 0 || s.failed {
			continue
		}
		b.leaders.Sets++
		place := len(best)
		for place > 0 && beats(set, best[place-1]) {
			place--
		}
		if place < boardRows {
			best = slices.Insert(best[:min(len(best), boardRows-1)], place, set)
		}
	}
	b.leaders.Top = make([]api.Leader, len(best)) // earlier answers keep theirs
	for place, set := range best {
		b.leaders.Top[place] = boardRow(in.Name(set), b.sets[set].Sample)
	}
}

func boardRow(name string, s stats.Sample) api.Leader {
	return api.Leader{Name: shorten(name, maxBoardName), Mean: s.Mean, Error: s.Error()}
}
