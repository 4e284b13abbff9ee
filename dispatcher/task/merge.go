package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/dispatcher/internal/reuse"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/merger"
)

const (
	// SummaryFile stands beside the result files, and holds a ranking.Summary.
	SummaryFile = "summary.json"
	summaryRows = 50

	// mergeBytesPerSet covers what the merger keeps of a set, and before that its tally in the last plan.
	mergeBytesPerSet = 88
	// maxMergedLog is how much of the baseline's log goes into output.txt.
	maxMergedLog = 8 << 20
	// logCopies is how many copies of that log are in memory while output.txt is written.
	logCopies = 3
)

const briefNotice = "SimC could not write its full report, as happens when a figure in it is NaN. " +
	"The sim went on with report_details=0, so abilities, buffs and resources may be missing."

// Merge writes a sim's result files, and returns the name of their directory. It also leaves the sim's samples for reuse.
func (r *Runner) Merge(ctx context.Context, record *sim.Record) (string, error) {
	in, err := r.input(ctx, record.ID, record.Input, record.Round)
	if err != nil {
		return "", err
	}
	entries, err := r.entriesByChunk(ctx, record, 0)
	if err != nil {
		return "", err
	}
	taken, err := reuse.Load(ctx, r.store, record)
	if err != nil {
		return "", err
	}
	var dir string
	memory := needs{own: fetchBytes + int64(in.Len())*mergeBytesPerSet, pieces: min(in.Len(), usualPieces), maxShare: anyBundleBytes}
	err = memory.run(ctx, func(share int64) error {
		m := &merge{runner: r, record: record, share: share, taken: taken}
		defer m.closeFiles()
		merged, err := m.read(ctx, in, slices.Concat(taken.Baselines, entries))
		if err != nil {
			return err
		}
		var writes errgroup.Group
		writes.Go(panics.Guard(func() error { return m.leaveSamples(ctx, in, merged) }))
		writes.Go(panics.Guard(func() (err error) {
			dir, err = m.store(ctx, in, merged)
			return err
		}))
		return writes.Wait()
	})
	return dir, cmp.Or(in.Err(), err) // After a disk error, names and options may be missing.
}

// merge is one try at a sim's result files.
type merge struct {
	runner *Runner
	record *sim.Record
	// share is the memory that one bundle may take.
	share int64
	// files are the temporary files that the result is read from.
	files []io.Closer
	// baselines has the reports of the baseline's pieces, one after another. It is nil until the first.
	baselines   *os.File
	engineFiles engineFiles
	// results is set by read.
	results *merger.Merger
	// taken is what the sim reuses, and own what it leaves for others.
	taken reuse.Taken
	own   reuse.Own
}

func (m *merge) closeFiles() {
	for _, file := range m.files {
		_ = file.Close() // Nothing in it is needed any more.
	}
}

// blameData marks an error of the merger as damage, unless it came from the disk or from ctx.
func (m *merge) blameData(ctx context.Context, err error) error {
	return bundles.AsDamage(ctx, s3store.Sim(m.record.ID).Prefix(), err)
}

// read feeds every result in the journal to the merger.
func (m *merge) read(ctx context.Context, in *input.Input, entries []sim.Entry) (*merger.Result, error) {
	about, err := m.describe(ctx, in)
	if err != nil {
		return nil, err
	}
	if about.Reused, err = m.openReused(ctx); err != nil {
		return nil, err
	}
	results := merger.New(about)
	m.results = results
	err = m.runner.eachResult(ctx, m.record.ID, entries, m.share, func(res result) error { return m.add(ctx, results, res) })
	if err != nil {
		return nil, err
	}
	results.Note(nil, m.engineFiles.notices(in))
	merged, err := results.Finish()
	return merged, m.blameData(ctx, err)
}

// describe returns what the merger must know of the sim, with a spill that fails once ctx is cancelled.
func (m *merge) describe(ctx context.Context, in *input.Input) (merger.Sim, error) {
	record := m.record
	notices, err := m.runner.store.Notices(ctx, record)
	if err != nil {
		return merger.Sim{}, err
	}
	plan, err := m.runner.loadPlan(ctx, record.ID, record.Round, in.Len())
	if err != nil {
		return merger.Sim{}, err
	}
	spill, err := newScratchFile()
	if err != nil {
		return merger.Sim{}, err
	}
	m.files = append(m.files, spill)
	about := strategy.For(strategy.SpecOf(record, in)).Report(plan)
	about.ID, about.Warnings, about.Elapsed = record.ID, notices, time.Since(record.Submitted)
	if about.Base = in.BaseLines(); about.ByActors {
		about.Base = in.LinesAboveActors()
	}
	if record.Brief.Baseline || record.Brief.Pieces && about.ByActors {
		about.Warnings = append(about.Warnings, briefNotice)
	}
	about.Spill = struct {
		io.Writer
		io.ReaderAt
	}{cancellableWriter{ctx, spill}, bundles.Cancellable(ctx, io.NewSectionReader(spill, 0, math.MaxInt64))}
	return about, nil
}

func (m *merge) add(ctx context.Context, results *merger.Merger, res result) error {
	for _, f := range res.failures() {
		if err := results.Fail(f.Set, f.Error); err != nil {
			return m.blameData(ctx, err)
		}
	}
	if res.report == nil {
		return nil
	}
	results.Note(nil, res.warnings)
	m.noteOwn(res)
	chunk, actors := res.forMerger(m.record.Input.Actors > 0), 1
	if m.record.Input.Actors > 0 {
		actors = len(chunk.Sets)
		res.dropLeftOutLogs()
	}
	if chunk.Baseline {
		m.engineFiles.consider(res, actors)
		if logCopies*min(res.file.Log().Size(), maxMergedLog) > m.share {
			return errBundleMemory
		}
		// An actor is loaded to pool a second piece.
		if m.baselines != nil && report.PoolMemory(res.file.Report().Size()) > m.share {
			return errBundleMemory
		}
		if err := m.keepBaseline(ctx, res.file, &chunk); err != nil {
			return m.blameData(ctx, err)
		}
	}
	return m.blameData(ctx, results.Add(chunk))
}

// forMerger returns a result as a chunk of the merger's. Each chunk of actors has a part of sim.players, unless it is of a scenario after the first.
func (res result) forMerger(ofActors bool) merger.Chunk {
	v := res.verdict
	return merger.Chunk{
		Number: res.Chunk, Round: res.Round, Report: res.report, Baseline: v.Baseline || ofActors && len(v.Scenarios) == 0,
		Sets: v.Sets, Unchanged: v.Unchanged, Scenarios: v.Scenarios,
	}
}

// keepBaseline gives the chunk its log and the text of its report, which the result files are built around.
func (m *merge) keepBaseline(ctx context.Context, file *bundles.File, chunk *merger.Chunk) error {
	if m.baselines == nil {
		scratch, err := newScratchFile()
		if err != nil {
			return err
		}
		m.baselines, m.files = scratch, append(m.files, scratch)
	}
	start, err := m.baselines.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if err := file.Report().CopyTo(m.baselines); err != nil {
		return err
	}
	chunk.Report.Source = bundles.Cancellable(ctx, io.NewSectionReader(m.baselines, start, file.Report().Size()))
	chunk.Log, err = shortenedLog(file.Log())
	return err
}

// shortenedLog returns a log without its middle, if it is longer than maxMergedLog.
func shortenedLog(log bundle.Member) (string, error) {
	if log.Size() <= maxMergedLog {
		whole, err := log.Bytes()
		return string(whole), err
	}
	head, tail, err := log.Ends(maxMergedLog/2, maxMergedLog/2)
	return fmt.Sprintf("%s\n[%d bytes are left out here. The chunk's own log has them.]\n%s", head, log.Size()-maxMergedLog, tail), err
}

// store writes the result files to a directory that is named by the hash of data.json.
func (m *merge) store(ctx context.Context, in *input.Input, merged *merger.Result) (string, error) {
	data, err := s3store.NewSpool(merged.WriteJSON)
	if err != nil {
		return "", m.blameData(ctx, err)
	}
	defer data.Close()
	summary, err := merged.Ranking(summaryRows)
	if err != nil {
		return "", err
	}
	files := resultFiles(merged, in)
	if err := m.addEngineFiles(ctx, files); err != nil {
		return "", err
	}
	summary.Files = api.ResultFiles()
	for _, name := range api.OptionalFiles() {
		if files[name] != nil {
			summary.Files = append(summary.Files, name)
		}
	}
	page, err := m.page(ctx, in, summary.Files)
	if err != nil {
		return "", err
	}
	files[api.IndexHTML] = func(w io.Writer) error { return merged.WritePage(w, page) }
	store, keys, dir := m.runner.store, s3store.Sim(m.record.ID), data.Hash
	group, ctx := errgroup.WithContext(ctx)
	group.Go(panics.Guard(func() error { return store.PutSpool(ctx, keys.Result(dir, api.DataJSON), data) }))
	group.Go(panics.Guard(func() error { return s3store.Save(ctx, store, keys.Result(dir, SummaryFile), summary) }))
	for name, write := range files {
		group.Go(panics.Guard(func() error { return store.Write(ctx, keys.Result(dir, name), write) }))
	}
	return dir, group.Wait()
}

// page returns what index.html needs beyond the results. The names of items are only in the comments of the submitted text.
func (m *merge) page(ctx context.Context, in *input.Input, files []string) (merger.Page, error) {
	page := merger.Page{
		Submitted: m.record.Submitted, Input: in,
		Files: slices.DeleteFunc(slices.Clone(files), func(name string) bool { return name == api.IndexHTML }),
	}
	text, _, err := m.runner.store.Read(ctx, s3store.Sim(m.record.ID).Text(m.record.Input.Hash))
	if errors.Is(err, s3store.ErrMissing) {
		return page, nil // The results are worth having without the names.
	} else if err != nil {
		return page, err
	}
	defer text.Close()
	page.Captions, err = input.Captions(text)
	return page, err
}

// resultFiles returns what writes each result file that the sim has, apart from data.json, index.html and input.txt.
func resultFiles(merged *merger.Result, in *input.Input) map[string]func(io.Writer) error {
	files := map[string]func(io.Writer) error{api.DataCSV: merged.WriteCSV, api.OutputTXT: merged.WriteText}
	if merged.HasRanking() {
		files[api.RankingCSV] = merged.WriteRankingCSV
	}
	if merged.IsSearch() {
		files[api.BestSimc] = func(w io.Writer) error { return merged.WriteBest(w, in) }
	}
	if merged.HasWeights() {
		files[api.WeightsCSV] = merged.WriteWeightsCSV
	}
	if merged.HasPlots() {
		files[api.PlotCSV] = merged.WritePlotCSV
	}
	return files
}
