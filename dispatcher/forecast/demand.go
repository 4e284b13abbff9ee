package forecast

import (
	"math"
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// worthANode is the least work for which a node is started: one takes
	// longer than that to boot.
	worthANode = time.Minute
	// demandChunks bounds the cost of trying one size of pool.
	demandChunks = 5000
)

// goal is the latest that a sim may start and finish.
type goal struct{ start, finish time.Time }

// demand is the fewest nodes, from least up, with which the snapshot's sims meet their tiers'
// goals, to within a few percent. A goal that no number of nodes can meet any
// more gives way to "nearly as soon as possible". Any work asks for a node.
func demand(snap schedule.Snapshot, least int) int {
	work, running := 0.0, 0
	for _, s := range snap.Sims {
		work += s.Work()
		running += len(s.Running)
	}
	if len(snap.Sims) == 0 || snap.Settings.Paused {
		return max(running, least)
	}
	plenty := max(running, len(snap.Sims)) + int(work/worthANode.Seconds())
	if least >= plenty {
		return least
	}
	goals := goalsOf(snap, plenty)
	nodes := max(min(lowerBound(snap, goals), plenty), least)
	if meets(snap, goals, nodes) {
		return nodes
	}
	// Doubling steps find a size that is enough, and bisection the least.
	low, step := nodes, max(nodes/16, 1)
	for ; low+step < plenty && !meets(snap, goals, low+step); step *= 2 {
		low += step
	}
	high := min(low+step, plenty)
	for high-low > max(low/32, 1) {
		if middle := (low + high) / 2; meets(snap, goals, middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

func goalsOf(snap schedule.Snapshot, plenty int) map[string]goal {
	snap.Pool.Slots = plenty
	soonest := of(snap, demandChunks)
	goals := make(map[string]goal, len(snap.Sims))
	for _, s := range snap.Sims {
		tier, _ := snap.Settings.Tier(s.Options.Tier)
		best := soonest.Sims[s.ID]
		goals[s.ID] = goal{
			start:  later(s.Submitted.Add(tier.StartGoal), best.Start.Add(snap.Settings.ChunkDuration)),
			finish: later(s.Submitted.Add(min(tier.Deadline(s.Alone()), snap.Settings.BacklogGoal)), best.Finish.Add(worthANode)),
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

// lowerBound is what a perfect scheduler would need: all work that is due by
// any time must fit before it.
func lowerBound(snap schedule.Snapshot, goals map[string]goal) int {
	sims := slices.SortedFunc(slices.Values(snap.Sims), func(a, b schedule.SimSnapshot) int {
		return goals[a.ID].finish.Compare(goals[b.ID].finish)
	})
	due, nodes := 0.0, 1.0
	for _, s := range sims {
		due += s.Work()
		nodes = max(nodes, due/goals[s.ID].finish.Sub(snap.Time).Seconds())
	}
	return int(math.Ceil(nodes))
}

// meets plays the queue out on a pool of the given size. What lies beyond the
// chunks that it can afford is left to the lower bound.
func meets(snap schedule.Snapshot, goals map[string]goal, nodes int) bool {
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
	fleet.Run(endOfTime(snap), func() bool { return missed || fleet.Core.Counters().Dispatched > demandChunks })
	return !missed
}
