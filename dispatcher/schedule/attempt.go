package schedule

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/straggler"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// attempt is the state of a live attempt, from the decision to dispatch it until
// its result counts or it is given up.
type attempt struct {
	id    sim.Attempt
	sim   *simState
	chunk *sim.Chunk
	jobID string
	phase sim.Phase
	// knownSince is when the job was first certain to exist. Only a listing that
	// began later can show that it is gone.
	knownSince time.Time
	progress   straggler.Tracker
	// charged is the slot seconds that the sim's fair share has paid for the attempt so far.
	charged float64

	// restored marks an attempt of an earlier leader, until the first listing.
	restored bool
	// dispatching and collecting are set while that task runs.
	dispatching, collecting bool
	// collectAgain asks for one more Collect, because the result may have arrived
	// after the running one looked for it.
	collectAgain bool
	// uploaded is set once the worker has said that its result is in S3.
	uploaded bool
	// stopping asks the worker to save its finished sets and stop.
	stopping bool
	// backupFailed is set once another attempt of the chunk has failed.
	backupFailed bool

	// failed is set while Locate runs for a failure. outcome is then the result, or nil if the worker died.
	failed  bool
	outcome *Outcome
	// noResult is set once a Collect has found nothing that can be read.
	noResult bool
	// failedRuns is above 0 once the worker has offered to hold its slot.
	failedRuns int
	// s3Error is set while the worker says that it cannot reach S3.
	s3Error string
	// stuckInStartup is set while the worker keeps reporting but SimC is long overdue.
	stuckInStartup bool
	// nextRetry is the earliest time for another attempt beside one that is blocked in either way.
	nextRetry time.Time
	// othersReachedS3 is when another worker's result first arrived after s3Error.
	othersReachedS3 time.Time
	// awaited marks a retry for which another slot stands idle. It gives way to no other sim.
	awaited bool
	// node is known only once Locate has answered.
	node sim.Node
}

func (a *attempt) jobEnded() bool { return a.phase >= sim.JobEnded }

func (a *attempt) order() Order {
	st := a.sim
	return Order{
		Attempt: a.id, Secret: st.Secret, Options: st.Options, Input: st.Input, Engine: st.Engine,
		Round: st.Round, Work: a.chunk.Work, Parallel: a.chunk.Parallel, Threads: st.Threads, Brief: a.chunk.Brief,
	}
}

// attemptTable holds everything that may have a chunk job in Nomad.
type attemptTable struct {
	live map[sim.Attempt]*attempt
	// pending are the live attempts that hold no slot yet, oldest first.
	pending []*attempt
	// purging has the IDs of the jobs that are being removed from Nomad.
	purging map[string]struct{}
	// abandoned are attempts that were given up while their Dispatch was running.
	abandoned map[sim.Attempt]struct{}
}

func newAttemptTable() attemptTable {
	return attemptTable{live: map[sim.Attempt]*attempt{}, purging: map[string]struct{}{}, abandoned: map[sim.Attempt]struct{}{}}
}

// jobs is the most chunk jobs that Nomad can be holding.
func (t *attemptTable) jobs() int { return len(t.live) + len(t.purging) + len(t.abandoned) }

// add starts to track an attempt, as pending. The chunk's Live must list its number.
func (t *attemptTable) add(st *simState, c *sim.Chunk, number int, now time.Time) *attempt {
	a := &attempt{id: sim.Attempt{Sim: st.ID, Chunk: c.Number, Number: number}, sim: st, chunk: c, knownSince: now}
	t.live[a.id], t.pending = a, append(t.pending, a)
	st.attempts = append(st.attempts, a)
	st.user.attempts++
	return a
}

// remove takes an attempt out of the table, its sim and its chunk.
func (t *attemptTable) remove(a *attempt) {
	st := a.sim
	delete(t.live, a.id)
	t.clearPending(a)
	st.attempts = slices.DeleteFunc(st.attempts, func(b *attempt) bool { return b == a })
	st.user.attempts--
	a.chunk.Live = slices.DeleteFunc(a.chunk.Live, func(n int) bool { return n == a.id.Number })
	if a.dispatching {
		t.abandoned[a.id] = struct{}{}
	}
}

// clearPending takes an attempt out of the pending ones, if it is one.
func (t *attemptTable) clearPending(a *attempt) {
	if i := slices.Index(t.pending, a); i >= 0 {
		t.pending = slices.Delete(t.pending, i, i+1)
	}
}

// oldestFirst lists the live attempts, so that no decision depends on the order of a map.
func (t *attemptTable) oldestFirst() []*attempt {
	return slices.SortedFunc(maps.Values(t.live), func(a, b *attempt) int {
		return cmp.Or(a.knownSince.Compare(b.knownSince), cmp.Compare(a.id.Sim, b.id.Sim), a.id.Chunk-b.id.Chunk, a.id.Number-b.id.Number)
	})
}
