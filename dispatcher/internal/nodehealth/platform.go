package nodehealth

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// SetPlatforms tells the platforms of the pool's nodes, by their IDs. A node that is left out can run any build.
func (t *Tracker) SetPlatforms(platforms map[string]sim.Platform) { t.platforms = platforms }

// Suits reports whether a node can run a build for the given platform.
func (t *Tracker) Suits(nodeID string, build sim.Platform) bool {
	return build.RunsOn(t.platforms[nodeID])
}

// OnlyOthers returns the platforms of the nodes that can take work, sorted, if a build for the given one
// runs on none of them. It returns nil if it runs on some, or if there are none: the next node may suit.
func (t *Tracker) OnlyOthers(build sim.Platform) (others []sim.Platform) {
	if build == "" {
		return nil
	}
	for id := range t.pool {
		switch {
		case slices.ContainsFunc(t.holds, func(h *Hold) bool { return h.Node.ID == id && h.atFault }):
		case t.Suits(id, build):
			return nil
		default:
			others = append(others, t.platforms[id])
		}
	}
	slices.Sort(others)
	return slices.Compact(others)
}

// Misplaced takes an attempt that Nomad has placed on a node of another platform, which is nobody's
// fault. It reports whether the worker is to hold its slot, so that the chunk's next attempt goes elsewhere.
//
// That takes a suitable node that is not held. So the latest of these holds can always end,
// and sims for different platforms cannot each wait for the node that the other holds.
func (t *Tracker) Misplaced(f Failure, now time.Time) (held bool) {
	if f.Runs == 0 || !t.pool[f.Node.ID] {
		return false
	}
	for id := range t.pool {
		if t.Suits(id, f.Platform) && !slices.ContainsFunc(t.holds, func(h *Hold) bool { return h.Node.ID == id }) {
			f.Kind = otherPlatform
			t.holds = append(t.holds, &Hold{Failure: f, Since: now})
			return true
		}
	}
	return false
}

// ReleaseNoEngine gives work again to the nodes whose own SimC does not start, as a sim that brings its own can use them.
func (t *Tracker) ReleaseNoEngine() {
	t.release(func(h *Hold) bool { return h.Kind == NoEngine })
}
