package schedule

import (
	"cmp"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/straggler"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Progress is a worker's report on its chunk.
type Progress struct {
	// Baseline is the finished fraction of the baseline, and Sets the number
	// of finished sets plus the fraction of the current one.
	Baseline, Sets float64
	// Seconds is the time since SimC began to simulate.
	Seconds float64
	// RunsPerSet is the mean number of SimC runs that a set is divided into, or 0 if none is divided.
	RunsPerSet float64
}

// Dispatched answers a Dispatch with the ID of the job.
func (s *Scheduler) Dispatched(t Dispatch, jobID string, now time.Time) {
	delete(s.attempts.abandoned, t.Attempt)
	a := s.attempts.live[t.Attempt]
	if a == nil {
		s.purge(Purge{JobID: jobID})
		return
	}
	a.dispatching, a.knownSince = false, now
	a.jobID = cmp.Or(a.jobID, jobID)
}

// Listed takes all chunk jobs that Nomad held at some moment after began. Jobs
// that no record knows are purged, so the driver must have confirmed that it
// still leads after the listing returned.
func (s *Scheduler) Listed(jobs []sim.Job, began, now time.Time) {
	s.nodes.KeepRunning(jobs, began)
	present := make(map[string]struct{}, len(jobs))
	for _, job := range jobs {
		present[job.ID] = struct{}{}
		s.Observed(job, now)
	}
	for _, a := range s.attempts.oldestFirst() {
		if _, ok := present[a.jobID]; !ok && !a.dispatching && !a.jobEnded() && (a.restored || began.After(a.knownSince)) {
			s.setPhase(a, sim.JobEnded, now)
		}
		a.restored = false
	}
	if !s.synced {
		s.synced = true
		s.activateWaiting(s.accounts.users()...)
	}
}

// Observed takes the state of one chunk job.
func (s *Scheduler) Observed(job sim.Job, now time.Time) {
	a := s.attempts.live[job.Attempt]
	if a == nil || (a.jobID != "" && a.jobID != job.ID) {
		s.purge(Purge{JobID: job.ID})
		return
	}
	a.jobID = job.ID
	s.setPhase(a, job.Phase, now)
}

// Reported takes a worker's progress. It returns whether the worker should
// save its finished sets and stop.
func (s *Scheduler) Reported(id sim.Attempt, p Progress, now time.Time) (stop bool) {
	a := s.attempts.live[id]
	if a == nil {
		s.nodes.Recovered(id)
		return true
	}
	a.s3Error = ""
	s.setPhase(a, sim.JobPlaced, now)
	a.progress.Record(straggler.Report(p), a.chunk.Work, a.sim.Round, now)
	if a.stuckInStartup = a.progress.StuckInStartup(now); a.stuckInStartup {
		s.addBlocked(a)
	}
	if pace := a.progress.Done.Pace(); pace > 0 {
		a.sim.provisionalPace = pace
	}
	if !a.jobEnded() {
		s.correctCharge(a, now)
	}
	s.limitDuration(a)
	return a.stopping
}

// Uploaded takes a worker's notice that its result is in S3, which saves waiting
// for Nomad to report the end of the job.
func (s *Scheduler) Uploaded(id sim.Attempt, now time.Time) {
	if a := s.attempts.live[id]; a != nil {
		s.setPhase(a, sim.JobPlaced, now)
		a.progress.LastContact, a.uploaded, a.s3Error, a.stuckInStartup = now, true, "", false
		s.collect(a)
	}
}

// Purged answers a Purge.
func (s *Scheduler) Purged(t Purge) { delete(s.attempts.purging, t.JobID) }

// setPhase moves an attempt's job to a new phase, and looks for its result once it has ended.
func (s *Scheduler) setPhase(a *attempt, phase sim.Phase, now time.Time) {
	if a.jobEnded() || a.phase == phase {
		return
	}
	switch phase {
	case sim.JobPending:
		if now.Sub(a.progress.LastContact) < straggler.MaxSilence {
			return // the worker is reporting, so the listing is out of date
		}
		// The job had a slot, so its node was lost and Nomad has queued a replacement.
		// End the attempt instead: its worker may have uploaded a result, and if not,
		// the next dispatch should follow the fair order.
		phase = sim.JobEnded
	case sim.JobPlaced:
		a.progress.Placed = now
		if st := a.sim; st.State == sim.Queued {
			st.State, st.Started = sim.Running, now
			s.changed(st)
		}
		a.sim.protected = false
	}
	s.attempts.clearPending(a)
	a.phase = phase
	if a.jobEnded() {
		s.collect(a)
	}
}

// collect starts a Collect for the attempt, or asks for one after the one that runs.
func (s *Scheduler) collect(a *attempt) {
	if a.collecting {
		a.collectAgain = true
		return
	}
	a.collecting = true
	s.tasks = append(s.tasks, Collect{a.order()})
}

// purge starts a Purge, unless the job's ID is unknown, one runs already, or the job is to hold its slot.
func (s *Scheduler) purge(t Purge) {
	if _, already := s.attempts.purging[t.JobID]; t.JobID != "" && !already && !s.nodes.Holds(t.JobID) {
		s.attempts.purging[t.JobID] = struct{}{}
		s.tasks = append(s.tasks, t)
	}
}

// dropAttempt forgets an attempt and purges its job. Its chunk stays, and is
// dispatched again if this was its only attempt.
func (s *Scheduler) dropAttempt(a *attempt) {
	s.attempts.remove(a)
	s.settleCharge(a)
	a.countHeldTime()
	s.purge(Purge{JobID: a.jobID, Patient: a.uploaded && !a.jobEnded() && len(s.attempts.pending) > 0})
	s.changed(a.sim)
}

// dropChunk removes a chunk with all its attempts. The caller must put its work
// back in Todo or count it as settled.
func (s *Scheduler) dropChunk(st *simState, c *sim.Chunk) {
	for len(c.Live) > 0 {
		s.dropAttempt(s.attempts.live[sim.Attempt{Sim: st.ID, Chunk: c.Number, Number: c.Live[0]}])
	}
	s.nodes.Forget(st.ID, c.Number)
	st.Chunks = slices.DeleteFunc(st.Chunks, func(d *sim.Chunk) bool { return d == c })
}
