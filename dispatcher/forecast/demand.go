package forecast

import (
	"math"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// minWorkPerNode is the least work for which a node is started. Less would be
	// finished elsewhere before the node had booted.
	minWorkPerNode = time.Minute
	// maxDemandChunks bounds the chunks that are simulated to try one size of pool.
	maxDemandChunks = 5000
)

// goal is the latest that a sim may start and finish.
type goal struct{ start, finish time.Time }

// demand is the fewest nodes with which the snapshot's sims meet their tiers'
// goals, to within a few percent. It is never below minNodes, and it is at least 1
// while there is work and the queue is not paused.
func demand(snap schedule.Snapshot, minNodes int) int {
	work, running := 0.0, 0
	for _, s := range snap.Sims {
		work += slotSeconds(s, snap.Settings.ChunkDuration)
		running += len(s.Running)
	}
	if len(snap.Sims) == 0 || snap.Settings.Paused {
		return max(running, minNodes)
	}
	maxNodes := max(running, len(snap.Sims)) + int(work/minWorkPerNode.Seconds())
	if minNodes >= maxNodes {
		return minNodes
	}
	goals := goalsOf(snap, maxNodes)
	nodes := max(min(lowerBound(snap, goals), maxNodes), minNodes)
	if meetsGoals(snap, goals, nodes) {
		return nodes
	}
	// Doubling steps find a size that is enough, and bisection the smallest.
	low, step := nodes, max(nodes/16, 1)
	for ; low+step < maxNodes && !meetsGoals(snap, goals, low+step); step *= 2 {
		low += step
	}
	high := min(low+step, maxNodes)
	for high-low > max(low/32, 1) {
		if middle := (low + high) / 2; meetsGoals(snap, goals, middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// goalsOf returns each sim's goal by its ID. A goal that even a pool of maxNodes
// would miss, or only just meet, is moved to a little after what that pool achieves.
func goalsOf(snap schedule.Snapshot, maxNodes int) map[string]goal {
	snap.Pool.Slots = maxNodes
	soonest := predict(snap, maxDemandChunks, nil)
	goals := make(map[string]goal, len(snap.Sims))
	for _, s := range snap.Sims {
		tier, _ := snap.Settings.Tier(s.Options.Tier)
		best := soonest.Sims[s.ID]
		goals[s.ID] = goal{
			start:  later(s.Submitted.Add(tier.StartGoal), best.Start.Add(snap.Settings.ChunkDuration)),
			finish: later(s.Submitted.Add(min(tier.Deadline(s.Alone()), snap.Settings.BacklogGoal)), best.Finish.Add(minWorkPerNode)),
		}
	}
	return goals
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// lowerBound is the nodes that a perfect scheduler would need: enough to finish,
// by each sim's deadline, all the work that is due by then.
func lowerBound(snap schedule.Snapshot, goals map[string]goal) int {
	sims := slices.SortedFunc(slices.Values(snap.Sims), func(a, b schedule.SimSnapshot) int {
		return goals[a.ID].finish.Compare(goals[b.ID].finish)
	})
	due, nodes := 0.0, 1.0
	for _, s := range sims {
		due += slotSeconds(s, snap.Settings.ChunkDuration)
		nodes = max(nodes, due/goals[s.ID].finish.Sub(snap.Time).Seconds())
	}
	return int(math.Ceil(nodes))
}

// meetsGoals simulates the queue on a pool of the given size, and reports whether no
// goal is missed. It stops after maxDemandChunks, so only lowerBound covers later work.
func meetsGoals(snap schedule.Snapshot, goals map[string]goal, nodes int) bool {
	missed := false
	waiting := map[string]bool{}
	for _, s := range snap.Sims {
		waiting[s.ID] = s.Started.IsZero()
	}
	fleet := fork(snap, nodes)
	fleet.OnStart = func(id string) {
		missed = missed || waiting[id] && fleet.Now().After(goals[id].start)
		waiting[id] = false
	}
	fleet.OnEnd = func(r *sim.Record) { missed = missed || fleet.Now().After(goals[r.ID].finish) }
	fleet.Run(endOfTime(snap), func() bool { return missed || fleet.Core.Counters().Dispatched > maxDemandChunks })
	return !missed
}
