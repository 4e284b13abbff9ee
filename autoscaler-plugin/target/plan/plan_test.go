package plan_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	require.Equal(t, want, got)
}

func TestFromZeroToZero(t *testing.T) {
	m := newModel(t, 0, "spot", "demand")
	expect(t, m.ask(2), "resize spot 2")
	expect(t, m.step())
	m.join()
	expect(t, m.ask(0), "retire spot-2", "retire spot-1")
	expect(t, m.step(), "terminate spot-2", "terminate spot-1")
	expect(t, m.step(), "purge spot-1", "purge spot-2")
	expect(t, m.step())
}

func TestNodesAtRiskGoFirstThenIdleOnesAndABusyOneFinishes(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(3)
	m.node("spot-1").AtRisk, m.node("spot-1").Busy, m.node("spot-3").Busy = true, true, true
	expect(t, m.ask(1), "retire spot-1", "retire spot-2")
	m.node("spot-2").Busy = true // A chunk was placed just before.
	m.now = m.now.Add(24 * time.Hour)
	expect(t, m.step())
	m.node("spot-1").Busy = false
	expect(t, m.step(), "terminate spot-1")
}

func TestANodeThatIsSetAsideIsReplacedAndNotRestored(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(2)
	m.node("spot-1").SetAside = true
	expect(t, m.step(), "resize spot 3", "retire spot-1")
	expect(t, m.step(), "terminate spot-1")
	m.join()
	m.step()
	expect(t, m.instances(), "spot-2", "spot-3")
}

func TestDemandCallsOffAScaleInBeforeItLaunches(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(2)
	m.node("spot-1").Busy, m.node("spot-2").Busy, m.node("spot-2").AtRisk = true, true, true
	m.ask(0)
	expect(t, m.ask(1), "restore spot-1")
	expect(t, m.ask(4), "restore spot-2", "resize spot 4")
}

func TestABootingInstanceIsNotEndedAndDoesNotDisplaceAReadyOne(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(1)
	m.node("spot-1").Busy = true
	m.ask(2)
	expect(t, m.ask(1))
	m.join()
	expect(t, m.step(), "retire spot-2")
}

func TestScaleInWaitsForItsDelayAndScaleOutDoesNot(t *testing.T) {
	m := newModel(t, 3*interval, "spot")
	m.grow(1)
	expect(t, m.ask(0))
	require.Zero(t, m.size())
	expect(t, m.step())
	expect(t, m.step(), "retire spot-1")
	expect(t, m.ask(2), "restore spot-1", "resize spot 2")
}

func TestAShortageMovesDownTheListAndBack(t *testing.T) {
	m := newModel(t, 0, "spot", "other", "demand")
	m.capacity["spot"], m.capacity["other"] = 1, 0
	expect(t, m.ask(3), "resize spot 3")
	expect(t, m.step(), "resize other 2")
	expect(t, m.step(), "resize demand 2")
	m.join()
	expect(t, m.restart())
	require.Equal(t, 3, m.size())

	m.capacity["spot"] = 10
	m.step()
	expect(t, m.step(), "resize other 0") // The on-demand nodes work until the others have joined.
	m.join()
	expect(t, m.step(), "retire demand-2", "retire demand-1")
	m.step()
	expect(t, m.instances(), "spot-1", "spot-2", "spot-3")
}

func TestAFullGroupOverflowsAndAnOldShortageDoesNot(t *testing.T) {
	m := newModel(t, 0, "spot", "demand")
	m.group("spot").Short = true
	expect(t, m.ask(10), "resize spot 10")
	expect(t, m.ask(99), "resize demand 10")
	require.Equal(t, 20, m.size())
}

func TestAGroupThatLaunchesNothingForAnyReasonIsPassedOver(t *testing.T) {
	m := newModel(t, 0, "spot", "demand")
	m.capacity["spot"] = 0
	m.ask(1)
	m.group("spot").Short = false
	expect(t, m.step())
	m.group("spot").Short, m.now = false, m.now.Add(joinTimeout)
	expect(t, m.step(), "resize demand 1")
}

func TestAGroupsMinimumCountsAndIsNeverFought(t *testing.T) {
	m := newModel(t, 0, "spot", "demand")
	m.group("demand").Min, m.group("demand").Desired = 2, 2
	m.step()
	require.Equal(t, 2, m.size())
	require.False(t, m.planner.Ask(0, m.now))
	expect(t, m.ask(3), "resize spot 1")
	m.join()
	expect(t, m.ask(0), "retire spot-1")
	m.step()
	m.step()

	m.group("demand").Min = 0
	expect(t, m.step(), "resize spot 2")
	require.Equal(t, 2, m.size(), "the policy may want these nodes, and has had no need to say so")
	expect(t, m.ask(1), "retire demand-2")
}

func TestNodesOfAnOperatorOrAnotherPoolAreLeftAloneAndDoNotCount(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(3)
	m.operatorTakes("spot-1")
	m.node("spot-2").Foreign = true
	m.node("spot-3").Draining = true
	expect(t, m.ask(1), "resize spot 4")
	m.join()
	expect(t, m.ask(0), "retire spot-4")
	expect(t, m.step(), "terminate spot-4")
	m.node("spot-1").Ready, m.node("spot-2").Ready, m.now = false, false, m.now.Add(joinTimeout)
	expect(t, m.step(), "purge spot-4")
}

func TestANodeThatAnOperatorTakesOverIsNoLongerOurs(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(1)
	m.ask(0)
	m.node("spot-1").Draining = true
	expect(t, m.step())
	m.node("spot-1").Draining = false
	expect(t, m.step())
}

func TestCleanUp(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(2)
	m.ask(3)
	m.lose("spot-1")
	m.node("spot-2").Ready, m.node("spot-2").Changed = false, m.now
	expect(t, m.step())
	m.node("spot-1").Ready = false
	expect(t, m.step(), "purge spot-1")
	m.now = m.now.Add(joinTimeout - 3*interval)
	expect(t, m.step(), "resize spot 5", "terminate spot-2", "terminate spot-3")
	expect(t, m.instances(), "spot-4", "spot-5", "spot-6")
}

func TestANodeWithANoticeIsReplacedOnceAndLeftToSaveItsWork(t *testing.T) {
	m := newModel(t, 0, "spot")
	m.grow(1)
	n := m.node("spot-1")
	n.Busy, n.Eligible, n.Noticed = true, false, true
	expect(t, m.step())
	m.detach("spot-1")
	expect(t, m.step())
	expect(t, m.instances(), "spot-2")
	m.lose("spot-1")
	n.Ready = false
	expect(t, m.step(), "purge spot-1")
}

func TestARestartFinishesAScaleIn(t *testing.T) {
	m := newModel(t, time.Second, "spot")
	m.grow(2)
	m.ask(1)
	expect(t, m.restart(), "terminate spot-2")
	require.Equal(t, 1, m.size())
}

// The model checks the promises at every step. Left in peace, the pool must then
// come to rest at its size, in the first group.
func TestNoHistoryBreaksAPromiseOrLeavesThePoolAstray(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t, 0, "spot", "demand")
		m.fails = func() bool { return rapid.IntRange(0, 9).Draw(t, "failure") == 9 }
		some := func(t *rapid.T) int { return rapid.IntRange(0, 5).Draw(t, "n") }
		onNode := func(change func(id string)) func(*rapid.T) {
			return func(t *rapid.T) {
				if len(m.Nodes) > 0 {
					change(rapid.SampledFrom(m.Nodes).Draw(t, "node").ID)
				}
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"ask":      func(t *rapid.T) { m.ask(some(t)) },
			"step":     func(*rapid.T) { m.step() },
			"join":     func(*rapid.T) { m.join() },
			"restart":  func(*rapid.T) { m.restart() },
			"wait":     func(*rapid.T) { m.now = m.now.Add(joinTimeout) },
			"capacity": func(t *rapid.T) { m.capacity["spot"] = some(t) },
			"floor":    func(t *rapid.T) { m.group("spot").Min = some(t); m.launch(m.group("spot")) },
			"chunk":    onNode(func(id string) { m.node(id).Busy = m.node(id).Eligible && !m.node(id).Busy }),
			"silence":  onNode(func(id string) { m.node(id).Ready, m.node(id).Changed = !m.node(id).Ready, m.now }),
			"lose":     onNode(m.lose),
			"operator": onNode(func(id string) {
				if n := m.node(id); n.Eligible && !n.Recorded && len(m.operators) < 3 {
					m.operatorTakes(id)
				}
			}),
		})

		m.fails, m.capacity["spot"], m.group("spot").Min = func() bool { return false }, 10, 0
		size := some(t)
		for range 10 {
			m.join()
			for i := range m.Nodes {
				m.Nodes[i].Busy, m.Nodes[i].Ready = false, !m.Nodes[i].Gone
			}
			m.ask(size)
		}
		require.Empty(t, m.step())
		ours := slices.DeleteFunc(m.instances(), func(id string) bool { return m.operators[id] })
		require.Len(t, ours, size)
		for _, id := range ours {
			require.True(t, m.node(id).Eligible)
			require.Contains(t, id, "spot")
		}
	})
}
