package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// pageEntries is how many journal entries a record holds before they move to S3.
	pageEntries = 64
	// maxFollowers bounds the Nomad jobs remembered for one sim.
	maxFollowers = 8
)

// Admit takes a new sim, or one that is being retried. Its ID must not be live.
func (s *Scheduler) Admit(r *sim.Record) {
	s.counters.Admitted++
	s.changed(s.add(r))
}

// Restore takes a record from the ledger. What became of its attempts is
// found out from the first listing of Nomad's jobs.
func (s *Scheduler) Restore(r *sim.Record, now time.Time) {
	l := s.add(r)
	for _, c := range r.Chunks {
		for _, number := range c.Live {
			s.track(l, c, number, now).restored = true
		}
	}
	s.touch(l)
}

func (s *Scheduler) add(r *sim.Record) *live {
	l := &live{Record: r}
	s.sims[r.ID] = l
	s.queue.join(l)
	switch {
	case r.State.Ended():
	case len(r.Chunks) > 0:
		s.letRun(l)
	default:
		l.user.waiting = append(l.user.waiting, l)
		s.admitWaiting(l.user)
	}
	return l
}

func (s *Scheduler) letRun(l *live) {
	l.admitted = true
	l.user.running++
	s.queue.active++
	s.touch(l)
}

// admitWaiting lets the user's sims run as far as the limit allows. It waits for
// the first listing, by when all sims that were running have been restored.
func (s *Scheduler) admitWaiting(u *user) {
	if !s.synced {
		return
	}
	for limit := u.tier.MaxRunningPerUser; len(u.waiting) > 0 && (limit == 0 || u.running < limit); {
		s.letRun(u.waiting[0])
		u.waiting = u.waiting[1:]
	}
}

func (s *Scheduler) admitAll() {
	for _, u := range s.queue.users() {
		s.admitWaiting(u)
	}
}

// Follow notes a Nomad job whose stop cancels the sim.
func (s *Scheduler) Follow(id, jobID string) {
	if l := s.sims[id]; l != nil && !l.State.Ended() && !slices.Contains(l.Followers, jobID) {
		l.Followers = append(l.Followers[max(len(l.Followers)+1-maxFollowers, 0):], jobID)
		s.changed(l)
	}
}

// FollowersStopped cancels the sims of the given Nomad jobs.
func (s *Scheduler) FollowersStopped(jobIDs []string, now time.Time) {
	if len(jobIDs) == 0 {
		return
	}
	slices.Sort(jobIDs)
	for _, l := range s.sims {
		for _, id := range l.Followers {
			if _, stopped := slices.BinarySearch(jobIDs, id); stopped {
				s.end(l, sim.Cancelled, "its Nomad job was stopped", now)
			}
		}
	}
}

// Cancel ends a live sim and keeps what it has finished.
func (s *Scheduler) Cancel(id string, now time.Time) {
	if l := s.sims[id]; l != nil {
		s.end(l, sim.Cancelled, "cancelled on request", now)
	}
}

// Broke fails a sim because a task can never succeed. It answers the task.
func (s *Scheduler) Broke(t Task, reason string, now time.Time) {
	var l *live
	switch t := t.(type) {
	case Dispatch:
		delete(s.abandoned, t.Attempt)
		if f := s.flights[t.Attempt]; f != nil {
			f.dispatching, l = false, f.sim
		}
	case Collect:
		if f := s.flights[t.Attempt]; f != nil {
			l = f.sim
		}
	case Plan:
		l = s.answered(t.Record.ID)
	case Merge:
		l = s.answered(t.Record.ID)
	}
	if l != nil {
		s.end(l, sim.Failed, reason, now)
	}
}

// end stops a sim for good. Its unfinished work goes back to Todo for a retry.
func (s *Scheduler) end(l *live, state sim.State, reason string, now time.Time) {
	if l.State.Ended() {
		return
	}
	for len(l.Chunks) > 0 {
		c := l.Chunks[len(l.Chunks)-1]
		s.close(l, c)
		l.requeue(c.Work)
	}
	l.State, l.Reason, l.Ended = state, reason, now
	s.changed(l)
	if u := l.user; l.admitted {
		l.admitted = false
		u.running--
		s.queue.active--
		s.admitWaiting(u)
	} else {
		u.waiting = slices.DeleteFunc(u.waiting, func(w *live) bool { return w == l })
	}
}

// advance moves a sim on to its next stage where its state allows.
func (s *Scheduler) advance(l *live, now time.Time) {
	sets, baseline := l.outstanding()
	if l.hopeless() && len(l.flights) == 0 || !sets && !l.Tally.Proven && l.Tally.Bad > 0 {
		s.end(l, sim.Failed, fmt.Sprintf("every set that was tried is bad (%d of %d); the last one: %s",
			l.Tally.Bad, l.Input.Sets, l.Tally.Complaint), now)
	}
	s.queue.setReady(l, l.wantsSlot(now))
	var next Task
	switch {
	case l.busy:
	case l.State.Ended():
		next = Archive{l.Clone()}
	case len(l.Journal.Entries) >= pageEntries:
		next = Seal{l.Clone()}
	case sets:
	case !l.Round.Last && (!baseline || l.Round.Pieces() > 0):
		// A long baseline runs beside the rounds, unless it is the round.
		next = Plan{l.Clone()}
	case l.Round.Last && !baseline:
		l.State = sim.Merging
		next = Merge{l.Clone()}
	}
	if next != nil {
		l.busy = true
		s.tasks = append(s.tasks, next)
	}
}

// outstanding reports whether any sets, and the baseline, are still to finish.
func (l *live) outstanding() (sets, baseline bool) {
	note := func(w sim.Work) {
		sets = sets || w.Span.Len() > 0
		baseline = baseline || w.Baseline != nil
	}
	for _, w := range l.Todo {
		note(w)
	}
	for _, c := range l.Chunks {
		note(c.Work)
	}
	return sets, baseline
}

// answered ends the sim's task and returns the sim.
func (s *Scheduler) answered(id string) *live {
	l := s.sims[id]
	l.busy = false
	s.touch(l)
	return l
}

// Sealed answers a Seal with the hash of the new page.
func (s *Scheduler) Sealed(t Seal, page string) {
	l := s.answered(t.Record.ID)
	l.Journal = sim.Journal{Page: page, Entries: l.Journal.Entries[len(t.Record.Journal.Entries):]}
	s.changed(l)
}

// Planned answers a Plan with the next round, and a baseline to run with it if
// one is needed. A last round may be empty.
func (s *Scheduler) Planned(t Plan, next sim.Round, baseline *sim.Baseline) {
	l := s.answered(t.Record.ID)
	if l.State.Ended() {
		return
	}
	l.Round, l.explored = next, false
	if next.Pieces() > 0 {
		l.Tally.Settled = 0
	}
	l.requeue(sim.Work{Span: sim.Span{Hi: next.Pieces()}})
	l.requeue(sim.Work{Baseline: baseline})
	// Another number of iterations may favour the other way of threading, so
	// the old timings only serve as a guess.
	l.hint = s.paceOf(l)
	l.Speed.Sequential, l.Speed.Parallel = sim.Timing{}, sim.Timing{}
	s.changed(l)
}

// Merged answers a Merge with the name of the result directory.
func (s *Scheduler) Merged(t Merge, result string, now time.Time) {
	if l := s.answered(t.Record.ID); !l.State.Ended() {
		l.Result = result
		s.counters.Done++
		slotSeconds := l.Tally.Units*s.paceOf(l) + float64(l.Tally.Chunks)*(turnaround+l.Speed.Startup)
		s.counters.DoneSeconds += min(slotSeconds, s.settings.BacklogGoal.Seconds())
		s.end(l, sim.Done, "", now)
	}
}

// Archived answers an Archive. The sim leaves the ledger.
func (s *Scheduler) Archived(t Archive) {
	l := s.sims[t.Record.ID]
	s.touch(l)
	s.queue.leave(l)
	delete(s.sims, l.ID)
}
