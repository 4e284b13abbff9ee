package schedule

import (
	"cmp"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/blame"
	"github.com/simfleet/simfleet/dispatcher/internal/fairqueue"
	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxChunks bounds a sim's live chunks, which keeps its record well under
	// Consul's limit for a value.
	maxChunks = 1500
	// minChunks may be live however long Todo is.
	minChunks = 16
)

// simState is a live sim's record, and what the Scheduler knows about the sim
// beyond that. Only the record survives a change of leader.
type simState struct {
	*sim.Record
	user     *userAccount
	entry    *fairqueue.Entry[*simState]
	attempts []*attempt

	// active is set while the user's limit on running sims lets this one run.
	active bool
	// suspended is set while the record may be out of date: see Suspend.
	suspended bool
	// taskRunning is set during a Seal, Plan, Merge or Archive. A sim has one at a time.
	taskRunning bool
	// backoffUntil holds dispatches back after workers have failed.
	backoffUntil time.Time
	// platformWait holds them back while the pool has no node that the sim's engine runs on.
	platformWait platformWait
	// confirmedError is the latest message with which work has failed on two nodes.
	confirmedError string

	// provisionalPace stands in until a chunk of the round has been timed. It
	// comes from a progress report, or from the round before.
	provisionalPace float64
	threading       sizing.Threading

	// firstInLine is when the sim's first turn came.
	firstInLine time.Time
	// roomMade is set once makeRoom has run for the sim's next dispatch.
	roomMade bool
	// protected is set when the sim's only attempt is withdrawn, and keeps the
	// next one from being withdrawn too.
	protected bool
	// restarted is set once an attempt was stopped early before it had saved a set.
	restarted bool
	// lastChunkAtLoss is the sim's LastChunk when a baseline or a single set lost all its work
	// to let another sim start. No later chunk suffers that until one has finished, which resets it to 0.
	lastChunkAtLoss int

	// touched says that the sim is in Scheduler.touched, and unsaved that its record has changed.
	touched, unsaved bool
}

// measuredPace is the seconds that a unit of this sim takes, or 0 if unknown.
func (st *simState) measuredPace() float64 {
	return cmp.Or(sizing.MeasuredPace(st.Speed), st.provisionalPace)
}

// pace is the seconds that a unit of this sim is expected to take.
func (st *simState) pace(typical sizing.TypicalPace) float64 {
	return cmp.Or(st.measuredPace(), typical.Guess())
}

// underway yields the sim's attempts as package sizing sees them.
func (st *simState) underway(yield func(sizing.Underway) bool) {
	for _, a := range st.attempts {
		left := a.chunk.Work.Units(st.Round) - a.progress.Done.Units
		if !yield(sizing.Underway{UnitsLeft: left, HasSlot: a.phase != sim.JobPending}) {
			return
		}
	}
}

func (st *simState) prober() blame.Prober { return blame.Prober{Record: st.Record} }

// wantsSlot reports whether the sim has something to dispatch now.
func (st *simState) wantsSlot(now time.Time) bool {
	switch {
	case !st.active || st.suspended || now.Before(st.backoffUntil):
		return false
	case st.ChunkWithoutAttempt() != nil:
		return true
	}
	return len(st.Todo) > 0 && len(st.Chunks) < st.chunkLimit() && !st.prober().Exhausted() && !st.prober().AwaitsBaseline()
}

// chunkLimit is the most chunks that the sim may have at once. A chunk that fails
// returns to Todo as several items, so the limit falls as Todo grows, which
// bounds the two together.
func (st *simState) chunkLimit() int { return max(maxChunks-len(st.Todo)/2, minChunks) }
