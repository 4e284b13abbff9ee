package schedule_test

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// leader drives a Scheduler as one term of the dispatcher does. One that is no
// longer the world's leader carries on until a write to Consul fails, and its
// calls of Nomad and S3 may arrive even after that.
type leader struct {
	*world
	core  *schedule.Scheduler
	inbox []event
	ended bool
	// unsent counts the dispatches that Nomad has yet to get for the first time.
	unsent int
}

// event runs in the loop. done, if not nil, runs once its effects are stored.
type event struct{ apply, done func() }

func (w *world) elect() {
	l := &leader{world: w, core: schedule.New(w.settings)}
	w.leader = l
	var records []*sim.Record
	for _, id := range slices.Sorted(maps.Keys(w.consul)) {
		records = append(records, w.stored(w.story(id)))
	}
	slices.SortStableFunc(records, func(a, b *sim.Record) int { return a.Submitted.Compare(b.Submitted) })
	for _, r := range records {
		l.core.Restore(r, w.now)
	}
	w.every(schedule.Tick, func() bool {
		l.step()
		return !l.ended
	})
	w.after(w.latency(), l.watchPool)
	l.watchJobs()
}

// depose takes the lock from the leader, which does not notice yet.
func (w *world) depose() {
	if l := w.leader; l != nil {
		w.leader = nil
		w.after(w.within(30*time.Second), func() { l.ended = true })
		w.after(oneOf(w, time.Second, time.Second, 20*time.Second), w.elect)
	}
}

func (w *world) killLeader() {
	if l := w.leader; l != nil {
		l.ended = true
		w.depose()
	}
}

// crashes is a point at which the term may end.
func (l *leader) crashes(where string) bool {
	if l == l.leader && l.strikes(where, l.odds.crash) {
		l.killLeader()
	}
	return l.ended
}

func (l *leader) tell(apply, done func()) {
	if l.inbox = append(l.inbox, event{apply, done}); len(l.inbox) == 1 {
		l.after(l.within(10*time.Millisecond), l.step)
	}
}

// step takes events, decides, records, and only then answers and acts.
func (l *leader) step() {
	if l.ended {
		return
	}
	batch := l.inbox
	l.inbox = nil
	for _, e := range batch {
		e.apply()
	}
	step := l.core.Decide(l.now)
	if !l.save(step) {
		return
	}
	for _, e := range batch {
		if e.done != nil {
			e.done()
		}
	}
	for _, task := range step.Tasks {
		if l.crashes("crash between tasks") {
			return
		}
		if d, ok := task.(schedule.Dispatch); ok {
			l.unsent++
			l.checkDispatch(d)
		}
		l.perform(task, true)
	}
}

// save writes a step record by record, and reports whether the term goes on.
func (l *leader) save(step schedule.Step) bool {
	if len(step.Save)+len(step.Delete) == 0 {
		return true
	}
	if l != l.leader {
		l.seen["fenced write"]++
		l.ended = true
		return false
	}
	for _, r := range step.Save {
		if l.crashes("crash before a record") {
			return false
		}
		data, err := json.Marshal(r)
		require.NoError(l.t, err)
		l.consul[r.ID] = data
		l.checkRecord(r, len(data))
	}
	for _, id := range step.Delete {
		if l.crashes("crash before a deletion") {
			return false
		}
		delete(l.consul, id)
	}
	return !l.crashes("crash after saving")
}

// perform runs a task until its answer gets through.
func (l *leader) perform(task schedule.Task, first bool) {
	d, isDispatch := task.(schedule.Dispatch)
	if isDispatch {
		l.nomad.arriving++
	}
	l.after(l.latency(), func() {
		if isDispatch {
			l.nomad.arriving--
			if first {
				l.unsent--
			}
		}
		if l.crashes("crash before a task's effect") && !l.strikes("effect after the term", 0.5) {
			return
		}
		answer := l.try(task)
		if isDispatch && first {
			l.story(d.Attempt.Sim).dispatches = append(l.story(d.Attempt.Sim).dispatches, dispatch{d, l.now})
		}
		switch {
		case l.crashes("crash after a task's effect"):
		case l.strikes("repeated task", l.odds.repeat):
			l.perform(task, false)
		default:
			l.after(l.latency(), func() { l.tell(answer.apply, answer.done) })
		}
	})
}

// try has a task's effect, and returns its answer.
func (l *leader) try(task schedule.Task) event {
	broke := event{apply: func() { l.core.Broke(task, lostData, l.now) }}
	switch task := task.(type) {
	case schedule.Dispatch:
		if l.story(task.Attempt.Sim).inputLost {
			return broke
		}
		id := l.dispatch(task.Order, l)
		return event{apply: func() { l.core.Dispatched(task, id, l.now) }}
	case schedule.Collect:
		outcome := l.pin(task.Attempt)
		if outcome != nil && l.story(task.Attempt.Sim).inputLost {
			return broke
		}
		return event{func() { l.core.Collected(task, outcome, l.now) }, func() {
			if outcome != nil {
				l.after(l.latency(), func() { delete(l.s3.drops, task.Attempt) })
			}
		}}
	case schedule.Purge:
		l.purge(task.JobID)
		return event{apply: func() { l.core.Purged(task) }}
	case schedule.Seal:
		l.seen["page"]++
		page := put(l.s3.pages, task.Record.Journal)
		return event{apply: func() { l.core.Sealed(task, page) }}
	case schedule.Plan:
		if l.story(task.Record.ID).inputLost {
			return broke
		}
		round, baseline := l.plan(task.Record)
		return event{apply: func() { l.core.Planned(task, round, baseline) }}
	case schedule.Merge:
		if l.story(task.Record.ID).inputLost {
			return broke
		}
		l.checkWhole(task.Record)
		return event{apply: func() { l.core.Merged(task, "result", l.now) }}
	case schedule.Archive:
		r := task.Record
		l.checkEnding(r)
		if l.s3.archive[r.ID] == nil {
			l.s3.archive[r.ID] = map[int]*sim.Record{}
		}
		l.s3.archive[r.ID][r.Life] = r
		return event{apply: func() { l.core.Archived(task) }}
	}
	panic("unknown task")
}

// pin copies an attempt's drop to where no later upload can change it.
func (w *world) pin(a sim.Attempt) *schedule.Outcome {
	drop := w.s3.drops[a]
	if drop == nil || drop.truncated {
		return nil
	}
	outcome := drop.Outcome
	outcome.Bundle = put(w.s3.bundles, drop)
	return &outcome
}

// watchJobs lists Nomad's jobs again and again. A listing is true at some
// moment after it began, and may arrive much later.
func (l *leader) watchJobs() {
	began := l.now
	l.after(l.within(l.nomad.pause()), func() {
		jobs := l.list()
		l.after(l.latency(), func() {
			if l.ended {
				return
			}
			if len(jobs) == 0 || l == l.leader {
				l.after(l.latency(), func() {
					l.tell(func() { l.core.Listed(jobs, began, l.now) }, nil)
					l.watchJobs()
				})
			}
		})
	})
}

func (l *leader) watchPool() {
	l.tell(func() { l.core.SetPool(sim.Pool{Slots: len(l.nomad.nodes), Cores: 4}) }, nil)
}
