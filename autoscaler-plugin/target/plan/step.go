package plan

import (
	"cmp"
	"slices"
)

// nextStep brings each group towards its share. It keeps three promises:
//
//   - An instance with a ready node ends only if that node was seen ineligible,
//     by our doing, and then idle.
//   - No serving node is retired while the pool has no more serving nodes than its size,
//     so a move between groups waits for the new nodes.
//   - A group is never asked for fewer instances than it has, within its limits.
func nextStep(groups []*groupState, nodes []Node, size int) Plan {
	var p Plan
	spare := -size
	for _, c := range groups {
		spare += len(c.serving)
	}
	for _, c := range groups {
		spare += p.restore(c, -spare)
		p.resize(c)
	}
	// Shrink the least preferred group first: it is the most expensive.
	for _, c := range slices.Backward(groups) {
		p.terminate(c)
		p.retireSetAside(c)
		spare -= p.retire(c, min(spare, c.size()-c.share))
	}
	for _, n := range nodes {
		if n.Recorded && !n.Eligible && !n.Draining {
			p.Leaving = append(p.Leaving, n.ID)
		}
		p.purge(n)
	}
	slices.Sort(p.Leaving)
	return p
}

// restore makes leaving nodes eligible again, as many as the group or the pool lacks.
// It returns their number.
func (p *Plan) restore(c *groupState, poolLacks int) (restored int) {
	lacks := max(c.share-c.size(), poolLacks)
	slices.SortStableFunc(c.leaving, func(a, b Node) int { return byRetireOrder(b, a) })
	c.leaving = slices.DeleteFunc(c.leaving, func(n Node) bool {
		if restored >= lacks || !n.Ready || n.SetAside {
			return false
		}
		restored++
		c.serving = append(c.serving, n)
		p.add(Action{Kind: Restore, Node: n, Reason: "it is needed again"})
		return true
	})
	return restored
}

// resize sets the group's desired size. That includes the instances that are about to
// be terminated, because each termination lowers it by one.
func (p *Plan) resize(c *groupState) {
	desired := max(c.share, c.size()) + c.unmanaged + len(c.leaving) + len(c.setAside) + len(c.dead)
	if desired = max(min(desired, c.Max), c.Min); desired == c.Desired {
		return
	}
	reason := "its share of the pool has grown"
	if desired < c.Desired {
		reason = "instances that it has not launched are no longer needed"
	}
	p.add(Action{Kind: Resize, Group: c.Name, Desired: desired, Reason: reason})
}

// terminate ends the dead instances, and those of leaving nodes that are idle.
func (p *Plan) terminate(c *groupState) {
	for _, instance := range c.dead {
		p.add(Action{Kind: Terminate, Group: c.Name, Instance: instance, Reason: "it has had no ready node for join_timeout"})
	}
	for _, n := range c.leaving {
		// A node that is not ready only looks idle: Nomad marks its chunk as lost, but
		// the chunk may still be running.
		if n.Ready && !n.Busy {
			p.add(Action{Kind: Terminate, Group: c.Name, Instance: n.Instance, Node: n, Reason: "it is retired and idle"})
		}
	}
}

// retire makes up to limit serving nodes ineligible, and returns their number.
func (p *Plan) retire(c *groupState, limit int) int {
	slices.SortStableFunc(c.serving, byRetireOrder)
	chosen := c.serving[:max(min(limit, len(c.serving)), 0)]
	for _, n := range chosen {
		reason := "it is spare and idle"
		switch {
		case n.AtRisk:
			reason = "it is spare and at risk of an interruption"
		case n.Busy:
			reason = "it is spare, and will finish its chunk first"
		}
		p.Leaving = append(p.Leaving, n.ID)
		p.add(Action{Kind: Retire, Node: n, Reason: reason})
	}
	return len(chosen)
}

// retireSetAside starts the nodes that are set aside on their way out, whatever the pool's size.
func (p *Plan) retireSetAside(c *groupState) {
	for _, n := range c.setAside {
		p.Leaving = append(p.Leaving, n.ID)
		p.add(Action{Kind: Retire, Node: n, Reason: "the dispatcher has set it aside"})
	}
}

// purge removes a node from Nomad if its instance is gone.
func (p *Plan) purge(n Node) {
	ours := n.Recorded && !n.Eligible
	// A ready node is running, whatever the cloud says, unless we have just terminated it.
	if n.Gone && !n.Foreign && (ours || !n.Ready && (n.Eligible || n.Noticed)) {
		p.add(Action{Kind: Purge, Node: n, Reason: "its instance is gone"})
	}
}

func (p *Plan) add(a Action) { p.Actions = append(p.Actions, a) }

// byRetireOrder puts nodes at risk first, then idle ones.
func byRetireOrder(a, b Node) int {
	return cmp.Or(trueFirst(a.AtRisk, b.AtRisk), trueFirst(!a.Busy, !b.Busy))
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
