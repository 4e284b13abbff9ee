package plan

import (
	"slices"
	"time"
)

// groupState sorts a group's instances by what may be done with them.
type groupState struct {
	Group
	// serving nodes take chunks. They are newest first.
	serving []Node
	// leaving nodes were made ineligible by us.
	leaving []Node
	// setAside nodes are still eligible, but get no work. They do not count towards
	// the size, so that others take their place.
	setAside []Node
	// pending instances count towards the size but take no chunks: they are booting,
	// have lost contact with Nomad, or have had a notice and are about to be replaced.
	pending int
	// unmanaged instances are left alone, and do not count towards the size: they are
	// in another node pool, are draining, or were made ineligible by an operator.
	unmanaged int
	// dead instances have had no ready node for JoinTimeout.
	dead []string

	// short says that the group is not getting the instances that it asks for.
	short bool
	// share is the group's part of the pool's size.
	share int
}

// classify sorts the instances of g by the state of their nodes.
func classify(g Group, nodes []Node, joinTimeout time.Duration, now time.Time) *groupState {
	c := &groupState{Group: g}
	unseen := make(map[string]time.Time, len(g.Instances))
	for _, instance := range g.Instances {
		unseen[instance.ID] = instance.Launched
	}
	// If an instance has joined Nomad twice, only its newest node counts.
	for _, n := range slices.Backward(nodes) {
		if _, ours := unseen[n.Instance]; !ours {
			continue
		}
		delete(unseen, n.Instance)
		switch {
		case n.Foreign || n.Draining:
			c.unmanaged++
		case n.Noticed:
			c.pending++
		case !n.Eligible && !n.Recorded:
			c.unmanaged++
		case !n.Ready && now.Sub(n.Changed) >= joinTimeout:
			c.dead = append(c.dead, n.Instance)
		case !n.Eligible:
			c.leaving = append(c.leaving, n)
		case n.Ready && n.SetAside:
			c.setAside = append(c.setAside, n)
		case n.Ready:
			c.serving = append(c.serving, n)
		default:
			c.pending++
		}
	}
	for _, instance := range g.Instances {
		switch launched, waiting := unseen[instance.ID]; {
		case waiting && now.Sub(launched) >= joinTimeout:
			c.dead = append(c.dead, instance.ID)
		case waiting:
			c.pending++
		}
	}
	return c
}

// size is what the group adds to the pool's size now.
func (c *groupState) size() int { return len(c.serving) + c.pending }

// unlaunched is the number of instances that the group was asked for and does not have.
func (c *groupState) unlaunched() int { return max(c.Desired-len(c.Instances), 0) }

// limits are the least and the most that the group can add to the pool's size.
func (c *groupState) limits() (floor, ceiling int) {
	return max(c.Min-c.unmanaged, 0), max(c.Max-c.unmanaged, 0)
}

// assignShares divides the pool's size among the groups, in order of preference. A
// group that is short of capacity keeps its share, and later groups also cover what it
// lacks. So it keeps trying to launch, and the pool moves back to it as soon as it
// succeeds.
func assignShares(groups []*groupState, size int) {
	rest := size
	for _, c := range groups {
		floor, _ := c.limits()
		rest -= floor
	}
	for _, c := range groups {
		floor, ceiling := c.limits()
		c.share = floor + max(min(rest, ceiling-floor), 0)
		delivered := c.share
		if c.short {
			delivered = min(delivered, c.size()+len(c.leaving))
		}
		rest -= delivered - floor
	}
}
