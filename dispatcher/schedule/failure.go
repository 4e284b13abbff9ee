package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/blame"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// attemptLost gives up an attempt that has left no result.
func (s *Scheduler) attemptLost(a *attempt) {
	s.counters.Lost++
	s.counters.LostSeconds += a.progress.Latest.Seconds
	s.dropAttempt(a)
}

// workerFailed gives up an attempt whose worker failed on a node that is still
// there, and applies the penalty to its sim.
func (s *Scheduler) workerFailed(a *attempt, failure blame.WorkerFailure, message string, now time.Time) {
	st, c := a.sim, a.chunk
	s.attemptLost(a)
	st.Tally.Complaint = fmt.Sprintf("chunk %d could not run: %s", c.Number, message)
	switch penalty := failure.Charge(c, len(st.attempts)); {
	case penalty.FailSim:
		s.end(st, sim.Failed, st.Tally.Complaint, now)
	case penalty.Backoff > 0:
		st.backoffUntil = now.Add(penalty.Backoff)
		s.backingOff = append(s.backingOff, st)
	}
}

// endBackoffs lets the sims whose backoff is over return to the queue.
func (s *Scheduler) endBackoffs(now time.Time) {
	s.backingOff = slices.DeleteFunc(s.backingOff, func(st *simState) bool {
		over := !now.Before(st.backoffUntil)
		if over && s.sims[st.ID] == st {
			s.touch(st)
		}
		return over
	})
}

// simcFailed applies the verdict on work that SimC failed to finish without
// naming a bad set. It reports whether that gives up a set.
func (s *Scheduler) simcFailed(st *simState, unfinished sim.Work, o *Outcome, now time.Time) (gaveUp bool) {
	s.counters.Retries++
	failure := blame.Failure{Unfinished: unfinished, Suspect: o.Suspect, Rejected: o.Ending == Rejected, BaseProven: st.Tally.Proven}
	failure.Crashes, failure.Pieces = st.Tally.Crashes, st.Round.Pieces()
	verdict := failure.Verdict()
	st.Requeue(verdict.Retry...)
	st.Todo = append(st.Todo, verdict.Postponed...)
	if verdict.SetFailed && o.Ending == Crashed {
		st.Tally.Crashes.Explained++
	}
	if verdict.BaseFailed {
		s.end(st, sim.Failed, "the base actor cannot be simulated: "+o.Message, now)
	}
	return verdict.SetFailed
}

// dropOtherParts removes the other parts of a split piece that has failed, so
// that its set is neither tried nor counted as bad once for each part.
func (s *Scheduler) dropOtherParts(st *simState, position int) {
	// settlePart counts w as settled if it is such a part, and reports whether it is.
	settlePart := func(w sim.Work) bool {
		if w.Parts <= 1 || w.Span.Lo != position {
			return false
		}
		st.Tally.Units += w.Units(st.Round)
		st.Tally.Settled += w.Share()
		return true
	}
	st.Todo = slices.DeleteFunc(st.Todo, settlePart)
	for _, c := range slices.Clone(st.Chunks) {
		if settlePart(c.Work) {
			s.dropChunk(st, c)
		}
	}
}
