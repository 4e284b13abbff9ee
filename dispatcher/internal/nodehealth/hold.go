package nodehealth

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// MaxSetAside is how long a node stays set aside without passing its check. It then
	// gets work again, in case only that one chunk fails on it.
	MaxSetAside = time.Hour
	// A node is set aside only once the chunk has failed on it so many times in a
	// row. A crash takes more, because it may have been chance.
	minFailedRuns  = 3
	minCrashedRuns = 10
)

// Hold is a worker that keeps its slot after a failure.
type Hold struct {
	Failure
	// Since is when the hold began or, later, when its node was found at fault.
	Since time.Time
	// atFault says that the failure is not the work's: SimC does not start, or the
	// chunk has succeeded elsewhere. Until then the hold only steers the chunk to another node.
	atFault bool
}

// setAside reports whether the node is at fault, and its failure was no fluke.
func (h *Hold) setAside() bool {
	switch h.Kind {
	case NoStorage:
		return h.atFault
	case Crashed:
		return h.atFault && h.Runs >= minCrashedRuns
	}
	return h.atFault && h.Runs >= minFailedRuns
}

// hold takes up a worker's offer to hold its slot, if the pool can afford that.
// A bad input must not idle many good nodes, so a sim gets a second hold, and half
// of the pool gets held, only for a chunk that has come back to the same node.
func (t *Tracker) hold(f Failure, repeated bool, now time.Time) bool {
	if f.Runs == 0 || !t.pool[f.Node.ID] || t.Slots() <= 1 {
		return false
	}
	if !repeated && !f.Kind.pointsToNode() {
		steering := t.countHolds(func(h *Hold) bool { return !h.atFault })
		ofSim := t.countHolds(func(h *Hold) bool { return !h.atFault && h.Attempt.Sim == f.Attempt.Sim })
		if ofSim > 0 || steering >= len(t.pool)/2 {
			return false
		}
	}
	t.holds = append(t.holds, &Hold{Failure: f, Since: now, atFault: f.Kind == NoEngine})
	return true
}

// CutOff sets aside the node of a worker that cannot reach S3, although another
// worker can.
func (t *Tracker) CutOff(f Failure, now time.Time) {
	t.holds = append(t.holds, &Hold{Failure: f, Since: now, atFault: true})
}

// Checked takes a worker's count of its failed runs, and reports whether it should go on holding its slot.
func (t *Tracker) Checked(a sim.Attempt, runs int) bool {
	i := slices.IndexFunc(t.holds, func(h *Hold) bool { return h.Attempt == a })
	if i >= 0 {
		t.holds[i].Runs = max(t.holds[i].Runs, runs)
	}
	return i >= 0
}

// Recovered tells that a worker is past its trouble with S3, which ends a hold for that reason.
func (t *Tracker) Recovered(a sim.Attempt) {
	t.release(func(h *Hold) bool { return h.Attempt == a && h.Kind == NoStorage })
}

// Holds reports whether a job holds a slot.
func (t *Tracker) Holds(jobID string) bool {
	return slices.ContainsFunc(t.holds, func(h *Hold) bool { return h.JobID == jobID })
}

// KeepRunning ends the holds whose jobs no longer run, as after a check that has
// passed. The listing must have begun after the hold did.
func (t *Tracker) KeepRunning(listing []sim.Job, began time.Time) {
	t.release(func(h *Hold) bool {
		i := slices.IndexFunc(listing, func(job sim.Job) bool { return job.ID == h.JobID })
		return began.After(h.Since) && (i < 0 || listing[i].Phase != sim.JobPlaced) || i >= 0 && listing[i].Phase >= sim.JobEnded
	})
}

// Expire ends the holds that have lasted too long, and those that steer work to
// other nodes when there are none left.
func (t *Tracker) Expire(now time.Time) {
	stuck := t.Slots() == 0
	t.release(func(h *Hold) bool {
		if h.setAside() {
			return now.Sub(h.Since) >= MaxSetAside
		}
		return now.Sub(h.Since) >= Patience || stuck && !h.atFault
	})
}

// Steering lists the failed attempts that hold a slot until their chunks have run elsewhere.
func (t *Tracker) Steering() (attempts []sim.Attempt) {
	for _, h := range t.holds {
		if !h.atFault {
			attempts = append(attempts, h.Attempt)
		}
	}
	return attempts
}

// SetAside lists the nodes that are set aside, oldest first.
func (t *Tracker) SetAside() (nodes []sim.SetAside) {
	for _, h := range t.holds {
		if h.setAside() && h.Node.ID != "" {
			nodes = append(nodes, sim.SetAside{Node: h.Node, JobID: h.JobID, Since: h.Since, Reason: h.Kind.describe(), Detail: h.Message})
		}
	}
	return nodes
}

func (k Kind) describe() string {
	switch k {
	case NoEngine:
		return "SimC does not start"
	case NoBuild:
		return "an engine that runs on another node does not start"
	case IllegalInstruction:
		return "SimC crashes with an illegal instruction"
	case NoStorage:
		return "it cannot reach S3"
	case Rejected:
		return "SimC rejects work that runs on another node"
	}
	return "SimC crashes on work that runs on another node"
}

// Held is how many nodes of the pool are held, and so are no slots.
func (t *Tracker) Held() int { return t.countHolds(func(h *Hold) bool { return t.pool[h.Node.ID] }) }

// Slots is how many nodes of the pool are not held.
func (t *Tracker) Slots() int { return max(len(t.pool)-t.Held(), 0) }

// TakeReleased returns the jobs whose holds have ended since the last call. The caller must purge them.
func (t *Tracker) TakeReleased() (jobIDs []string) {
	jobIDs, t.released = t.released, nil
	return jobIDs
}

func (t *Tracker) release(over func(*Hold) bool) {
	t.holds = slices.DeleteFunc(t.holds, func(h *Hold) bool {
		if !over(h) {
			return false
		}
		t.released = append(t.released, h.JobID)
		return true
	})
}

func (t *Tracker) countHolds(matches func(*Hold) bool) (n int) {
	for _, h := range t.holds {
		if matches(h) {
			n++
		}
	}
	return n
}
