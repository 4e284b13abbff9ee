package task

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/simfleet/simfleet/dispatcher/internal/bundles"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Collect fetches what an attempt's worker uploaded, judges it, and returns what
// the attempt achieved. It returns nil if there is no complete upload.
//
// A worker can overwrite its upload (its "drop") at any time. So the bytes that
// were judged are pinned: copied, with the verdict, to a key that holds their
// hash. That copy counts once the sim's journal names it.
func (r *Runner) Collect(ctx context.Context, t schedule.Collect) (*schedule.Outcome, error) {
	file, err := bundles.Dropped(ctx, r.store, t.Attempt)
	switch {
	case errors.Is(err, bundle.ErrTooLarge):
		return broken(err.Error()), nil
	case s3store.Lost(err):
		return nil, nil // A truncated result is no result, and the chunk runs again.
	case err != nil:
		return nil, err
	}
	defer file.Close()
	in, chunk, err := r.chunk(ctx, t.Order)
	if err != nil {
		return nil, err
	}
	var outcome *schedule.Outcome
	memory := needs{own: bufferBytes + int64(len(chunk.Pieces))*chunkBytesPerPiece, pieces: len(chunk.Pieces), maxShare: maxBundleBytes}
	err = memory.run(ctx, func(share int64) error {
		run, parsed, err := readUpload(file, share)
		switch {
		case errors.Is(err, errBundleMemory):
			return err
		case err != nil:
			return bundles.AsDamage(ctx, file.Key, err)
		case run.Broken != "" || run.NotLoaded():
			outcome = broken("node " + run.Node + ": " + cmp.Or(run.Broken, run.Message))
			outcome.NoEngine = true
			return nil
		}
		judged, verdict := judge(t.Order, in, chunk, run.Result, parsed)
		if err := in.Err(); err != nil {
			return err
		}
		outcome = &judged
		outcome.Iterations = countedIterations(parsed.report, chunk, verdict)
		r.explainRejection(ctx, t.Order, chunk, outcome)
		addLine(&verdict, outcome.Rejection)
		outcome.Bundle, err = r.pin(ctx, t.Attempt, file, verdict)
		return err
	})
	switch {
	case errors.Is(err, errBundleMemory):
		return broken(fmt.Sprintf("%v: with a report of %d bytes and %d bytes of messages, it needs more than %d MiB of memory",
			bundle.ErrTooLarge, file.Report().Size(), file.RunSize(), maxBundleBytes>>20)), nil
	case errors.Is(err, s3store.ErrDamaged):
		return nil, nil // As above.
	case err != nil:
		return nil, err
	}
	return outcome, nil
}

func broken(why string) *schedule.Outcome {
	return &schedule.Outcome{Ending: schedule.Broken, Message: shorten(why, maxMessage)}
}

// readUpload checks a whole upload, and reads what is needed to judge it.
func readUpload(file *bundles.File, share int64) (bundle.Run, parsedReport, error) {
	var parsed parsedReport
	if share -= file.RunMemory(); share < 0 {
		return bundle.Run{}, parsed, errBundleMemory
	}
	run, err := file.Run()
	if err != nil {
		return run, parsed, err
	}
	if file.Report().Size() > 0 {
		if parsed.report, parsed.err = readReport(file.Report(), share); errors.Is(parsed.err, errBundleMemory) {
			return run, parsed, parsed.err
		}
	}
	// This tells a report that SimC left unusable from one that could not be read.
	return run, parsed, file.Check()
}

// pin stores an upload with its verdict, and returns the hash of that.
func (r *Runner) pin(ctx context.Context, a sim.Attempt, file *bundles.File, verdict bundle.Verdict) (string, error) {
	pinned, err := s3store.NewSpool(func(w io.Writer) error { return file.Pin(w, verdict) })
	if err != nil {
		return "", err
	}
	defer pinned.Close()
	return pinned.Hash, r.store.PutSpool(ctx, s3store.Sim(a.Sim).Bundle(sim.Entry{Chunk: a.Chunk, Bundle: pinned.Hash}), pinned)
}

// Tidy deletes an attempt's drop. Its result must have been recorded first.
func (r *Runner) Tidy(ctx context.Context, a sim.Attempt) error {
	return r.store.Delete(ctx, s3store.Sim(a.Sim).Drop(a))
}
