package nodehealth

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func poolOf(nodes ...string) *Tracker {
	t := &Tracker{}
	t.SetPool(nodes)
	return t
}

// failure is one of a sim's only chunk, from a worker that has seen it three times and offers to hold its slot.
func failure(simID, node string, kind Kind) Failure {
	return Failure{
		Attempt: sim.Attempt{Sim: simID, Chunk: 1, Number: int(node[0])}, JobID: simID + " on " + node,
		Node: sim.Node{ID: node, Name: node}, Kind: kind, Runs: minFailedRuns,
	}
}

// succeed ends a sim's chunk with a result.
func succeed(t *Tracker, simID string) {
	t.Succeeded(sim.Attempt{Sim: simID, Chunk: 1}, start)
	t.Forget(simID, 1)
}

func TestWorkThatFailsOnTwoNodesIsBlamedAndNoNodeIs(t *testing.T) {
	nodes := poolOf("a", "b", "c")
	require.Equal(t, Verdict{Held: true}, nodes.Failed(failure("bad", "a", Rejected), start))
	assert.Equal(t, Verdict{Blame: true, SameMessage: true}, nodes.Failed(failure("bad", "b", Rejected), start))
	nodes.Forget("bad", 1)
	assert.Equal(t, []string{"bad on a"}, nodes.TakeReleased())
	assert.Empty(t, nodes.SetAside())
}

func TestBadWorkDoesNotWaitForALastNodeWithoutSimC(t *testing.T) {
	nodes := poolOf("a", "b")
	require.Equal(t, Verdict{Held: true}, nodes.Failed(failure("bad", "a", Rejected), start))
	require.Equal(t, Verdict{Held: true}, nodes.Failed(failure("bad", "b", NoEngine), start))
	assert.Equal(t, []string{"bad on a"}, nodes.TakeReleased())
	assert.Equal(t, Verdict{Blame: true}, nodes.Failed(failure("bad", "a", Rejected), start))
	require.Len(t, nodes.SetAside(), 1)
	assert.Equal(t, "b", nodes.SetAside()[0].Name)
}

func TestANodeIsSetAsideOnceTheWorkSucceedsElsewhere(t *testing.T) {
	nodes := poolOf("a", "b", "c")
	nodes.Failed(failure("good", "a", Rejected), start)
	require.Empty(t, nodes.SetAside())
	succeed(nodes, "good")
	require.Len(t, nodes.SetAside(), 1)
	assert.Equal(t, 2, nodes.Slots())

	nodes.Expire(start.Add(MaxSetAside))
	assert.Equal(t, []string{"good on a"}, nodes.TakeReleased())
}

func TestACrashMustRepeatManyTimesToSetANodeAside(t *testing.T) {
	nodes, crash := poolOf("a", "b"), failure("flaky", "a", Crashed)
	nodes.Failed(crash, start)
	succeed(nodes, "flaky")
	nodes.Checked(crash.Attempt, minCrashedRuns-1)
	assert.Empty(t, nodes.SetAside())
	nodes.Checked(crash.Attempt, minCrashedRuns)
	assert.Len(t, nodes.SetAside(), 1)
}

func TestFailuresOfDifferentKindsDoNotConfirmEachOther(t *testing.T) {
	nodes := poolOf("a", "b", "c", "d")
	assert.False(t, nodes.Failed(failure("good", "a", IllegalInstruction), start).Blame)
	assert.False(t, nodes.Failed(failure("good", "b", IllegalInstruction), start).Blame)
	assert.False(t, nodes.Failed(failure("good", "c", Rejected), start).Blame)
}

func TestNodesThatNameDifferentSetsDispute(t *testing.T) {
	nodes, first, second := poolOf("a", "b"), failure("sim", "a", Rejected), failure("sim", "b", Rejected)
	first.Named, second.Named = sim.SpanOf(1), sim.SpanOf(2)
	nodes.Failed(first, start)
	assert.True(t, nodes.Failed(second, start).Disputed)
}

func TestWorkIsBlamedOnOneNodeOnlyIfItFindsNoOther(t *testing.T) {
	f := failure("bad", "a", Rejected)
	f.Runs = 0
	assert.True(t, poolOf("a").Failed(f, start).Blame)
	assert.False(t, poolOf("b").Failed(f, start).Blame, "the node has left, and the one that is there is untried")

	nodes := poolOf("a", "b")
	assert.Equal(t, Verdict{}, nodes.Failed(f, start))
	assert.Equal(t, Verdict{BackOff: true}, nodes.Failed(f, start.Add(Patience-time.Second)))
	assert.Equal(t, Verdict{Blame: true}, nodes.Failed(f, start.Add(Patience)))
}

func TestOneNodeThatAcceptsWhatAllOthersRejectCannotEmptyThePool(t *testing.T) {
	nodes := poolOf("a", "b", "c", "d", "odd")
	for _, node := range []string{"a", "b", "c", "d"} {
		nodes.Failed(failure("sim-"+node, node, Rejected), start)
		succeed(nodes, "sim-"+node)
	}
	assert.Len(t, nodes.SetAside(), 2)
}

func TestTheLastSlotIsNeverHeld(t *testing.T) {
	nodes := poolOf("a", "b")
	assert.True(t, nodes.Failed(failure("sim", "a", NoEngine), start).Held)
	assert.True(t, nodes.Failed(failure("sim", "b", NoEngine), start).Blame)
}
