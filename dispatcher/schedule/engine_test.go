package schedule_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const amd, arm sim.Platform = "linux/amd64", "linux/arm64"

// platformPool plays Nomad and the workers for nodes of several platforms, which one
// machine cannot have. Like Nomad, it gives a chunk to the first free node, whichever that is.
type platformPool struct {
	*testing.T
	core    *schedule.Scheduler
	now     time.Time
	nodes   []*platformNode
	pending []schedule.Order
	// ranOn has the node of each job that was placed.
	ranOn      map[string]*platformNode
	ended      map[string]*sim.Record
	dispatches int
	// everSetAside has the nodes that were set aside at any time.
	everSetAside map[string]bool
}

type platformNode struct {
	id       string
	platform sim.Platform
	// cannotStart reports whether SimC fails to start there, although the platform is right. It may be nil.
	cannotStart func(sim.Engine) bool
	job         *schedule.Order
	doneAt      time.Time
	failedRuns  int
}

func newPlatformPool(t *testing.T, platforms ...sim.Platform) *platformPool {
	p := &platformPool{
		T: t, core: schedule.New(settings.Default()), now: time.Now(),
		ranOn: map[string]*platformNode{}, ended: map[string]*sim.Record{}, everSetAside: map[string]bool{},
	}
	p.core.Listed(nil, p.now, p.now)
	p.join(platforms...)
	return p
}

// join adds nodes, which Nomad then prefers to the others.
func (p *platformPool) join(platforms ...sim.Platform) {
	for _, platform := range platforms {
		p.nodes = slices.Insert(p.nodes, 0, &platformNode{id: fmt.Sprint("node-", len(p.nodes)), platform: platform})
	}
	pool := sim.Pool{Slots: len(p.nodes), Platforms: map[string]sim.Platform{}}
	for _, n := range p.nodes {
		pool.NodeIDs, pool.Platforms[n.id] = append(pool.NodeIDs, n.id), n.platform
	}
	p.core.SetPool(pool)
}

func build(platform sim.Platform) sim.Engine {
	return sim.Engine{Name: "nightly", Hash: "hash of " + string(platform), Platform: platform}
}

// submit adds a sim with one chunk for each set.
func (p *platformPool) submit(id string, sets int, engine sim.Engine) {
	record := newRecord(id, sets, nil, p.now)
	record.Engine, record.Options.ChunkSize, record.Options.User = engine, 1, id
	p.core.Admit(record)
}

func (p *platformPool) step() {
	p.now = p.now.Add(schedule.Tick)
	for _, task := range p.core.Decide(p.now).Tasks {
		switch task := task.(type) {
		case schedule.Dispatch:
			p.dispatches++
			p.pending = append(p.pending, task.Order)
			p.core.Dispatched(task, task.Attempt.String(), p.now)
		case schedule.Collect:
			outcome := &schedule.Outcome{Simulated: task.Work.Span, Seconds: 2}
			if n := p.ranOn[task.Attempt.String()]; n.fails(task.Engine) {
				outcome = &schedule.Outcome{Ending: schedule.Broken, NoEngine: true, Message: "node " + n.id + ": it does not start"}
			}
			p.core.Collected(task, outcome, p.now)
		case schedule.Locate:
			p.core.Located(task, sim.Node{ID: p.ranOn[task.JobID].id}, p.now)
		case schedule.Purge:
			p.pending = slices.DeleteFunc(p.pending, func(o schedule.Order) bool { return o.Attempt.String() == task.JobID })
			if n := p.ranOn[task.JobID]; n != nil && n.job != nil && n.job.Attempt.String() == task.JobID {
				n.job = nil
			}
			p.core.Purged(task)
		case schedule.Merge:
			p.core.Merged(task, "result", p.now)
		case schedule.Archive:
			p.ended[task.Record.ID] = task.Record
			p.core.Archived(task)
		}
	}
	for _, n := range p.nodes {
		p.work(n)
	}
	for _, aside := range p.core.SetAside() {
		p.everSetAside[aside.ID] = true
	}
}

func (n *platformNode) fails(e sim.Engine) bool {
	return !e.Platform.RunsOn(n.platform) || n.cannotStart != nil && n.cannotStart(e)
}

func (p *platformPool) work(n *platformNode) {
	switch {
	case n.job == nil && len(p.pending) > 0:
		n.job, n.doneAt, n.failedRuns, p.pending = new(p.pending[0]), p.now.Add(2*time.Second), 0, p.pending[1:]
		p.ranOn[n.job.Attempt.String()] = n
		p.core.Reported(n.job.Attempt, schedule.Progress{}, p.now)
	case n.job == nil:
	case n.fails(n.job.Engine):
		if n.failedRuns++; !p.core.Holding(n.job.Attempt, n.failedRuns, p.now) {
			n.job = nil
		}
	case !p.now.Before(n.doneAt):
		p.core.Uploaded(n.job.Attempt, p.now)
		n.job = nil
	}
}

func (p *platformPool) pass(d time.Duration) {
	for end := p.now.Add(d); p.now.Before(end); {
		p.step()
	}
}

// await returns a sim's last record, which must come within the limit.
func (p *platformPool) await(id string, limit time.Duration) *sim.Record {
	p.Helper()
	for end := p.now.Add(limit); p.ended[id] == nil; p.step() {
		require.True(p, p.now.Before(end), "the sim %s has not ended", id)
	}
	return p.ended[id]
}

func (p *platformPool) requireDone(id string, limit time.Duration) {
	p.Helper()
	record := p.await(id, limit)
	require.Equal(p, sim.Done, record.State, record.Reason)
}

func TestASimWhoseEngineSuitsNoNodeIsNotDispatchedAndFails(t *testing.T) {
	p := newPlatformPool(t, arm, arm)
	p.submit("pinned", 4, build(amd))
	p.submit("other", 4, sim.Engine{})
	p.requireDone("other", 15*time.Second)
	view, _ := p.core.View("pinned")
	const mismatch = "the engine nightly is built for linux/amd64, and the pool's nodes are linux/arm64"
	assert.Contains(t, view.Note, mismatch)

	assert.Equal(t, mismatch, p.await("pinned", 3*time.Minute).Reason)
	assert.Equal(t, 4, p.dispatches, "only the other sim's")
}

func TestAPoolThatStartsEmptyMayGetTheRightNodeLast(t *testing.T) {
	for _, trial := range []bool{false, true} {
		p, engine := newPlatformPool(t), build(amd)
		engine.Trial = trial
		p.submit("pinned", 2, engine)
		p.pass(10 * time.Minute)
		p.join(arm)
		p.pass(time.Minute)
		require.Zero(t, p.dispatches)
		p.join(amd)
		p.requireDone("pinned", time.Minute)
	}
}

func TestAPoolThatBecomesMixedFinishesTheSimAndBlamesNoNode(t *testing.T) {
	const sets = 40
	p := newPlatformPool(t, amd, amd)
	p.submit("pinned", sets, build(amd))
	p.pass(5 * time.Second)
	p.join(arm, arm, arm)
	p.requireDone("pinned", 2*time.Minute)
	assert.Empty(t, p.everSetAside)
	assert.Greater(t, p.dispatches, sets, "some chunks were misplaced")
	assert.LessOrEqual(t, p.dispatches, 4*sets, "at most once on each other node")
	p.pass(time.Second)
	assert.Equal(t, 5, p.core.Pool().Slots)
}

func TestSimsForDifferentPlatformsDoNotBlockEachOther(t *testing.T) {
	for _, pool := range [][]sim.Platform{{amd, arm}, {amd, arm, "linux/riscv64"}, {arm, amd, arm, amd}} {
		p := newPlatformPool(t, pool...)
		p.submit("amd", 10, build(amd))
		p.submit("arm", 10, build(arm))
		p.submit("any", 10, sim.Engine{})
		for _, id := range []string{"amd", "arm", "any"} {
			p.requireDone(id, 3*time.Minute)
		}
		assert.Empty(t, p.everSetAside)
	}
}

func TestABuildThatStartsNowhereFailsItsSimAndNoNode(t *testing.T) {
	for trial, limit := range map[bool]time.Duration{true: 10 * time.Second, false: time.Minute} {
		p, engine := newPlatformPool(t, amd, amd, amd, arm), build(amd)
		for _, n := range p.nodes {
			n.cannotStart = sim.Engine.Pinned
		}
		engine.Trial = trial
		p.submit("pinned", 1, engine)
		assert.Contains(t, p.await("pinned", limit).Reason, "it does not start")
		assert.Empty(t, p.everSetAside)
	}
}

func TestANodeOnWhichAGoodBuildDoesNotStartIsSetAside(t *testing.T) {
	p := newPlatformPool(t, amd, amd, amd)
	p.nodes[0].cannotStart = sim.Engine.Pinned
	p.submit("pinned", 6, build(amd))
	p.requireDone("pinned", time.Minute)
	assert.Equal(t, map[string]bool{p.nodes[0].id: true}, p.everSetAside)
}

func TestNodesWithoutASimCOfTheirOwnComeBackForAPinnedSim(t *testing.T) {
	p := newPlatformPool(t, amd, amd, amd)
	for _, n := range p.nodes {
		n.cannotStart = func(e sim.Engine) bool { return !e.Pinned() }
	}
	p.submit("unpinned", 1, sim.Engine{})
	require.Equal(t, sim.Failed, p.await("unpinned", time.Minute).State)
	require.Len(t, p.core.SetAside(), 2)

	p.submit("pinned", 3, build(amd))
	p.requireDone("pinned", time.Minute)
	assert.Empty(t, p.core.SetAside())
}
