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
	// saveTime is how long a worker gets to save its finished sets: the chunk job's kill_timeout.
	saveTime = 25 * time.Second
	// minLeaveTime is the least time that the steps get, even if the deadline seems to have passed. The machine is
	// evidently still running, so a clock may be wrong.
	minLeaveTime = 20 * time.Second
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
	w.Log.Warn("the cloud will take this machine", "deadline", formatTime(deadline))
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(deadline), minLeaveTime))
	defer cancel()

	var steps sync.WaitGroup
	defer steps.Wait()
	start := func(step string, try func(context.Context) error) {
		steps.Go(func() { w.retry(ctx, step, try) })
	}
	start("drain the node", func(ctx context.Context) error { return w.drain(ctx, deadline) })
	start("mark the node", func(ctx context.Context) error { return w.setMeta(ctx, nomadclient.MetaNotice, formatTime(deadline)) })
	if w.ec2 != nil {
		start("detach the instance", w.ec2.detach)
	}
	if w.Hook != "" {
		steps.Go(func() { w.logOutcome("run the hook", w.hookOnce(ctx, deadline), nil) })
	}
	// Flush now, in case the machine is taken early, and again at the end, for
	// what the worker logged while it saved.
	steps.Go(func() {
		w.logOutcome("flush the logs", w.flush(ctx, deadline), nil)
		if retry.Sleep(ctx, time.Until(deadline)-flushTime) {
			w.logOutcome("flush the last logs", w.flush(ctx, deadline), nil)
		}
	})
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// firstDeadline returns the earliest deadline seen so far, which it keeps in a file. Some deadlines are
// counted from when the notice was read, so a restart of the watcher would otherwise postpone them.
func (w *watcher) firstDeadline(deadline time.Time) time.Time {
	path := filepath.Join(w.StateDir, deadlineFile)
	text, _ := os.ReadFile(path) // Absent the first time.
	if first, err := time.Parse(time.RFC3339, string(text)); err == nil && first.Before(deadline) {
		return first
	}
	if err := os.WriteFile(path, []byte(formatTime(deadline)), 0o644); err != nil {
		w.Log.Warn("cannot write the deadline down", "error", err)
	}
	return deadline
}

// hookOnce runs the operator's hook, unless it already ran to its end before a restart of the watcher.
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

// syncFile flushes one log file to disk. It skips the named pipes among Nomad's logs, which would block on
// opening, and files that have vanished because their chunk was purged.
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
