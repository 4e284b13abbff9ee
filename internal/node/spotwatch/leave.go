package spotwatch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// flushTime is kept free at the very end, for the last flush.
	flushTime = 5 * time.Second
	// saveTime is the chunk job's kill_timeout.
	saveTime = 25 * time.Second
	// leastEffort is how long the steps go on although the deadline has passed:
	// the machine is still there, so a clock may be wrong.
	leastEffort = 20 * time.Second
)

// The files in Config.StateDir.
const (
	deadlineFile = "deadline"
	hookFile     = "hook-ended"
)

// leave acts on a notice. The steps run side by side, so that none waits for or
// fails with another, and each is harmless when a restart repeats it.
func (w *watcher) leave(ctx context.Context, deadline time.Time) {
	deadline = w.firstDeadline(deadline)
	w.Log.Warn("the cloud will take this machine", "deadline", stamp(deadline))
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(deadline), leastEffort))
	defer cancel()

	var steps sync.WaitGroup
	defer steps.Wait()
	start := func(step string, try func(context.Context) error) {
		steps.Go(func() { w.retry(ctx, step, try) })
	}
	start("drain the node", func(ctx context.Context) error { return w.drain(ctx, deadline) })
	start("mark the node", func(ctx context.Context) error { return w.setMeta(ctx, nomadclient.MetaNotice, stamp(deadline)) })
	if w.ec2 != nil {
		start("detach the instance", w.ec2.detach)
	}
	if w.Hook != "" {
		steps.Go(func() { w.report("run the hook", w.hookOnce(ctx, deadline), nil) })
	}
	// The first flush is for a machine that goes early, and the second for what
	// the worker wrote as it saved.
	steps.Go(func() {
		w.report("flush the logs", w.flush(ctx, deadline), nil)
		if retry.Sleep(ctx, time.Until(deadline)-flushTime) {
			w.report("flush the last logs", w.flush(ctx, deadline), nil)
		}
	})
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// firstDeadline keeps a restart from moving a deadline that was counted from
// the moment at which the notice was seen.
func (w *watcher) firstDeadline(deadline time.Time) time.Time {
	path := filepath.Join(w.StateDir, deadlineFile)
	text, _ := os.ReadFile(path) // Absent the first time.
	if first, err := time.Parse(time.RFC3339, string(text)); err == nil && first.Before(deadline) {
		return first
	}
	if err := os.WriteFile(path, []byte(stamp(deadline)), 0o644); err != nil {
		w.Log.Warn("cannot write the deadline down", "error", err)
	}
	return deadline
}

// hookOnce runs the hook again only if the watcher was stopped in the middle of it.
func (w *watcher) hookOnce(ctx context.Context, deadline time.Time) error {
	ended := filepath.Join(w.StateDir, hookFile)
	if _, err := os.Stat(ended); err == nil {
		return nil
	}
	err := w.runHook(ctx, w.Hook, deadline)
	if errors.Is(err, context.Canceled) {
		return err
	}
	return errors.Join(err, os.WriteFile(ended, nil, 0o644))
}

// flush gets the logs onto the disk, and has the operator's program send them on.
func (w *watcher) flush(ctx context.Context, deadline time.Time) error {
	paths, err := filepath.Glob(w.Logs)
	if err != nil {
		err = fmt.Errorf("--logs %q: %w", w.Logs, err)
	}
	for _, path := range paths {
		err = errors.Join(err, syncFile(path))
	}
	if w.FlushHook != "" {
		err = errors.Join(err, w.runHook(ctx, w.FlushHook, deadline))
	}
	return err
}

// syncFile passes over the pipes that lie among Nomad's logs, which would block
// it, and over the logs of a chunk that has just been purged.
func syncFile(path string) error {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return file.Sync()
}
