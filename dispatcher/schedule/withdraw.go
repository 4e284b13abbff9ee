package schedule

import "time"

// TicketLife is how long a ticket's URLs are valid. A chunk that is still
// pending at half of it is dispatched again with a new ticket.
const TicketLife = 6 * time.Hour

// reservation limits the pending attempts for a while after makeRoom has withdrawn
// some. Otherwise they would be dispatched again at once, only to be withdrawn for
// the next new sim, and Nomad's work would grow with the square of the load.
type reservation struct {
	maxPending int
	until      time.Time
}

// blocks reports whether a sim that already has an attempt must wait.
func (r reservation) blocks(pending int, now time.Time) bool {
	return pending > r.maxPending && now.Before(r.until)
}

// makeRoom withdraws pending attempts that would keep a sim with no attempt of
// its own waiting too long. Nomad has no dependable order among pending jobs,
// so taking them out is the only way to get ahead of them.
func (s *Scheduler) makeRoom(urgent *simState, now time.Time) {
	// Each slot frees up about once in a chunk duration, which turns the longest
	// acceptable wait into a number of attempts that may stay ahead.
	maxWait := min(urgent.user.tier.StartGoal/2, s.settings.ChunkDuration/4)
	maxAhead := int(float64(s.pool.Slots) * float64(maxWait) / float64(s.settings.ChunkDuration))
	withoutSlot := len(s.attempts.live) - s.pool.Slots
	if withoutSlot <= maxAhead {
		return
	}
	movable := 0
	for _, a := range s.attempts.pending {
		if a.givesWayTo(urgent) {
			movable++
		}
	}
	if movable <= maxAhead {
		return
	}
	s.reserved = reservation{maxPending: maxAhead, until: now.Add(s.settings.ChunkDuration)}
	excess := min(movable, withoutSlot) - maxAhead
	for i := len(s.attempts.pending) - 1; i >= 0 && excess > 0; i-- {
		if a := s.attempts.pending[i]; a.givesWayTo(urgent) {
			excess--
			a.sim.protected = len(a.sim.attempts) == 1
			s.withdraw(a, now)
		}
	}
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
	return st.user.attempts > 1 || st.user.tier.StartGoal > urgent.user.tier.StartGoal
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
