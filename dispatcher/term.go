package dispatcher

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/locker"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
)

// maxBatch is the most events that share one write to Consul.
const maxBatch = 256

// term is one stretch of leading. It starts from what the ledger holds, and
// any failure to write ends it, so recovery has a single path: a new term.
type term struct {
	*replica
	lock   *consulstore.Lock
	runner *task.Runner
	intake *intake.Intake
	// over is closed when the term ends.
	over   <-chan struct{}
	events chan event
	// background is everything that must stop before the lock is released.
	background sync.WaitGroup
	// ids keeps a sim's submission, retry and expiry apart.
	ids *locker.Locker
	// unreadable are the sims whose records this release cannot read.
	unreadable map[string]error

	settings atomic.Pointer[settings.Settings]
	// settingsUnread is set while Consul holds settings that are not valid.
	settingsUnread atomic.Bool
	dispatchers    atomic.Pointer[[]string]
	forecast       atomic.Pointer[forecast.Forecast]

	// The rest belongs to the loop.
	core *schedule.Scheduler
	// watched has what is shown of a live sim but is no matter for the core.
	watched map[string]*watched
}

type watched struct {
	// gone is closed when the sim has ended and left the ledger.
	gone chan struct{}
	// progress has the last word of each worker.
	progress map[sim.Attempt]api.Progress
	// started is set once the sim's wait has been counted.
	started bool
}

// event runs in the loop. done, if not nil, is closed once its effects are stored.
type event struct {
	apply func(now time.Time)
	done  chan struct{}
}

// lead runs a term, and returns why it ended.
func (r *replica) lead(ctx context.Context, lock *consulstore.Lock) error {
	ctx, end := context.WithCancelCause(ctx)
	t := &term{
		replica: r, lock: lock, runner: task.NewRunner(r.Store, r.Fleet), intake: intake.New(r.Store, r.Profiles),
		over: ctx.Done(), events: make(chan event, maxBatch), ids: locker.New(), watched: map[string]*watched{},
	}
	defer t.background.Wait()
	t.background.Go(func() { end(lock.Keep(ctx)) })
	err := t.restore(ctx)
	if err == nil {
		t.watch(ctx)
		r.setRoute(t.handler())
		err = t.loop(ctx)
	}
	r.troubles.note(ctx, consulService, err)
	end(err)
	return context.Cause(ctx)
}

func (t *term) restore(ctx context.Context) error {
	stored, _, err := t.Ledger.Settings(ctx, 0)
	if err != nil {
		return err
	}
	t.settings.Store(new(settings.Default()))
	t.adopt(stored)
	t.dispatchers.Store(&[]string{t.Advertise})
	t.forecast.Store(&forecast.Forecast{})
	t.core = schedule.New(*t.settings.Load())
	records, unreadable, err := t.lock.Load(ctx)
	if err != nil {
		return err
	}
	t.unreadable = unreadable
	for id, err := range unreadable {
		t.Log.Error("leaving a sim alone", "sim", id, "error", err)
	}
	slices.SortFunc(records, func(a, b *sim.Record) int { return a.Submitted.Compare(b.Submitted) })
	for _, record := range records {
		t.watching(record.ID).started = !record.Started.IsZero()
		t.core.Restore(record, time.Now())
	}
	return nil
}

// loop is the only goroutine that touches the core: take events, decide,
// record, and only then answer and act.
func (t *term) loop(ctx context.Context) error {
	ticker := time.NewTicker(schedule.Tick)
	defer ticker.Stop()
	for {
		var batch []event
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
		case e := <-t.events:
			for batch = append(batch, e); len(t.events) > 0 && len(batch) < maxBatch; {
				batch = append(batch, <-t.events)
			}
		}
		now := time.Now()
		for _, e := range batch {
			e.apply(now)
		}
		step := t.core.Decide(now)
		if err := t.lock.Save(ctx, step.Save, step.Delete); err != nil {
			return fmt.Errorf("record a step: %w", err)
		}
		for _, e := range batch {
			if e.done != nil {
				close(e.done)
			}
		}
		for _, record := range step.Save {
			if w := t.watching(record.ID); !w.started && !record.Started.IsZero() {
				w.started = true
				t.metrics.simStarted(record)
			}
		}
		for _, id := range step.Delete {
			close(t.watching(id).gone)
			delete(t.watched, id)
		}
		for _, next := range step.Tasks {
			t.background.Go(func() { t.perform(ctx, next) })
		}
	}
}

func (t *term) watching(id string) *watched {
	w := t.watched[id]
	if w == nil {
		w = &watched{gone: make(chan struct{}), progress: map[sim.Attempt]api.Progress{}}
		t.watched[id] = w
	}
	return w
}

// tell has the loop apply an event.
func (t *term) tell(apply func(now time.Time)) {
	select {
	case t.events <- event{apply: apply}:
	case <-t.over:
	}
}

// ask has the loop apply an event, and returns its answer once the effects are
// stored. After an error they may or may not be.
func ask[T any](ctx context.Context, t *term, apply func(now time.Time) T) (T, error) {
	var none, answer T
	e := event{apply: func(now time.Time) { answer = apply(now) }, done: make(chan struct{})}
	for queue := t.events; ; queue = nil {
		select {
		case queue <- e:
		case <-e.done:
			return answer, nil
		case <-t.over:
			return none, errNoLeader
		case <-ctx.Done():
			return none, ctx.Err()
		}
	}
}

// decide is ask for an event that may refuse.
func (t *term) decide(ctx context.Context, apply func() error) error {
	refusal, err := ask(ctx, t, func(time.Time) error { return apply() })
	return cmp.Or(err, refusal)
}

// record is ask for an event without an answer.
func (t *term) record(ctx context.Context, apply func(now time.Time)) error {
	_, err := ask(ctx, t, func(now time.Time) struct{} {
		apply(now)
		return struct{}{}
	})
	return err
}
