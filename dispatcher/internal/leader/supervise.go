package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// The longest that one try of a task may take. They only end a call that hangs:
// the task is then tried again.
const (
	chunkTaskTimeout = 5 * time.Minute
	// simTaskTimeout includes the wait for memory behind other large sims.
	simTaskTimeout = time.Hour
)

// taskInfo is what the leader must know about a task in order to contain it.
type taskInfo struct {
	// name stays the same when a later leader repeats the task.
	name string
	// sim is empty for a task that reads nothing of a user's, and so cannot be a sim's fault.
	sim string
	// stoppable tasks are cancelled when their sim ends. The others are brief, or clean up after it.
	stoppable bool
	timeout   time.Duration
}

func (t taskInfo) fullName() string { return t.sim + ": " + t.name }

func describe(task schedule.Task) taskInfo {
	switch task := task.(type) {
	case schedule.Dispatch:
		return taskInfo{fmt.Sprintf("dispatching chunk %d", task.Attempt.Chunk), task.Attempt.Sim, false, chunkTaskTimeout}
	case schedule.Collect:
		return taskInfo{fmt.Sprintf("reading the result of chunk %d", task.Attempt.Chunk), task.Attempt.Sim, true, chunkTaskTimeout}
	case schedule.Plan:
		return taskInfo{fmt.Sprintf("planning round %d", task.Record.Round.Number+1), task.Record.ID, true, simTaskTimeout}
	case schedule.Merge:
		return taskInfo{"merging the results", task.Record.ID, true, simTaskTimeout}
	}
	return taskInfo{timeout: chunkTaskTimeout}
}

// startTask runs a task in the background. It is called in the loop.
func (l *Leader) startTask(term context.Context, background *sync.WaitGroup, task schedule.Task) {
	info, ctx := describe(task), term
	if info.stoppable {
		ctx = l.simContexts.of(term, info.sim)
	}
	background.Go(l.suspects.inLine(ctx, info, func() { l.runTask(term, ctx, task, info) }))
}

// runTask tries a task until it succeeds, or ctx ends. An outage is waited out. A
// task that can never succeed fails its own sim, and no other.
func (l *Leader) runTask(term, ctx context.Context, task schedule.Task, info taskInfo) {
	var reason string
	err := l.cfg.Retry.Do(ctx, func() error {
		try, cancel := context.WithTimeout(ctx, info.timeout)
		defer cancel()
		err := l.suspects.run(term, try, info, panics.Guard(func() error { return l.tryTask(term, try, task) }))
		if reason = l.hopeless(info, err); reason != "" {
			return retry.Permanent(err)
		}
		return err
	}, func(err error) { l.cfg.Health.Record(ctx, health.SourceOf(err), err) })
	if err != nil && term.Err() == nil {
		// Without a reason, the task was stopped because its sim had already ended.
		l.send(func(now time.Time) { l.scheduler.Broke(task, reason, now) })
	}
}

// hopeless returns why a task's sim must fail, or "" if another try may succeed.
func (l *Leader) hopeless(info taskInfo, err error) string {
	crash, panicked := errors.AsType[*panics.Error](err)
	if panicked {
		l.cfg.Log.Error("a task panicked", "sim", info.sim, "task", info.name, "error", err, "stack", string(crash.Stack))
	}
	switch {
	case info.sim == "":
	case s3store.Lost(err):
		return "its stored data is lost: " + err.Error()
	case panicked:
		return fmt.Sprintf("%s met a bug in simfleet, and the dispatcher's log has the details: %.500s", info.name, err)
	case errors.Is(err, errEndsLeaders):
		return info.name + " " + err.Error()
	}
	return ""
}

// simContexts has a context for each sim with stoppable tasks. It belongs to the loop.
type simContexts map[string]simContext

type simContext struct {
	context.Context
	cancel context.CancelFunc
}

func (c simContexts) of(term context.Context, id string) context.Context {
	if _, known := c[id]; !known {
		ctx, cancel := context.WithCancel(term)
		c[id] = simContext{ctx, cancel}
	}
	return c[id].Context
}

// stopEnded cancels the tasks of the sims that a stored step has ended.
func (c simContexts) stopEnded(step schedule.Step) {
	stop := func(id string) {
		if ctx, known := c[id]; known {
			ctx.cancel()
		}
	}
	for _, record := range step.Save {
		if record.State.Ended() {
			stop(record.ID)
		}
	}
	for _, id := range step.Delete {
		stop(id)
		delete(c, id)
	}
}
