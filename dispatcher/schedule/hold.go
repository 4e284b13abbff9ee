package schedule

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/nodehealth"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxCutOff bounds the attempts of one chunk that are blocked side by side, and
	// those that are given up for lack of S3, in case its input is just slow to fetch.
	maxCutOff = 4
	// s3Grace is how long a worker has to get through to S3 once another has, as after an outage.
	s3Grace = 5 * time.Second
)

// Holding takes the report of a worker that has uploaded a failed run, and offers
// to hold its slot. failedRuns is how often the chunk has failed for it. It
// returns whether the worker should hold on. Package nodehealth explains why.
func (s *Scheduler) Holding(id sim.Attempt, failedRuns int, now time.Time) (hold bool) {
	a := s.attempts.live[id]
	if a == nil {
		s.nodes.Recovered(id)
		return s.nodes.Checked(id, failedRuns)
	}
	a.failedRuns, a.s3Error, a.stuckInStartup = failedRuns, "", false
	if !a.uploaded || !a.collecting {
		s.Uploaded(id, now)
	}
	return a.collecting && !a.noResult
}

// CutOff takes the report of a worker that has not reached S3 for a while. It
// returns whether the worker should give up.
//
// The attempt stays live, because S3 may be away for everyone. But its chunk also
// runs elsewhere, and if that ends first, the node is set aside. A worker that has
// no work to lose is set aside sooner: once any other has delivered a result.
func (s *Scheduler) CutOff(id sim.Attempt, message string, hasResult bool, now time.Time) (stop bool) {
	a := s.attempts.live[id]
	if a == nil {
		return !s.nodes.Checked(id, 0)
	}
	s.setPhase(a, sim.JobPlaced, now)
	a.progress.LastContact = now
	if a.s3Error == "" && a.jobID != "" {
		a.s3Error, a.othersReachedS3 = message, time.Time{}
		s.tasks = append(s.tasks, Locate{Attempt: id, JobID: a.jobID, CutOff: true})
		s.addBlocked(a)
	}
	alone := !a.othersReachedS3.IsZero() && now.Sub(a.othersReachedS3) >= s3Grace
	if alone && !hasResult && id.Number <= maxCutOff && s.pool.Slots > 1 && s.setAsideCutOff(a, now) {
		s.attemptLost(a)
	}
	return false
}

// setAsideCutOff has an attempt that waits for S3 hold its slot, if its node is known. The caller must drop the attempt.
func (s *Scheduler) setAsideCutOff(a *attempt, now time.Time) bool {
	if a.node.ID == "" {
		return false
	}
	s.nodes.CutOff(nodehealth.Failure{Attempt: a.id, JobID: a.jobID, Node: a.node, Kind: nodehealth.NoStorage, Message: a.s3Error}, now)
	s.countSlots()
	return true
}

// compareAttempts draws the conclusions for nodes from a result that is about to count.
func (s *Scheduler) compareAttempts(winner *attempt, o *Outcome, now time.Time) {
	if o.Ending == Finished {
		s.nodes.Succeeded(winner.id, now)
	}
	for _, a := range s.blocked {
		switch {
		case a == winner || !s.isBlocked(a) || a.s3Error == "":
		case a.chunk == winner.chunk:
			s.setAsideCutOff(a, now)
		case a.othersReachedS3.IsZero():
			a.othersReachedS3 = now
		}
	}
}

// isBlocked reports whether a live attempt cannot be expected to give a result soon.
// A worker of the first release does not say that it waits for S3: it only never starts SimC.
func (s *Scheduler) isBlocked(a *attempt) bool {
	return s.attempts.live[a.id] == a && (a.s3Error != "" || a.stuckInStartup) && !a.jobEnded()
}

func (s *Scheduler) addBlocked(a *attempt) {
	if !slices.Contains(s.blocked, a) {
		s.blocked = append(s.blocked, a)
	}
}

// retryElsewhere dispatches the chunks for which a slot is held or blocked.
// They do not wait for their sims' turns, because that slot is idle meanwhile.
// Like backup attempts, they are charged as they run.
func (s *Scheduler) retryElsewhere(now time.Time) {
	retry := func(st *simState, c *sim.Chunk) {
		if s.room() > 0 {
			s.dispatch(st, c, now).awaited = true
			s.queue.SetReady(st.entry, st.wantsSlot(now))
		}
	}
	for _, id := range s.nodes.Steering() {
		st := s.sims[id.Sim]
		for _, c := range st.Chunks {
			if c.Number == id.Chunk && len(c.Live) == 0 {
				retry(st, c)
			}
		}
	}
	s.blocked = slices.DeleteFunc(s.blocked, func(a *attempt) bool { return !s.isBlocked(a) })
	for _, a := range s.blocked {
		if len(a.chunk.Live) < min(maxCutOff, s.pool.Slots) && !s.hasHealthySibling(a) && !now.Before(a.nextRetry) {
			a.nextRetry = now.Add(sameNodeBackoff)
			retry(a.sim, a.chunk)
			s.dispatchExtraAttempts(a.sim, a.chunk, now)
		}
	}
}

// expireHolds ends the holds that serve no purpose any more.
func (s *Scheduler) expireHolds(now time.Time) {
	if s.settings.Paused {
		s.nodes.Suspend()
	}
	s.nodes.Expire(now)
}

// purgeReleased removes the jobs whose holds have ended, and counts their slots again.
func (s *Scheduler) purgeReleased() {
	for _, jobID := range s.nodes.TakeReleased() {
		s.purge(Purge{JobID: jobID, Patient: len(s.attempts.pending) > 0})
		s.countSlots()
	}
}

// countSlots leaves the held nodes out of the pool.
func (s *Scheduler) countSlots() { s.pool.Slots = max(s.readyNodes-s.nodes.Held(), 0) }
