package task

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/support/packed"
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
// and keeps 40 bytes for each set, on disk unless the sets are few. It is safe for concurrent use.
type Board struct {
	runner *Runner
	// lock is a mutex that a caller can give up waiting for.
	lock *semaphore.Weighted

	// listed counts the journal's entries that have been read or are in unread.
	listed int
	unread []sim.Entry
	// hasReused says that the samples of earlier sims have been taken in.
	hasReused bool
	// sets has a packed setResult for each set.
	sets *table
	// scenarios is nil in a sim without any.
	scenarios *boardScenarios
	// actors names the rows of sets if those are actors, and is otherwise nil.
	actors []string
	// baseline pools the pieces of the baseline, of which baselineChunk is the last.
	baseline      stats.Runs
	baselineChunk int
	// compared measures the offset, which is in every error.
	compared stats.Comparer
	// leaders is the answer for the entries that have been read.
	leaders api.Leaders
}

// setResult pools all runs of a set, over its parts and rounds.
type setResult struct {
	stats.Runs
	failed bool
}

const setResultSize = 5 * 8

func (s setResult) pack() []byte {
	failed := 0
	if s.failed {
		failed = 1
	}
	return packed.AppendFloats(packed.AppendInts(make([]byte, 0, setResultSize), failed, s.N), s.Mean, s.M2, s.Effective)
}

func unpackSetResult(row packed.Reader) setResult {
	return setResult{failed: row.Int() != 0, Runs: stats.Runs{Sample: stats.Sample{N: row.Int(), Mean: row.Float(), M2: row.Float()}, Effective: row.Float()}}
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
	in, err := b.runner.input(ctx, record.ID, record.Input, record.Round)
	if err != nil {
		return api.Leaders{}, err
	}
	if b.sets == nil {
		b.scenarios = newBoardScenarios(in)
		sets, err := newTable(strategy.MaxSets(in)*b.rowsPerSet(), setResultSize)
		if err != nil {
			return api.Leaders{}, err
		}
		b.sets = sets
		b.leaders = api.Leaders{Metric: in.Metric(), LowerIsBetter: report.LowerIsBetter(in.Metric()), Top: []api.Leader{}}
		if record.Input.Actors > 0 {
			if err := b.rankActors(in.ActorNames()); err != nil {
				return api.Leaders{}, err
			}
		}
	}
	if err := b.addReused(ctx, record, in); err != nil {
		return api.Leaders{}, err
	}
	fresh, err := b.runner.store.NewestEntries(ctx, record, record.Tally.Chunks-b.listed)
	if err != nil {
		return api.Leaders{}, err
	}
	b.listed, b.unread = b.listed+len(fresh), append(b.unread, fresh...)
	if len(b.unread) == 0 {
		return b.leaders, nil
	}
	memory := needs{own: fetchBytes, pieces: min(in.Len(), usualPieces), maxShare: anyBundleBytes}
	err = memory.run(ctx, func(share int64) (err error) {
		for began := time.Now(); err == nil && len(b.unread) > 0 && time.Since(began) < maxReadTime; {
			batch := b.unread[:min(len(b.unread), readers)]
			err = b.runner.eachResult(ctx, record.ID, batch, share, func(res result) error { return b.add(res, in) })
		}
		return err
	})
	err = errors.Join(err, b.rank(in), in.Err())
	return b.leaders, err
}

// add takes in the oldest unread entry.
func (b *Board) add(res result, in *input.Input) error {
	// The entry counts as read even if the disk fails halfway, so that no run is pooled twice.
	b.unread = b.unread[1:]
	if !res.reused() {
		b.leaders.Chunks++
	}
	for _, f := range res.failures() {
		if err := b.update(f.Set*b.rowsPerSet(), func(s *setResult) { s.failed = true }); err != nil {
			return err
		}
	}
	if res.report == nil {
		return nil
	}
	for _, run := range res.runs(in) {
		if set, counts := res.verdict.Sets[run.Name]; counts {
			row := set*b.rowsPerSet() + res.verdict.Scenarios[run.Name]
			if err := b.addRun(stats.Group{Set: row, Round: res.Round}, stats.RunOf(run.Iterations, run.Sample), in); err != nil {
				return err
			}
		}
	}
	b.addUnchanged(res, in)
	if res.verdict.Baseline && in.Len() == 0 && res.report.ActorCount() > 1 {
		return b.addPlayers(res, in)
	}
	if res.verdict.Baseline {
		b.addBaseline(res, in)
	}
	return nil
}

func (b *Board) addRun(of stats.Group, run stats.Runs, in *input.Input) error {
	if in.Deterministic() {
		return b.update(of.Set, func(s *setResult) { s.Sample = stats.KeepLongest.Add(s.Sample, run.Sample) })
	}
	b.compared.Add(of, run)
	return b.update(of.Set, func(s *setResult) { s.Runs = s.Add(run) })
}

// addBaseline pools a piece of the baseline. As in the merge, a deterministic sim has only its last.
func (b *Board) addBaseline(res result, in *input.Input) {
	res.report.Player = cmp.Or(in.ReportedPlayer(), res.report.Player)
	sample, known := res.report.Baseline(in.Metric())
	run := stats.RunOn(res.report.Threads, sample)
	switch {
	case !known:
		return
	case !in.Deterministic():
		b.baseline = b.baseline.Add(run)
		b.compared.Add(stats.BaselineGroup, run)
	case res.Chunk > b.baselineChunk:
		b.baseline = run
	}
	b.baselineChunk = max(b.baselineChunk, res.Chunk)
	b.leaders.Baseline = &api.Leader{Name: res.report.Actor()} // rank fills in the figures
}

func (b *Board) update(set int, change func(*setResult)) error {
	row, err := b.sets.read(set)
	if err != nil {
		return err
	}
	s := unpackSetResult(row)
	change(&s)
	return b.sets.write(set, s.pack())
}

// rank goes by the mean alone, as a race does in choosing its front-runners. Ties
// keep the order of the input.
func (b *Board) rank(in *input.Input) error {
	type contender struct {
		set int
		stats.Runs
	}
	beats := func(one, other stats.Sample) bool {
		if b.leaders.LowerIsBetter {
			one, other = other, one
		}
		return one.Mean > other.Mean
	}
	offset := b.compared.Scatter.Offset()
	if baseline := b.leaders.Baseline; baseline != nil {
		b.leaders.Baseline = new(boardRow(baseline.Name, b.baseline, offset))
	}
	var best []contender
	ranked := 0
	consider := func(set int, s setResult) {
		if s.N == 0 || s.failed {
			return
		}
		ranked++
		place := len(best)
		for place > 0 && beats(s.Sample, best[place-1].Sample) {
			place--
		}
		if place < boardRows {
			best = slices.Insert(best[:min(len(best), boardRows-1)], place, contender{set, s.Runs})
		}
	}
	var blendedBaseline stats.Runs
	var err error
	if b.scenarios != nil {
		blendedBaseline, err = b.scanBlended(in, consider)
	} else {
		err = b.sets.scan(func(set int, row []byte) { consider(set, unpackSetResult(row)) })
	}
	if err != nil {
		return err
	}
	b.leaders.Sets, b.leaders.Top = ranked, make([]api.Leader, len(best)) // earlier answers keep theirs
	for place, c := range best {
		b.leaders.Top[place] = boardRow(b.name(in, c.set), c.Runs, offset)
	}
	switch {
	case blendedBaseline.N > 0:
		b.leaders.Baseline = new(boardRow(b.baselineName(in), blendedBaseline, offset))
	case b.actors != nil && b.scenarios == nil:
		return b.showReference(in, offset)
	}
	return nil
}

func boardRow(name string, s stats.Runs, offset float64) api.Leader {
	return api.Leader{Name: shorten(name, maxBoardName), Mean: s.Mean, Error: s.StudentErrorWith(offset)}
}
