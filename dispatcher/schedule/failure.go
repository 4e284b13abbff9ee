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
// there, and applies the penalty to its sim. That can fail the sim only if blamed
// says that other nodes would do no better.
func (s *Scheduler) workerFailed(a *attempt, failure blame.WorkerFailure, message string, blamed bool, now time.Time) {
	st, c := a.sim, a.chunk
	s.attemptLost(a)
	st.Tally.Complaint, st.Tally.Rejection = fmt.Sprintf("chunk %d could not run: %s", c.Number, message), nil
	othersRun := slices.ContainsFunc(st.attempts, func(b *attempt) bool { return !blame.Exhausted(b.chunk) })
	switch penalty := failure.Charge(c, othersRun); {
	case penalty.FailSim && blamed:
		s.end(st, sim.Failed, st.Tally.Complaint, now)
	case penalty.Backoff > 0:
		s.backOff(st, penalty.Backoff, now)
	}
}

// backOff keeps a sim out of the queue for a while.
func (s *Scheduler) backOff(st *simState, d time.Duration, now time.Time) {
	st.backoffUntil = now.Add(d)
	s.backingOff = append(s.backingOff, st)
}

// endBackoffs lets the sims whose backoff is over return to the queue.
func (s *Scheduler) endBackoffs(now time.Time) {
	s.backingOff = slices.DeleteFunc(s.backingOff, func(st *simState) bool {
		over := !now.Before(st.backoffUntil)
		if over && s.sims[st.ID] == st {
			s.reviewPlatformWait(st, now)
			s.touch(st)
		}
		return over
	})
}

// simcFailed applies the verdict on work that SimC failed to finish without
// naming a bad set. It reports whether that gives up a set.
func (s *Scheduler) simcFailed(st *simState, unfinished sim.Work, o *Outcome, now time.Time) (gaveUp bool) {
	s.counters.Retries++
	verdict := st.verdict(unfinished, o)
	st.Requeue(verdict.Retry...)
	st.Todo = append(st.Todo, verdict.Postponed...)
	if verdict.SetFailed && o.Ending == Crashed {
		st.Tally.Crashes.Explained++
	}
	switch {
	case verdict.BaseFailed && o.IllegalInstruction:
		s.end(st, sim.Failed, "SimC fails on every node that was tried, and may be built for another processor: "+o.Message, now)
	case verdict.BaseFailed:
		if !st.Tally.Proven { // Otherwise SimC has accepted this base before, and a retry may work.
			st.Rejection = o.Rejection
		}
		s.end(st, sim.Failed, "the base actor cannot be simulated: "+o.Rejection.Explain(o.Message), now)
	}
	return verdict.SetFailed
}

// verdict says what follows from a failure of SimC, and changes nothing.
func (st *simState) verdict(unfinished sim.Work, o *Outcome) blame.Verdict {
	failure := blame.Failure{Unfinished: unfinished, Suspect: o.Suspect, Rejected: o.Ending == Rejected, BaseProven: st.Tally.Proven}
	failure.Crashes, failure.Pieces = st.Tally.Crashes, st.Round.Pieces()
	return failure.Verdict()
}

// givesUp reports whether a failure of SimC on the given work would fail a set or the sim.
func (st *simState) givesUp(w sim.Work, o *Outcome) bool {
	verdict := st.verdict(o.unfinished(w), o)
	return verdict.SetFailed || verdict.BaseFailed
}

// dropOtherParts takes pieces that have failed out of the other parts that they
// were split into, so that they are not tried once for each part. A chunk that
// also has sound pieces runs on.
func (s *Scheduler) dropOtherParts(st *simState, failed sim.Span) {
	// without returns w without the failed pieces, which it counts as settled.
	without := func(w sim.Work) sim.Work {
		rest := w
		rest.Span = w.Span.Without(failed)
		st.Tally.Units += w.Units(st.Round) - rest.Units(st.Round)
		st.Tally.Settled += float64(w.Span.Len()-rest.Span.Len()) * w.Share()
		return rest
	}
	for i, w := range st.Todo {
		if w.Parts > 1 {
			st.Todo[i] = without(w)
		}
	}
	st.Todo = slices.DeleteFunc(st.Todo, sim.Work.Empty)
	for _, c := range slices.Clone(st.Chunks) {
		if c.Work.Parts > 1 && c.Work.Span.Without(failed).Len() == 0 {
			without(c.Work)
			s.dropChunk(st, c)
		}
	}
}
