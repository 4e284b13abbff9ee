package schedule

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// TicketLife is how long a ticket's URLs are valid. A chunk that is still
// pending at half of it is dispatched again with a new ticket.
const TicketLife = 6 * time.Hour

// reservation limits the pending attempts for a while after makeRoom has withdrawn
// some. Otherwise they would be dispatched again at once, only to be withdrawn for
// the next new sim, and Nomad's work would grow with the square of the load.
type reservation struct {
	maxPending int
	until      time.Time
	// sim is the one for which the room was made, and grace how long after its
	// start it may keep its slot.
	sim   *simState
	grace time.Duration
	// dispatched is set once that sim has used the room.
	dispatched bool
}

// holder returns the sim for which room is still held, or nil. That lasts until it
// is dispatched. In a pool so small that no attempt may stay pending it lasts a little
// longer: a short sim of many rounds would otherwise lose its slot after each, and
// wait for a whole chunk to get it back.
func (r reservation) holder(now time.Time) *simState {
	st := r.sim
	switch {
	case st == nil || !st.active || now.Before(st.backoffUntil):
		return nil
	case !r.dispatched:
		return st
	case r.maxPending == 0 && (st.State == sim.Queued || now.Sub(st.Started) < r.grace):
		return st
	}
	return nil
}

// keepsSlotFrom reports whether the holder has more chunks to come, for which it
// keeps its slot from the given sim.
func (r reservation) keepsSlotFrom(st *simState, now time.Time) bool {
	h := r.holder(now)
	return r.maxPending == 0 && h != nil && h != st && (!h.Round.Last || len(h.Todo) > 0) && !st.outranks(h)
}

// blocks reports whether a sim must wait, given by how many the live attempts exceed the slots.
func (r reservation) blocks(st *simState, pending int, now time.Time) bool {
	if r.keepsSlotFrom(st, now) {
		if len(r.sim.attempts) == 0 {
			pending++ // the slot that it keeps between two chunks
		}
		return pending >= 0
	}
	return len(st.attempts) > 0 && pending > r.maxPending && now.Before(r.until)
}

// outranks reports whether the sim's tier has a shorter start goal than the other's.
func (st *simState) outranks(other *simState) bool {
	return st.user.tier.StartGoal < other.user.tier.StartGoal
}

// makeRoom withdraws pending attempts that would keep a sim with no attempt of
// its own waiting too long. Nomad has no dependable order among pending jobs,
// so taking them out is the only way to get ahead of them. It returns false if it
// should be called again, because an attempt in the way has yet to reach Nomad.
func (s *Scheduler) makeRoom(urgent *simState, now time.Time) (done bool) {
	// Each slot frees up about once in a chunk duration, which turns the longest
	// acceptable wait into a number of attempts that may stay ahead.
	maxWait := min(urgent.user.tier.StartGoal/2, s.settings.ChunkDuration/4)
	maxAhead := int(float64(s.pool.Slots) * float64(maxWait) / float64(s.settings.ChunkDuration))
	withoutSlot := len(s.attempts.live) - s.pool.Slots
	if withoutSlot <= maxAhead {
		return true
	}
	done = maxAhead > 0 || !slices.ContainsFunc(s.attempts.pending, func(a *attempt) bool { return a.dispatching })
	movable := 0
	for _, a := range s.attempts.pending {
		if a.givesWayTo(urgent) {
			movable++
		}
	}
	if movable <= maxAhead {
		return done
	}
	s.reserved = reservation{maxPending: maxAhead, until: now.Add(s.settings.ChunkDuration), sim: urgent, grace: s.settings.ChunkDuration / 4}
	excess := min(movable, withoutSlot) - maxAhead
	for i := len(s.attempts.pending) - 1; i >= 0 && excess > 0; i-- {
		if a := s.attempts.pending[i]; a.givesWayTo(urgent) {
			excess--
			a.sim.protected = len(a.sim.attempts) == 1
			s.withdraw(a, now)
		}
	}
	return done
}

// givesWayTo reports whether a pending attempt may be withdrawn for an urgent sim:
// if its sim or its user has other attempts, or its tier has a longer start goal.
func (a *attempt) givesWayTo(urgent *simState) bool {
	st := a.sim
	switch {
	case a.dispatching || a.collecting || a.awaited:
		return false
	case len(st.attempts) > 1:
		return true
	case st.protected || st.user == urgent.user:
		return false
	}
	return st.user.attempts > 1 || urgent.outranks(st)
}

// withdrawSurplus takes back pending attempts that the window no longer allows,
// or whose ticket is getting old.
func (s *Scheduler) withdrawSurplus(now time.Time) {
	if !s.synced {
		return
	}
	surplus := len(s.attempts.live) - s.window()
	stale := now.Add(-TicketLife / 2)
	for i := len(s.attempts.pending) - 1; i >= 0; i-- {
		if a := s.attempts.pending[i]; !a.dispatching && !a.collecting && (surplus > 0 || a.knownSince.Before(stale)) {
			surplus--
			s.withdraw(a, now)
		}
	}
}

// withdraw takes a pending attempt out of Nomad. Its chunk waits for the sim's next turn.
func (s *Scheduler) withdraw(a *attempt, now time.Time) {
	s.counters.Withdrawn++
	s.dropAttempt(a)
	s.queue.SetReady(a.sim.entry, a.sim.wantsSlot(now))
}
