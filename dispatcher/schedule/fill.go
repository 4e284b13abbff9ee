package schedule

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// TicketLife is how long a ticket's URLs are valid. A chunk that is still
	// pending at half of it is dispatched again with a new ticket.
	TicketLife = 6 * time.Hour
	// maxChunks bounds a sim's live chunks, which keeps its record well under
	// Consul's limit for a value.
	maxChunks = 1500
	// minChunks may be live however long Todo is.
	minChunks = 16
)

// wantsSlot reports whether the sim has something to dispatch now.
func (l *live) wantsSlot(now time.Time) bool {
	if !l.admitted || now.Before(l.restUntil) {
		return false
	}
	return l.grounded() != nil || len(l.Todo) > 0 && len(l.Chunks) < l.chunkLimit() && !l.hopeless() && !l.doubtsBase()
}

// doubtsBase reports whether SimC has only ever failed for the sim, and the
// baseline now runs alone to show why. Until then, more chunks would be a storm.
func (l *live) doubtsBase() bool {
	alone := func(c *sim.Chunk) bool { return c.Work.Baseline != nil && c.Work.Span.Len() == 0 }
	return !l.Tally.Proven && l.Todo[0].Careful && slices.ContainsFunc(l.Chunks, alone)
}

// chunkLimit falls as Todo grows, because a chunk that fails comes back as
// several items. Fewer chunks at once then work the fragments off.
func (l *live) chunkLimit() int { return max(maxChunks-len(l.Todo)/2, minChunks) }

// grounded returns a chunk that has no live attempt, or nil.
func (l *live) grounded() *sim.Chunk {
	for _, c := range l.Chunks {
		if len(c.Live) == 0 {
			return c
		}
	}
	return nil
}

// requeue puts work at the front of Todo, though behind a waiting baseline:
// that runs first, because it shows at once whether the base actor is bad.
func (l *live) requeue(work ...sim.Work) {
	for _, w := range slices.Backward(work) {
		at := 0
		if len(l.Todo) > 0 && l.Todo[0].Baseline != nil {
			at = 1
		}
		if !w.Empty() {
			l.Todo = slices.Insert(l.Todo, at, w)
		}
	}
}

// fill dispatches chunks in the queue's order while the window has room.
func (s *Scheduler) fill(now time.Time) {
	for l := s.queue.head(); l != nil; l = s.queue.head() {
		if len(l.flights) == 0 && !l.cleared && !s.queue.byArrival {
			l.cleared = true
			s.makeWay(l, now)
		}
		if s.room() <= 0 || len(l.flights) > 0 && s.way.blocks(len(s.flights)-s.pool.Slots, now) {
			return
		}
		c := l.grounded()
		if c == nil {
			c = s.cut(l)
		}
		if l.Input.Deterministic && l.Threads == 0 {
			l.Threads = s.pool.Cores
		}
		s.launch(l, c, now)
		l.cleared = false
		s.queue.charge(l, s.seconds(l, c.Work)+turnaround)
		s.queue.setReady(l, l.wantsSlot(now))
	}
}

// way keeps the pending chunks few for a while after some had to make way.
// Otherwise they would be dispatched again at once, only to be withdrawn for
// the next new sim: work for Nomad that grows with the square of the load.
type way struct {
	tolerated int
	until     time.Time
}

func (w way) blocks(pending int, now time.Time) bool {
	return pending > w.tolerated && now.Before(w.until)
}

// makeWay withdraws pending chunks that would keep a sim with nothing in
// flight waiting too long. Nomad has no dependable order among pending jobs,
// so taking them out is the only way past them.
func (s *Scheduler) makeWay(urgent *live, now time.Time) {
	surplus := len(s.flights) + 1 - s.pool.Slots
	patience := min(urgent.user.tier.StartGoal/2, s.settings.ChunkDuration/4)
	tolerated := int(float64(s.pool.Slots) * float64(patience) / float64(s.settings.ChunkDuration))
	if surplus <= tolerated+1 {
		return
	}
	yields := func(f *flight) bool {
		l := f.sim
		switch {
		case f.dispatching || f.collecting:
			return false
		case len(l.flights) > 1:
			return true
		case l.firm || l.user == urgent.user:
			return false
		}
		return l.user.flights > 1 || l.user.tier.StartGoal > urgent.user.tier.StartGoal
	}
	ahead := 0
	for _, f := range s.pending {
		if yields(f) {
			ahead++
		}
	}
	if ahead <= tolerated {
		return
	}
	s.way = way{tolerated, now.Add(s.settings.ChunkDuration)}
	excess := min(ahead, surplus-1) - tolerated
	for i := len(s.pending) - 1; i >= 0 && excess > 0; i-- {
		if f := s.pending[i]; yields(f) {
			excess--
			f.sim.firm = len(f.sim.flights) == 1
			s.withdraw(f, now)
		}
	}
}

// withdrawSurplus takes back pending chunks that the window no longer allows,
// or whose ticket is getting old.
func (s *Scheduler) withdrawSurplus(now time.Time) {
	if !s.synced {
		return
	}
	surplus := len(s.flights) - s.window()
	stale := now.Add(-TicketLife / 2)
	for i := len(s.pending) - 1; i >= 0; i-- {
		if f := s.pending[i]; !f.dispatching && !f.collecting && (surplus > 0 || f.known.Before(stale)) {
			surplus--
			s.withdraw(f, now)
		}
	}
}

func (s *Scheduler) withdraw(f *flight, now time.Time) {
	s.counters.Withdrawn++
	s.drop(f)
	s.queue.setReady(f.sim, f.sim.wantsSlot(now))
}

// wake returns sims to the queue whose rest is over.
func (s *Scheduler) wake(now time.Time) {
	s.resting = slices.DeleteFunc(s.resting, func(l *live) bool {
		rested := !now.Before(l.restUntil)
		if rested && s.sims[l.ID] == l {
			s.touch(l)
		}
		return rested
	})
}
