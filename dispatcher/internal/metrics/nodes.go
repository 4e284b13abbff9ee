package metrics

import (
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxNodes is how many nodes have series of their own at one time.
	maxNodes = 200
	// maxPlacements is far more than the attempts that run at once. It bounds those that
	// are given up without a look at their result, such as the attempts of a cancelled sim.
	maxPlacements = 10_000
)

// The ways in which an attempt ends on a node.
const (
	attemptFinished = "finished"
	attemptStopped  = "stopped"
	attemptFailed   = "failed"
	attemptLost     = "lost"
)

// nodes counts the work of each node of the pool. It is safe for concurrent use.
//
// Nomad says which names there are, and a worker only which of them is its own.
// So no worker can add a series.
type nodes struct {
	mu sync.Mutex
	// byName has at most maxNodes nodes of the pool, and other.
	byName map[string]*nodeCounts
	// placements has the node of each attempt whose worker has reported.
	placements *simplelru.LRU[sim.Attempt, string]
}

type nodeCounts struct {
	// ready is how many nodes of the pool count here. Nomad does not require names to differ.
	ready      int
	attempts   map[string]int
	seconds    float64
	iterations int64
}

func newNodeCounts() *nodeCounts {
	return &nodeCounts{attempts: map[string]int{attemptFinished: 0, attemptStopped: 0, attemptFailed: 0, attemptLost: 0}}
}

func newNodes() *nodes {
	placements, _ := simplelru.NewLRU[sim.Attempt, string](maxPlacements, nil) // fails only for a size below 1
	return &nodes{byName: map[string]*nodeCounts{other: newNodeCounts()}, placements: placements}
}

// labelOf returns the label under which a node counts. The caller must hold mu.
func (n *nodes) labelOf(name string) string {
	if n.byName[name] == nil {
		return other
	}
	return name
}

// PoolChanged takes the names of the ready nodes. The series of all others end, which makes room for new ones.
func (m *Metrics) PoolChanged(names []string) {
	n := m.nodes
	n.mu.Lock()
	defer n.mu.Unlock()
	names = slices.Sorted(slices.Values(names))
	maps.DeleteFunc(n.byName, func(name string, _ *nodeCounts) bool {
		_, ready := slices.BinarySearch(names, name)
		return !ready && name != other
	})
	for _, counts := range n.byName {
		counts.ready = 0
	}
	for _, name := range names {
		if n.byName[name] == nil && len(n.byName) <= maxNodes {
			n.byName[name] = newNodeCounts()
		}
		n.byName[n.labelOf(name)].ready++
	}
}

// AttemptReported notes the node on which an attempt's worker says that it runs.
func (m *Metrics) AttemptReported(a sim.Attempt, node string) {
	n := m.nodes
	n.mu.Lock()
	defer n.mu.Unlock()
	n.placements.Add(a, n.labelOf(node))
}

// AttemptCollected counts an attempt for its node. The outcome is nil if it has left no result.
func (m *Metrics) AttemptCollected(a sim.Attempt, outcome *schedule.Outcome) {
	n := m.nodes
	n.mu.Lock()
	defer n.mu.Unlock()
	node, reported := n.placements.Peek(a)
	n.placements.Remove(a)
	counts := n.byName[n.labelOf(node)]
	if outcome == nil {
		if reported { // Otherwise it may never have had a node, or be counted already.
			counts.attempts[attemptLost]++
		}
		return
	}
	switch outcome.Ending {
	case schedule.Finished:
		counts.attempts[attemptFinished]++
	case schedule.Interrupted:
		counts.attempts[attemptStopped]++
	default:
		counts.attempts[attemptFailed]++
	}
	counts.seconds += max(outcome.Startup+outcome.Seconds, 0)
	counts.iterations += outcome.Iterations
}

func (n *nodes) collect(all samples) {
	// The leader's loop must not wait for a scrape, so that works on a copy.
	n.mu.Lock()
	copies := make(map[string]nodeCounts, len(n.byName))
	for name, counts := range n.byName {
		copies[name] = nodeCounts{counts.ready, maps.Clone(counts.attempts), counts.seconds, counts.iterations}
	}
	n.mu.Unlock()
	for name, counts := range copies {
		of := all.with("node", name)
		of.gauge("node_ready", "Ready nodes of the pool that count under this name.", float64(counts.ready))
		of.counter("node_simc_seconds_total", "Time for which SimC ran, in attempts that left a result.", counts.seconds)
		of.counter("node_iterations_total", "Iterations in the node's results.", float64(counts.iterations))
		for outcome, count := range counts.attempts {
			of.with("outcome", outcome).counter("node_attempts_total", "Attempts that have ended on the node.", float64(count))
		}
	}
}
