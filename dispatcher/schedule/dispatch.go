package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// window is the most chunk jobs that Nomad may hold. The rest of the backlog
// stays in the records, where its order is the Scheduler's to decide.
func (s *Scheduler) window() int {
	if s.settings.Paused {
		return 0
	}
	return s.pool.Slots + (s.pool.Slots*s.settings.Overcommit+99)/100
}

// room is how many more jobs fit in the window.
func (s *Scheduler) room() int { return s.window() - s.attempts.jobs() }

// fillWindow dispatches chunks in the queue's order while the window has room.
func (s *Scheduler) fillWindow(now time.Time) {
	for st := s.next(now); st != nil; st = s.next(now) {
		if s.waitsForPlatform(st, now) {
			continue
		}
		if st.State == sim.Queued && st.firstInLine.IsZero() {
			st.firstInLine = now
		}
		if len(st.attempts) == 0 && !st.roomMade && s.queue.Fair() && !s.reserved.keepsSlotFrom(st, now) {
			st.roomMade = s.makeRoom(st, now)
		}
		if s.room() <= 0 || s.reserved.blocks(st, len(s.attempts.live)-s.pool.Slots, now) {
			return
		}
		sizer := s.sizer(st)
		c := st.ChunkWithoutAttempt()
		if c == nil {
			c = st.cutChunk(&sizer)
		}
		if sizer.Rules.FixedThreads && st.Threads == 0 {
			st.Threads = s.pool.Cores
		}
		s.charge(s.dispatch(st, c, now), sizer.Seconds(c.Work))
		s.dispatchExtraAttempts(st, c, now)
		st.roomMade = false
		s.reserved.dispatched = s.reserved.dispatched || st == s.reserved.sim
		s.queue.SetReady(st.entry, st.wantsSlot(now))
	}
}

// next returns the sim whose turn it is, or nil. One for which room is held goes
// first, because the refunds for the withdrawn chunks may have put others ahead of it.
func (s *Scheduler) next(now time.Time) *simState {
	if st := s.reserved.holder(now); st != nil && len(st.attempts) == 0 && st.entry.Ready() {
		return st
	}
	return s.queue.Next()
}

// dispatch records a new attempt of a chunk and starts its Dispatch.
func (s *Scheduler) dispatch(st *simState, c *sim.Chunk, now time.Time) *attempt {
	c.LastAttempt++
	c.Live = append(c.Live, c.LastAttempt)
	a := s.attempts.add(st, c, c.LastAttempt, now)
	a.dispatching = true
	s.tasks = append(s.tasks, Dispatch{Order: a.order(), Urgent: len(st.attempts) == 1 && s.queue.Fair()})
	s.counters.Dispatched++
	s.changed(st)
	return a
}
