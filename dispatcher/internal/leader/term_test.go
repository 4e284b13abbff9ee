package leader

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// term is one Leader in a world, and is its Consul, Nomad and S3 (services_test.go).
// One that has lost the lock carries on until a write to Consul fails, and its
// calls of Nomad and S3 may arrive even after that.
type term struct {
	*world
	// Leader is nil until the records have been restored.
	*Leader
	number int
	// ctx ends with the term.
	ctx     context.Context
	cancel  context.CancelFunc
	ended   bool
	deposed atomic.Bool
	// core is the Leader's scheduler, which only the loop may read. The loop copies nodesAside from it in each step.
	core       *schedule.Scheduler
	nodesAside atomic.Pointer[[]sim.SetAside]
	// unsent has the attempts that are in Consul, and whose first dispatch has yet to reach Nomad.
	unsent map[sim.Attempt]bool
}

func (w *world) elect() {
	w.terms++
	l := &term{world: w, number: w.terms, unsent: map[sim.Attempt]bool{}}
	l.ctx, l.cancel = context.WithCancel(w.t.Context())
	w.leader = l
	log, services := hclog.NewNullLogger(), services{l}
	cfg := Config{
		Consul: services, Nomad: services, S3: services, Tasks: services, Observer: services, Health: health.NewTracker(log), Log: log,
		AfterDeath:  w.terms > 1,
		Suspend:     w.suspend,
		Dispatchers: func() []string { return nil },
		// Without jitter, which the seed does not decide.
		Retry: retry.Policy{First: retry.Default.First, Longest: retry.Default.Longest},
	}
	go func() {
		restored, err := Restore(l.ctx, cfg)
		if err == nil {
			l.core = restored.scheduler
			w.post(l.name("restored"), func() { l.Leader = restored })
			err = restored.Run(l.ctx)
		}
		w.post(l.name("ended"), func() {
			if l.kill(); l == w.leader {
				w.fail("a leader has stopped by itself: %v", err)
			}
		})
	}()
}

func (l *term) name(what string) string { return strconv.Itoa(l.number) + " " + what }

// kill ends the term's process.
func (l *term) kill() {
	l.ended = true
	l.cancel()
}

// depose takes the lock from the leader, which does not notice yet.
func (w *world) depose() {
	if l := w.leader; l != nil {
		w.leader = nil
		w.deaths++
		l.deposed.Store(true)
		w.after(w.within(30*time.Second), l.kill)
		w.after(oneOf(w, time.Second, time.Second, 20*time.Second), w.elect)
	}
}

func (w *world) killLeader() {
	if l := w.leader; l != nil {
		l.kill()
		w.depose()
	}
}

// crashes is a point at which the term may end. It reports whether it has.
func (l *term) crashes(where string) bool {
	if l == l.leader && l.strikes(where, l.odds.crash) {
		l.killLeader()
	}
	return l.ended
}

// send makes a call of the leader's API from a goroutine of its own, and gives
// the answer to done, which may be nil.
func (w *world) send(call func(context.Context, *Leader) error, done func(error)) {
	if done == nil {
		done = func(error) {}
	}
	w.after(w.within(10*time.Millisecond), func() {
		l := w.leader
		if l == nil || l.Leader == nil {
			done(ErrStopped)
			return
		}
		name := l.name(fmt.Sprint("answer ", w.now.UnixNano()))
		go func() {
			err := call(l.ctx, l.Leader)
			w.post(name, func() { done(err) })
		}()
	})
}

// report sends a worker's progress, and has the worker stop if the leader says so.
func (w *world) report(k *worker, progress api.Progress) {
	var stop bool
	w.send(func(ctx context.Context, l *Leader) (err error) {
		stop, err = l.RecordProgress(ctx, k.job.Attempt, progress)
		return err
	}, func(error) {
		if stop {
			w.interrupt(k)
		}
	})
}

// window is the most chunk jobs that Nomad may hold, by what the scheduler knows.
// The loop must not be running.
func (l *term) window() int {
	state := l.scheduler.Snapshot(l.now)
	if state.Settings.Paused {
		return 0
	}
	return int(math.Ceil(float64(state.Pool.Slots*(100+state.Settings.Overcommit)) / 100))
}
