package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Suspend holds a restored sim back until Resume or Forget, because its record may be out of date. Its
// attempts run on, but it gets no new chunk, and is neither planned, merged nor archived. Call it before the next Decide.
func (s *Scheduler) Suspend(id string) { s.sims[id].suspended = true }

// Resume lets a suspended sim go on. lastChunk is the highest number of a chunk that it has ever dispatched.
func (s *Scheduler) Resume(id string, lastChunk int) {
	st := s.sims[id]
	if st == nil || !st.suspended {
		return
	}
	st.suspended = false
	s.touch(st)
	if lastChunk > st.LastChunk {
		st.LastChunk = skipForgotten(lastChunk)
		s.changed(st)
	}
}

// Forget removes a suspended sim and its attempts, and stores nothing about it.
func (s *Scheduler) Forget(id string, now time.Time) {
	if st := s.sims[id]; st != nil && st.suspended {
		s.end(st, sim.Cancelled, "", now)
		s.remove(st)
	}
}

// Recover takes the copy of a record that Consul has lost, whatever its tier's limits. Its ID must not be live.
// The copy's unfinished chunks are cut again. lastChunk is as for Resume.
func (s *Scheduler) Recover(r *sim.Record, lastChunk int) {
	for _, c := range r.Chunks {
		r.Requeue(c.Work)
	}
	r.Chunks = nil
	if lastChunk = max(lastChunk, r.LastChunk); lastChunk > 0 {
		r.LastChunk = skipForgotten(lastChunk)
	}
	s.changed(s.add(r))
}

// skipForgotten returns a LastChunk beyond all numbers that a lost record can have given out, even
// to chunks that were still being dispatched. No new chunk then shares an input, a drop or a job with an old one.
func skipForgotten(lastDispatched int) int { return lastDispatched + maxChunks }
