package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Ending is why an attempt's SimC stopped.
type Ending int

// The endings of an attempt.
const (
	// Finished ran to its end.
	Finished Ending = iota
	// Interrupted was told to stop. That is nobody's fault.
	Interrupted
	// Rejected ended with an error of SimC's own, which a repeat would give too.
	Rejected
	// Crashed covers crashes, hangs, lack of memory and unusable reports,
	// which a repeat may not give.
	Crashed
	// Broken never got as far as running SimC.
	Broken
)

// Outcome describes a result that has been validated and stored under its hash.
// Its spans are disjoint parts of the attempt's work.
type Outcome struct {
	// Bundle is that hash.
	Bundle  string
	Ending  Ending
	Message string
	// Rejection is set if Message is an error of SimC's about the input.
	Rejection *sim.Rejection
	// NoEngine marks a Broken outcome for which the worker blames its own node, and
	// IllegalInstruction a crash that points to the node's processor.
	NoEngine, IllegalInstruction bool
	// TryBrief marks an Interrupted outcome in which it was only the full report that SimC could not finish.
	TryBrief bool
	// Baseline says that the result holds the full baseline.
	Baseline bool
	// Simulated ran to their end, even if SimC then left them out of its
	// report. Bad were named in SimC's error.
	Simulated, Bad sim.Span
	// Suspect was in progress when SimC failed.
	Suspect sim.Span
	// Runs counts the sets that SimC ran to their end or crashed in, even if they were then lost.
	Runs int
	// Iterations counts the fights of the sets, actors and baseline that count.
	Iterations int64
	// Seconds is the time spent simulating, and Startup the time before that.
	Seconds, Startup float64
}

// Collected answers a Collect, with nil if there was no valid result.
func (s *Scheduler) Collected(t Collect, o *Outcome, now time.Time) {
	a := s.attempts.live[t.Attempt]
	if a == nil {
		return // withdrawn, or another attempt's result already counts
	}
	a.collecting = false
	switch {
	case o != nil && o.Ending != Finished && o.Ending != Interrupted:
		s.attemptFailed(a, o, now)
	case o != nil:
		s.settle(a, o, now)
	case a.collectAgain:
		a.collectAgain = false
		s.collect(a)
	case a.phase == sim.JobDied:
		s.attemptFailed(a, nil, now)
	case a.jobEnded():
		s.attemptLost(a)
	default:
		a.noResult = true
	}
}

// unfinished is what the outcome leaves of a chunk's work.
func (o *Outcome) unfinished(w sim.Work) sim.Work {
	w.Span = w.Span.Without(o.Simulated).Without(o.Bad)
	if o.Baseline {
		w.Baseline = nil
	}
	return w
}

// settle enters an attempt's result in the journal and the totals, removes its
// chunk, and queues the work that the result leaves undone.
func (s *Scheduler) settle(a *attempt, o *Outcome, now time.Time) {
	st, c := a.sim, a.chunk
	if o.TryBrief {
		st.Brief.Add(c.Work)
	}
	rest := o.unfinished(c.Work)
	settledUnits := c.Work.Units(st.Round) - rest.Units(st.Round)
	if settledUnits == 0 && o.Ending == Interrupted && len(c.Live) > 1 {
		s.attemptLost(a) // the chunk's other attempt carries on
		return
	}
	if st.State == sim.Queued {
		st.State, st.Started = sim.Running, now.Add(-sim.Duration(o.Seconds+o.Startup))
	}
	s.compareAttempts(a, o, now)
	a.countOutcome(o, now)
	s.dropChunk(st, c)
	st.measureSpeed(c, o, &s.typicalPace)
	st.countCrashes(c, o)
	entry := sim.Entry{Chunk: c.Number, Round: st.Round.Number, Bundle: o.Bundle, Baseline: o.Baseline}
	failed, bad := o.Bad, o.Bad.Len()
	switch {
	case rest.Empty():
	case o.Ending == Interrupted || bad > 0:
		st.Requeue(rest)
	default:
		if entry.GaveUp = s.simcFailed(st, rest, o, now); entry.GaveUp {
			failed, bad = rest.Span, bad+1
			settledUnits += rest.Units(st.Round)
		}
	}
	st.Journal.Entries = append(st.Journal.Entries, entry)
	t := &st.Tally
	t.Chunks++
	t.Units += settledUnits
	t.Settled += float64(o.Simulated.Len()+bad) * c.Work.Share()
	t.Proven = t.Proven || o.Simulated.Len() > 0
	if t.Bad += bad; bad > 0 {
		t.Complaint, t.Rejection = o.Message, o.Rejection
		if c.Work.Span.Len() == 1 {
			t.BadAlone++
		}
		if c.Work.Parts > 1 {
			s.dropOtherParts(st, failed)
		}
	}
}
