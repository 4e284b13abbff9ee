// Package nodehealth tells a bad node from bad work, by running work that has
// failed on another node. If it fails there too, the work is to blame. If it
// succeeds, the first node is set aside.
//
// Nomad cannot be told to keep one dispatch off a node. So a worker whose run has
// failed offers to hold its slot, and while it does, nothing else can be placed
// there. A hold first steers the chunk's next attempt elsewhere, and then, if the
// node is set aside, keeps all work off it. Meanwhile the worker runs the chunk
// again and again as a check, and exits when that passes.
//
// A hold also steers a chunk past a node of another platform than its engine's
// (platform.go). Such a node is never set aside.
//
// A worker's word only ever counts against its own node, and which node that is
// comes from Nomad. The package does no I/O and stores nothing: a new leader purges
// the holds, and finds a bad node again by its next failure.
package nodehealth

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// Patience is how long failed work waits for another node. After that, a further
	// failure is blamed on the work, so that a sim ends even if no other node ever frees up.
	Patience = 5 * time.Minute
	// maxNodesTried bounds the nodes that are tried after a failure that points to the node.
	maxNodesTried = 5
	// maxRemembered bounds a chunk's history while nodes come and go.
	maxRemembered = 64
)

// Kind is a way in which an attempt fails. Only failures of one kind confirm each other.
type Kind int

// The kinds of failure.
const (
	// NoEngine could not start the node's own SimC.
	NoEngine Kind = iota
	// NoBuild could not start the build that its sim is pinned to. That may be so on every node.
	NoBuild
	// IllegalInstruction is a crash that a build for another processor gives.
	IllegalInstruction
	// NoStorage is a worker that cannot reach S3, and is still trying.
	NoStorage
	// NoResult is a worker that died, or whose upload cannot be used.
	NoResult
	// Rejected is an error of SimC's own, from a bad input or from an older build.
	Rejected
	// Crashed is any other crash or a hang. Some builds do that at random on every node.
	Crashed
	// otherPlatform is the kind of a hold that Misplaced has begun.
	otherPlatform
)

// pointsToNode reports whether an input is unlikely to be the cause.
func (k Kind) pointsToNode() bool { return k <= NoStorage }

// Failure is an attempt that has failed on a node that is still there.
type Failure struct {
	Attempt sim.Attempt
	JobID   string
	// Node is where Nomad ran the attempt. It is zero if Nomad no longer knows.
	Node    sim.Node
	Kind    Kind
	Message string
	// Platform is that of the sim's engine. Only nodes that it runs on are worth a try.
	Platform sim.Platform
	// Named is the set that SimC's error names, if any.
	Named sim.Span
	// Runs is how often the worker says that the chunk has failed for it. It is 0
	// for a worker that does not offer to hold its slot.
	Runs int
}

// Verdict is what follows from a Failure.
type Verdict struct {
	// Blame says that the failure counts against the work. Otherwise the chunk must run again.
	Blame bool
	// Disputed says, with Blame, that no other node has named the same set.
	Disputed bool
	// SameMessage says, with Blame, that another node has failed with the same words.
	SameMessage bool
	// Held says that the attempt's job now holds its slot, and must not be purged.
	Held bool
	// BackOff says that the chunk has come back to a node that cannot be held.
	BackOff bool
}

// chunkID names a chunk of a sim.
type chunkID struct {
	sim    string
	number int
}

func chunkOf(a sim.Attempt) chunkID { return chunkID{a.Sim, a.Chunk} }

// history is how a chunk has failed so far: once for each node and kind.
type history struct {
	since    time.Time
	failures []Failure
	// bounced is set once the chunk has come back to a node that is not held, while it has yet to try another.
	// That matters even if the work is blamed, since a chunk runs again after its worker has died.
	bounced bool
}

// Tracker remembers the failures of live chunks, and the slots that are held. The zero value is ready to use.
type Tracker struct {
	// pool has the IDs of the nodes to which Nomad would give a chunk.
	pool      map[string]bool
	platforms map[string]sim.Platform
	histories map[chunkID]*history
	// holds are oldest first.
	holds []*Hold
	// released has the jobs whose holds have ended since the last TakeReleased.
	released []string
}

// SetPool tells which nodes can take a chunk, the held ones included.
func (t *Tracker) SetPool(nodeIDs []string) {
	t.pool = make(map[string]bool, len(nodeIDs))
	for _, id := range nodeIDs {
		t.pool[id] = true
	}
}

// Failed records a failure, and decides what follows from it.
func (t *Tracker) Failed(f Failure, now time.Time) Verdict {
	h := t.historyOf(f.Attempt, now)
	var others []Failure // of the same kind, on other nodes
	repeated := f.Node.ID == ""
	for _, earlier := range h.failures {
		switch {
		case earlier.Kind != f.Kind:
		case earlier.Node.ID == f.Node.ID:
			repeated = true
		default:
			others = append(others, earlier)
		}
	}
	if !repeated && len(h.failures) < maxRemembered {
		h.failures = append(h.failures, f)
	}
	if f.Kind == NoEngine && f.Runs > 0 && t.pool[f.Node.ID] && t.Slots() <= 1 {
		// The pool's last slot is never held, so the chunk would be steered here again and again.
		// Freeing the nodes that wait for its result lets this one be held instead.
		t.release(func(h *Hold) bool { return chunkOf(h.Attempt) == chunkOf(f.Attempt) && !h.atFault })
	}
	needed := 1
	if f.Kind.pointsToNode() {
		needed = maxNodesTried - 1
	}
	confirmed := len(others) >= needed && f.Node.ID != ""
	switch {
	case f.Kind == NoEngine && t.hold(f, repeated, now):
		return Verdict{Held: true}
	case confirmed || t.pool[f.Node.ID] && !t.hasUntriedNode(h, f):
		h.bounced = h.bounced || repeated && t.hasUntriedNode(h, f)
		namesSame := func(other Failure) bool { return other.Named.Len() > 0 && other.Named.Lo == f.Named.Lo }
		return Verdict{
			Blame: true, Disputed: f.Named.Len() > 0 && len(others) > 0 && !slices.ContainsFunc(others, namesSame),
			SameMessage: slices.ContainsFunc(others, func(other Failure) bool { return other.Message == f.Message }),
		}
	case repeated && now.Sub(h.since) >= Patience:
		h.bounced = true
		return Verdict{Blame: true}
	case t.hold(f, repeated, now):
		return Verdict{Held: true}
	}
	h.bounced = h.bounced || repeated
	return Verdict{BackOff: repeated}
}

// ExtraAttempts is how many attempts should be dispatched together with this one.
// A worker that dies, or an older one, cannot hold its slot, and Nomad may pick
// its node every time. With one attempt for each such node, a further one lands elsewhere.
func (t *Tracker) ExtraAttempts(a sim.Attempt) int {
	if h := t.histories[chunkOf(a)]; h != nil && h.bounced {
		return min(len(h.failures), maxNodesTried-1)
	}
	return 0
}

func (t *Tracker) historyOf(a sim.Attempt, now time.Time) *history {
	if t.histories == nil {
		t.histories = map[chunkID]*history{}
	}
	id := chunkOf(a)
	if t.histories[id] == nil {
		t.histories[id] = &history{since: now}
	}
	return t.histories[id]
}

// HasFailed reports whether an attempt is the retry of a chunk that has failed. It
// should be left to run to its end, since only that shows who was at fault.
func (t *Tracker) HasFailed(a sim.Attempt) bool { return t.histories[chunkOf(a)] != nil }

// hasUntriedNode reports whether some node could still run the chunk without a failure of the same kind as the latest.
func (t *Tracker) hasUntriedNode(h *history, latest Failure) bool {
	ruledOut := map[string]bool{}
	for _, f := range h.failures {
		if f.Kind == latest.Kind || f.Kind.pointsToNode() {
			ruledOut[f.Node.ID] = true
		}
	}
	for _, hold := range t.holds {
		if hold.setAside() {
			ruledOut[hold.Node.ID] = true
		}
	}
	for id := range t.pool {
		if !ruledOut[id] && t.Suits(id, latest.Platform) {
			return true
		}
	}
	return false
}

// Succeeded tells that an attempt has run its chunk to the end. That contradicts
// the workers that still hold a slot because the chunk fails for them.
func (t *Tracker) Succeeded(a sim.Attempt, now time.Time) {
	for _, hold := range t.holds {
		if chunkOf(hold.Attempt) == chunkOf(a) && !hold.atFault && hold.Kind != otherPlatform && t.mayFault() {
			hold.atFault, hold.Since = true, now
		}
	}
}

// mayFault reports whether one more node may be found at fault by another's success.
// The node that succeeded may be the odd one, with a newer build or a forged
// result. So such findings never take more than half of the pool.
func (t *Tracker) mayFault() bool {
	return t.countHolds(func(h *Hold) bool { return h.atFault && h.Kind != NoEngine && h.Kind != NoStorage }) < len(t.pool)/2
}

// Forget drops what is known of a chunk that no longer exists, and ends the holds that waited for its result.
func (t *Tracker) Forget(simID string, chunk int) {
	id := chunkID{simID, chunk}
	delete(t.histories, id)
	t.release(func(h *Hold) bool { return chunkOf(h.Attempt) == id && !h.atFault })
}

// Suspend drops all that waits for another node, for when no work is dispatched
// and waiting therefore shows nothing.
func (t *Tracker) Suspend() {
	clear(t.histories)
	t.release(func(h *Hold) bool { return !h.atFault })
}
