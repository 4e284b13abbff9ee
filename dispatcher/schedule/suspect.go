package schedule

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/blame"
	"github.com/simfleet/simfleet/dispatcher/internal/nodehealth"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// sameNodeBackoff spaces out the attempts of a chunk that keeps coming back to a node on which it fails.
const sameNodeBackoff = time.Second

// attemptFailed handles an attempt that has failed on a node that is still there.
// o is nil if its worker died. If the node may be the cause, nothing counts against
// the work until Nomad has said which node that is.
func (s *Scheduler) attemptFailed(a *attempt, o *Outcome, now time.Time) {
	// In a trial it is the build that is in doubt, unless the attempt was misplaced or its worker died.
	trial := a.sim.Engine.Trial && o != nil && !o.NoEngine
	if last := !s.hasHealthySibling(a); s.simulatedPool || trial || last && !a.needsSecondNode(o) {
		s.applyFailure(a, o, last, now)
		return
	}
	a.failed, a.outcome, a.collecting = true, o, true
	s.tasks = append(s.tasks, Locate{Attempt: a.id, JobID: a.jobID})
}

// hasHealthySibling reports whether another attempt of the chunk may yet give a result.
// One that is blocked does not count, or it would keep every failure elsewhere from counting.
func (s *Scheduler) hasHealthySibling(a *attempt) bool {
	return slices.ContainsFunc(a.sim.attempts, func(b *attempt) bool { return b != a && b.chunk == a.chunk && !s.isBlocked(b) })
}

// needsSecondNode reports whether a failure must be seen on another node before
// it counts. One that only narrows work down need not be, if it is a crash, which
// may be chance, or an error that two nodes have already given for this sim.
func (a *attempt) needsSecondNode(o *Outcome) bool {
	switch {
	case o == nil || o.Ending == Broken || o.Bad.Len() > 0:
		return true
	case a.sim.givesUp(a.chunk.Work, o):
		return true
	}
	return kindOf(o) != nodehealth.Crashed && (o.Message == "" || o.Message != a.sim.confirmedError)
}

func kindOf(o *Outcome) nodehealth.Kind {
	switch {
	case o == nil || o.Ending == Broken && !o.NoEngine:
		return nodehealth.NoResult
	case o.Ending == Broken:
		return nodehealth.NoEngine
	case o.IllegalInstruction:
		return nodehealth.IllegalInstruction
	case o.Ending == Rejected:
		return nodehealth.Rejected
	}
	return nodehealth.Crashed
}

// Located answers a Locate. The node is zero if Nomad does not know it.
func (s *Scheduler) Located(t Locate, node sim.Node, now time.Time) {
	a := s.attempts.live[t.Attempt]
	if a == nil {
		return
	}
	if a.node = node; !a.failed || t.CutOff {
		return
	}
	st, o := a.sim, a.outcome
	failure := nodehealth.Failure{Attempt: a.id, JobID: a.jobID, Node: node, Kind: kindOf(o), Platform: st.Engine.Platform}
	if o != nil {
		failure.Message, failure.Named = o.Message, o.Bad
	}
	if !a.jobEnded() {
		failure.Runs = a.failedRuns
	}
	if failure.Kind == nodehealth.NoEngine && st.Engine.Pinned() {
		failure.Kind = nodehealth.NoBuild
	}
	switch {
	case !s.nodes.Suits(node.ID, failure.Platform):
		s.misplaced(a, failure, now)
		return
	case failure.Kind == nodehealth.NoBuild && st.Engine.Trial:
		s.end(st, sim.Failed, "the build does not start on "+o.Message, now)
		return
	}
	verdict := s.nodes.Failed(failure, now)
	s.countSlots()
	blamed := verdict.Blame && !s.hasHealthySibling(a)
	switch {
	case verdict.Held:
		s.counters.Retries++
		s.dropFailedAttempt(a)
	case blamed && verdict.Disputed && a.chunk.Work.Span.Len() > 1:
		s.isolate(a, o.Bad)
	default:
		if verdict.SameMessage {
			st.confirmedError = failure.Message
		}
		if verdict.BackOff {
			s.backOff(st, sameNodeBackoff, now)
		}
		s.applyFailure(a, o, blamed, now)
	}
}

// misplaced gives up an attempt that Nomad has placed on a node of another platform than its engine's.
func (s *Scheduler) misplaced(a *attempt, failure nodehealth.Failure, now time.Time) {
	if !s.nodes.Misplaced(failure, now) {
		s.backOff(a.sim, sameNodeBackoff, now)
	}
	s.countSlots()
	s.dropFailedAttempt(a)
}

// applyFailure counts a failure against the work if that is to blame. Otherwise it
// only gives up the attempt, and the chunk runs again or goes on in its other attempt.
func (s *Scheduler) applyFailure(a *attempt, o *Outcome, blamed bool, now time.Time) {
	switch {
	case o == nil && a.sim.Engine.Pinned():
		s.workerFailed(a, blame.WorkerDied, "its worker died without a result, as one does that is too old for engines: `simfleet doctor` can say why", blamed, now)
	case o == nil:
		s.workerFailed(a, blame.WorkerDied, "its worker died without a result: `simfleet doctor` can say why", blamed, now)
	case o.Ending == Broken:
		s.workerFailed(a, blame.SimCNotStarted, o.Message, blamed, now)
	case blamed:
		s.settle(a, o, now)
	default:
		s.counters.Retries++
		s.dropFailedAttempt(a)
	}
}

// dropFailedAttempt gives up an attempt, and keeps the chunk's other attempt from
// getting a further backup, which would probably fail too.
func (s *Scheduler) dropFailedAttempt(a *attempt) {
	s.dropAttempt(a)
	for _, other := range a.sim.attempts {
		if other.chunk == a.chunk {
			other.backupFailed = true
		}
	}
}

// isolate splits a chunk for which two nodes name different sets, so that the
// set runs alone and can be tried on both.
func (s *Scheduler) isolate(a *attempt, named sim.Span) {
	alone, rest := a.chunk.Work, a.chunk.Work
	alone.Baseline, alone.Span, alone.Careful, rest.Span = nil, named, true, rest.Span.Without(named)
	s.counters.Retries++
	s.dropChunk(a.sim, a.chunk)
	a.sim.Requeue(alone, rest)
}

// dispatchExtraAttempts adds attempts to a chunk that keeps coming back to a node on
// which it fails, so that one of them runs elsewhere. They are charged as they run.
func (s *Scheduler) dispatchExtraAttempts(st *simState, c *sim.Chunk, now time.Time) {
	extra := s.nodes.ExtraAttempts(sim.Attempt{Sim: st.ID, Chunk: c.Number})
	for range min(extra, s.room(), s.pool.Slots-len(s.attempts.live)) {
		s.dispatch(st, c, now)
	}
}
