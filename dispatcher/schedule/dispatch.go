package schedule

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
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
	for st := s.queue.Next(); st != nil; st = s.queue.Next() {
		if len(st.attempts) == 0 && !st.roomMade && s.queue.Fair() {
			st.roomMade = true
			s.makeRoom(st, now)
		}
		if s.room() <= 0 || len(st.attempts) > 0 && s.reserved.blocks(len(s.attempts.live)-s.pool.Slots, now) {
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
		s.dispatch(st, c, now)
		st.roomMade = false
		s.queue.Charge(st.entry, sizer.Seconds(c.Work)+sizing.Turnaround)
		s.queue.SetReady(st.entry, st.wantsSlot(now))
	}
}

// dispatch records a new attempt of a chunk and starts its Dispatch.
func (s *Scheduler) dispatch(st *simState, c *sim.Chunk, now time.Time) {
	c.LastAttempt++
	c.Live = append(c.Live, c.LastAttempt)
	a := s.attempts.add(st, c, c.LastAttempt, now)
	a.dispatching = true
	s.tasks = append(s.tasks, Dispatch{Order: a.order(), Urgent: len(st.attempts) == 1 && s.queue.Fair()})
	s.counters.Dispatched++
	s.changed(st)
}
