package leader

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
)

// maxBatch is the most events that share one write to Consul.
const maxBatch = 256

// event is a change to the scheduler. apply runs in the loop. stored, if not nil,
// is closed once the change is in Consul, and visible to the API.
type event struct {
	apply  func(now time.Time)
	stored chan struct{}
}

// loop is the only goroutine that touches the scheduler. It runs a step whenever
// events arrive, and at least once in each schedule.Tick.
func (l *Leader) loop(ctx context.Context, background *sync.WaitGroup) error {
	nextTick := time.Now().Add(schedule.Tick)
	timer := time.NewTimer(schedule.Tick)
	defer timer.Stop()
	for ctx.Err() == nil {
		var batch []event
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timer.C:
		case e := <-l.events:
			batch = append(batch, e)
		}
		for len(l.events) > 0 && len(batch) < maxBatch {
			batch = append(batch, <-l.events)
		}
		now := time.Now()
		step, err := l.step(ctx, batch, now)
		if err != nil {
			return err
		}
		for _, task := range step.Tasks {
			l.startTask(ctx, background, task)
		}
		l.simContexts.stopEnded(step)
		if !now.Before(nextTick) {
			nextTick = now.Add(schedule.Tick)
			l.publisher.publishProgress(l.Settings().Paused)
		}
		timer.Reset(time.Until(nextTick))
	}
	return ctx.Err()
}

// step applies a batch of events and records what follows from them. Nobody
// learns of a decision, and no task is returned, before Consul has stored it.
func (l *Leader) step(ctx context.Context, batch []event, now time.Time) (schedule.Step, error) {
	for _, e := range batch {
		e.apply(now)
	}
	step := l.scheduler.Decide(now)
	if err := l.cfg.Consul.Save(ctx, step.Save, step.Delete); err != nil {
		return step, fmt.Errorf("record a step: %w", err)
	}
	l.publisher.publishStep(step)
	for _, e := range batch {
		if e.stored != nil {
			close(e.stored)
		}
	}
	return step, nil
}

// send queues an event, and does not wait for it.
func (l *Leader) send(apply func(now time.Time)) {
	select {
	case l.events <- event{apply: apply}:
	case <-l.stopped:
	}
}

// call queues an event, and returns its answer once its effects are stored.
// After an error they may or may not have been.
func call[T any](ctx context.Context, l *Leader, apply func(now time.Time) T) (T, error) {
	var none, answer T
	e := event{apply: func(now time.Time) { answer = apply(now) }, stored: make(chan struct{})}
	// Once the event is queued, queue is nil, and so is never chosen again.
	for queue := l.events; ; queue = nil {
		select {
		case queue <- e:
		case <-e.stored:
			return answer, nil
		case <-l.stopped:
			return none, ErrStopped
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// sendAndWait is call for an event that has no answer.
func (l *Leader) sendAndWait(ctx context.Context, apply func(now time.Time)) error {
	_, err := call(ctx, l, func(now time.Time) struct{} {
		apply(now)
		return struct{}{}
	})
	return err
}
