package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/fairqueue"
	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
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
	if r.Engine.Pinned() {
		s.nodes.ReleaseNoEngine()
	}
	s.counters.Admitted++
	s.traffic.Arrived(r.Submitted)
	s.changed(s.add(r))
}

// Restore takes a record from Consul. What became of its attempts is
// found out from the first listing of Nomad's jobs.
func (s *Scheduler) Restore(r *sim.Record, now time.Time) {
	st := s.add(r)
	for _, c := range r.Chunks {
		for _, number := range c.Live {
			s.attempts.add(st, c, number, now).restored = true
		}
	}
	s.touch(st)
}

// add starts to track a sim. One that already has chunks runs on, whatever its
// user's limit. Any other waits for its turn among the user's sims.
func (s *Scheduler) add(r *sim.Record) *simState {
	st := &simState{Record: r, user: s.accounts.addSim(r.Options)}
	st.entry = s.queue.Join(st, fairqueue.Owner{Tier: r.Options.Tier, User: r.Options.User, TierWeight: float64(st.user.tier.Share)})
	s.sims[r.ID] = st
	switch {
	case r.State.Ended():
	case len(r.Chunks) > 0:
		s.accounts.activate(st)
		s.touch(st)
	default:
		st.user.waiting = append(st.user.waiting, st)
		s.activateWaiting(st.user)
	}
	return st
}

// activateWaiting lets the users' waiting sims run as far as the limit on running
// sims allows. It does nothing before the first listing of Nomad's jobs, because
// until then sims that were already running may still be restored.
func (s *Scheduler) activateWaiting(users ...*userAccount) {
	if !s.synced {
		return
	}
	for _, u := range users {
		for st := u.takeWaiting(); st != nil; st = u.takeWaiting() {
			s.accounts.activate(st)
			s.touch(st)
		}
	}
}

// Follow ties a sim to the Nomad job that submitted it: stopping that job cancels the sim.
func (s *Scheduler) Follow(id, jobID string) {
	if st := s.sims[id]; st != nil && !st.State.Ended() && !slices.Contains(st.Followers, jobID) {
		st.Followers = append(st.Followers[max(len(st.Followers)+1-maxFollowers, 0):], jobID)
		s.changed(st)
	}
}

// FollowersStopped cancels the sims of the given Nomad jobs.
func (s *Scheduler) FollowersStopped(jobIDs []string, now time.Time) {
	if len(jobIDs) == 0 {
		return
	}
	slices.Sort(jobIDs)
	for _, st := range s.sims {
		for _, id := range st.Followers {
			if _, stopped := slices.BinarySearch(jobIDs, id); stopped {
				s.end(st, sim.Cancelled, "its Nomad job was stopped", now)
			}
		}
	}
}

// Cancel ends a live sim and keeps what it has finished.
func (s *Scheduler) Cancel(id string, now time.Time) {
	if st := s.sims[id]; st != nil {
		s.end(st, sim.Cancelled, "cancelled on request", now)
	}
}

// Broke answers a task that can never succeed, and fails its sim with the reason.
func (s *Scheduler) Broke(t Task, reason string, now time.Time) {
	var st *simState
	switch t := t.(type) {
	case Dispatch:
		delete(s.attempts.abandoned, t.Attempt)
		if a := s.attempts.live[t.Attempt]; a != nil {
			a.dispatching, st = false, a.sim
		}
	case Collect:
		if a := s.attempts.live[t.Attempt]; a != nil {
			st = a.sim
		}
	case Plan:
		st = s.taskDone(t.Record.ID)
	case Merge:
		st = s.taskDone(t.Record.ID)
	}
	if st != nil {
		s.end(st, sim.Failed, reason, now)
	}
}

// end stops a sim for good. Its unfinished work goes back to Todo for a retry.
func (s *Scheduler) end(st *simState, state sim.State, reason string, now time.Time) {
	if st.State.Ended() {
		return
	}
	for len(st.Chunks) > 0 {
		c := st.Chunks[len(st.Chunks)-1]
		s.dropChunk(st, c)
		st.Requeue(c.Work)
	}
	st.State, st.Reason, st.Ended = state, reason, now
	s.changed(st)
	if u := st.user; st.active {
		s.accounts.deactivate(st)
		s.activateWaiting(u)
	} else {
		u.waiting = slices.DeleteFunc(u.waiting, func(w *simState) bool { return w == st })
	}
}

// advance fails a sim whose sets are all bad, updates the sim's place in the
// queue, and starts the task that its state calls for, if there is one.
func (s *Scheduler) advance(st *simState, now time.Time) {
	if st.prober().AllSetsBad(len(st.attempts)) {
		if untried, _ := st.Outstanding(); !untried && !st.State.Ended() { // Otherwise a retry may find a good set.
			st.Rejection = st.Tally.Rejection
		}
		s.end(st, sim.Failed, fmt.Sprintf("every %s that was tried is bad (%d of %d); the last one: %s",
			st.Input.Noun(), min(st.Tally.Bad, st.Input.Compared()), st.Input.Compared(), st.Tally.Rejection.Explain(st.Tally.Complaint)), now)
	}
	s.queue.SetReady(st.entry, st.wantsSlot(now))
	piecesLeft, baselineLeft := st.Outstanding()
	var next Task
	switch {
	case st.taskRunning || st.suspended:
	case st.State.Ended():
		next = Archive{st.Clone()}
	case len(st.Journal.Entries) >= pageEntries:
		next = Seal{st.Clone()}
	case piecesLeft:
	case !st.Round.Last && (!baselineLeft || st.Round.Pieces() > 0):
		// The next round does not wait for a long baseline, unless that is all there is in this round.
		next = Plan{st.Clone()}
	case st.Round.Last && !baselineLeft:
		st.State = sim.Merging
		next = Merge{st.Clone()}
	}
	if next != nil {
		st.taskRunning = true
		s.tasks = append(s.tasks, next)
	}
}

// taskDone notes that a sim's Seal, Plan or Merge has ended, and returns the sim.
func (s *Scheduler) taskDone(id string) *simState {
	st := s.sims[id]
	st.taskRunning = false
	s.touch(st)
	return st
}

// Sealed answers a Seal with the hash of the new page.
func (s *Scheduler) Sealed(t Seal, page string) {
	st := s.taskDone(t.Record.ID)
	st.Journal = sim.Journal{Page: page, Entries: st.Journal.Entries[len(t.Record.Journal.Entries):]}
	s.changed(st)
}

// Planned answers a Plan with the next round, and a baseline to run with it if
// one is needed. A last round may be empty.
func (s *Scheduler) Planned(t Plan, next sim.Round, baseline *sim.Baseline) {
	st := s.taskDone(t.Record.ID)
	if st.State.Ended() {
		return
	}
	st.Round, st.threading = next, sizing.Threading{}
	// A set with reused samples has worked, so the sim goes on even if all that are left to run are bad.
	st.Tally.Proven = st.Tally.Proven || next.Reuse.Sets > 0
	if next.Pieces() > 0 {
		st.Tally.Settled, st.Tally.Crashes = 0, st.Tally.Crashes.Faded()
	}
	st.Requeue(sim.Work{Span: sim.Span{Hi: next.Pieces()}})
	st.Requeue(sim.Work{Baseline: baseline})
	// Another number of iterations may favour the other mode of threading, so
	// the old timings only serve as a guess.
	st.provisionalPace = st.pace(s.typicalPace)
	st.Speed.Sequential, st.Speed.Parallel = sim.Timing{}, sim.Timing{}
	s.changed(st)
}

// Merged answers a Merge with the name of the result directory.
func (s *Scheduler) Merged(t Merge, result string, now time.Time) {
	if st := s.taskDone(t.Record.ID); !st.State.Ended() {
		st.Result = result
		if st.Started.IsZero() { // It has reused all that it needed.
			st.Started = now
		}
		s.counters.Done++
		slotSeconds := st.Tally.Units*st.pace(s.typicalPace) + float64(st.Tally.Chunks)*(sizing.Turnaround+st.Speed.Startup)
		s.counters.DoneSeconds += min(slotSeconds, s.settings.BacklogGoal.Seconds())
		if st.Tally.Chunks > 0 {
			s.sampleTraffic(st)
		}
		s.end(st, sim.Done, "", now)
	}
}

// Archived answers an Archive. The sim's record is then deleted from Consul.
func (s *Scheduler) Archived(t Archive) { s.remove(s.sims[t.Record.ID]) }

// remove forgets a sim that has ended.
func (s *Scheduler) remove(st *simState) {
	s.touch(st)
	s.queue.Leave(st.entry)
	st.user.removeSim()
	delete(s.sims, st.ID)
}
