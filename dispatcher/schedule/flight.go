package schedule

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// flight is a live attempt, from the decision to dispatch it until its result
// is settled or it is given up.
type flight struct {
	sim.Attempt
	sim   *live
	chunk *sim.Chunk
	jobID string
	phase sim.Phase

	// known is when the job was first certain to exist. Only a listing that
	// began later can show that it is gone.
	known time.Time
	// placed is when it got its slot, and heard when its worker last spoke.
	placed, heard time.Time
	progress      Progress
	// done is the work that progress stands for, and needs the seconds that the
	// rest takes at that pace. Both are kept because each Tick asks for them.
	done  sim.Timing
	needs float64

	dispatching, restored, uploaded bool
	// collecting is set while a Collect runs; again asks for one more, because
	// the result may have arrived after that one looked.
	collecting, again bool
	// yielding asks the worker to save its finished sets and stop.
	yielding bool
}

// Progress is a worker's account of its chunk.
type Progress struct {
	// Baseline is the finished fraction of the baseline, and Sets the number
	// of finished sets with the fraction of the current one.
	Baseline, Sets float64
	// Seconds is the time since SimC began to simulate.
	Seconds float64
}

func (f *flight) over() bool { return f.phase >= sim.JobEnded }

func (s *Scheduler) track(l *live, c *sim.Chunk, number int, now time.Time) *flight {
	f := &flight{Attempt: sim.Attempt{Sim: l.ID, Chunk: c.Number, Number: number}, sim: l, chunk: c, known: now}
	s.flights[f.Attempt], s.pending = f, append(s.pending, f)
	l.flights = append(l.flights, f)
	l.user.flights++
	return f
}

// launch records a new attempt of a chunk and has it dispatched.
func (s *Scheduler) launch(l *live, c *sim.Chunk, now time.Time) {
	c.LastAttempt++
	c.Live = append(c.Live, c.LastAttempt)
	f := s.track(l, c, c.LastAttempt, now)
	f.dispatching = true
	s.tasks = append(s.tasks, Dispatch{Order: f.order(), Urgent: len(l.flights) == 1 && !s.queue.byArrival})
	s.counters.Dispatched++
	s.changed(l)
}

// drop gives an attempt up. Its chunk stays, and is dispatched again if this
// was its only attempt.
func (s *Scheduler) drop(f *flight) {
	l := f.sim
	delete(s.flights, f.Attempt)
	s.stopWaiting(f)
	l.flights = slices.DeleteFunc(l.flights, func(g *flight) bool { return g == f })
	l.user.flights--
	f.chunk.Live = slices.DeleteFunc(f.chunk.Live, func(n int) bool { return n == f.Number })
	if f.dispatching {
		s.abandoned[f.Attempt] = struct{}{}
	}
	s.purge(Purge{JobID: f.jobID, Patient: f.uploaded && !f.over() && len(s.pending) > 0})
	s.changed(l)
}

// stopWaiting takes a flight out of the pending ones, if it is one.
func (s *Scheduler) stopWaiting(f *flight) {
	if i := slices.Index(s.pending, f); i >= 0 {
		s.pending = slices.Delete(s.pending, i, i+1)
	}
}

// close removes a chunk with all its attempts. The caller accounts for its work.
func (s *Scheduler) close(l *live, c *sim.Chunk) {
	for len(c.Live) > 0 {
		s.drop(s.flights[sim.Attempt{Sim: l.ID, Chunk: c.Number, Number: c.Live[0]}])
	}
	l.Chunks = slices.DeleteFunc(l.Chunks, func(d *sim.Chunk) bool { return d == c })
}

func (s *Scheduler) purge(t Purge) {
	if _, already := s.purging[t.JobID]; t.JobID != "" && !already {
		s.purging[t.JobID] = struct{}{}
		s.tasks = append(s.tasks, t)
	}
}

// Purged answers a Purge.
func (s *Scheduler) Purged(t Purge) { delete(s.purging, t.JobID) }

// Dispatched answers a Dispatch with the ID of the job.
func (s *Scheduler) Dispatched(t Dispatch, jobID string, now time.Time) {
	delete(s.abandoned, t.Attempt)
	f := s.flights[t.Attempt]
	if f == nil {
		s.purge(Purge{JobID: jobID})
		return
	}
	f.dispatching, f.known = false, now
	f.jobID = cmp.Or(f.jobID, jobID)
}

// Listed takes all chunk jobs that Nomad held at some moment after began. Jobs
// that no record knows are purged, so the driver must have confirmed that it
// still leads after the listing returned.
func (s *Scheduler) Listed(jobs []sim.Job, began, now time.Time) {
	present := make(map[string]struct{}, len(jobs))
	for _, job := range jobs {
		present[job.ID] = struct{}{}
		s.Observed(job, now)
	}
	for _, f := range inOrder(s.flights) {
		if _, ok := present[f.jobID]; !ok && !f.dispatching && !f.over() && (f.restored || began.After(f.known)) {
			s.setPhase(f, sim.JobEnded, now)
		}
		f.restored = false
	}
	if !s.synced {
		s.synced = true
		s.admitAll()
	}
}

// Observed takes the state of one chunk job.
func (s *Scheduler) Observed(job sim.Job, now time.Time) {
	f := s.flights[job.Attempt]
	if f == nil || (f.jobID != "" && f.jobID != job.ID) {
		s.purge(Purge{JobID: job.ID})
		return
	}
	f.jobID = job.ID
	s.setPhase(f, job.Phase, now)
}

func (s *Scheduler) setPhase(f *flight, phase sim.Phase, now time.Time) {
	if f.over() || f.phase == phase {
		return
	}
	switch phase {
	case sim.JobPending:
		if now.Sub(f.heard) < silence {
			return // the listing is older than the worker's word
		}
		// The node was lost, and Nomad queues a replacement. The first worker
		// may have uploaded its result, and dispatching again is ours to decide.
		phase = sim.JobEnded
	case sim.JobPlaced:
		f.placed = now
		if l := f.sim; l.State == sim.Queued {
			l.State, l.Started = sim.Running, now
			s.changed(l)
		}
		f.sim.firm = false
	}
	s.stopWaiting(f)
	f.phase = phase
	if f.over() {
		s.collect(f)
	}
}

// Reported takes a worker's progress. It returns whether the worker should
// save its finished sets and stop.
func (s *Scheduler) Reported(a sim.Attempt, p Progress, now time.Time) (stop bool) {
	f := s.flights[a]
	if f == nil {
		return true
	}
	s.setPhase(f, sim.JobPlaced, now)
	f.hear(p, now)
	if pace := f.done.Pace(); pace > 0 {
		f.sim.hint = pace
	}
	s.limitDuration(f)
	return f.yielding
}

// Uploaded takes a worker's word that its result is in S3, which saves waiting
// for Nomad to notice.
func (s *Scheduler) Uploaded(a sim.Attempt, now time.Time) {
	if f := s.flights[a]; f != nil {
		s.setPhase(f, sim.JobPlaced, now)
		f.heard, f.uploaded = now, true
		s.collect(f)
	}
}

func (s *Scheduler) collect(f *flight) {
	if f.collecting {
		f.again = true
		return
	}
	f.collecting = true
	s.tasks = append(s.tasks, Collect{f.order()})
}

// inOrder lists flights oldest first, so that no decision depends on the order of a map.
func inOrder(flights map[sim.Attempt]*flight) []*flight {
	return slices.SortedFunc(maps.Values(flights), func(f, g *flight) int {
		return cmp.Or(f.known.Compare(g.known), cmp.Compare(f.Sim, g.Sim), f.Chunk-g.Chunk, f.Number-g.Number)
	})
}
