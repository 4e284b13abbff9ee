package plan

import (
	"slices"
	"time"
)

// Timers are the waits of a Planner.
type Timers struct {
	// ScaleInDelay is how long the pool keeps a size after it was last asked for.
	ScaleInDelay time.Duration
	// JoinTimeout is how long an instance may be without a ready node, and a
	// group without the instances that it was asked for.
	JoinTimeout time.Duration
}

// Planner scales one pool. It holds nothing that has to outlive a restart: a
// new one takes its size from the first World that it sees.
type Planner struct {
	timers Timers
	// size is meaningless until started.
	started              bool
	size, floor, ceiling int
	heldSizes            []heldSize
	// lackingSince says since when a group has lacked instances and got none.
	lackingSince map[string]time.Time
}

// heldSize is an earlier, larger size that the pool keeps until ScaleInDelay has passed.
type heldSize struct {
	size  int
	until time.Time
}

// New returns a Planner that has seen nothing.
func New(timers Timers) *Planner {
	return &Planner{timers: timers, lackingSince: map[string]time.Time{}}
}

// Size is the number of nodes that the pool is heading for. It is not known
// before the first Plan.
func (p *Planner) Size() (size int, known bool) { return p.size, p.started }

// Ask sets the size, as far as the groups' limits allow, and reports whether
// that changed it.
func (p *Planner) Ask(size int, now time.Time) bool {
	size = max(min(size, p.ceiling), p.floor)
	if size == p.size {
		return false
	}
	if size < p.size {
		p.heldSizes = append(p.heldSizes, heldSize{p.size, now.Add(p.timers.ScaleInDelay)})
	}
	p.size = size
	return true
}

// Plan returns the next step.
func (p *Planner) Plan(w World, now time.Time) Plan {
	groups := p.classifyGroups(w, now)
	size := p.size
	p.heldSizes = slices.DeleteFunc(p.heldSizes, func(l heldSize) bool { return !now.Before(l.until) })
	for _, l := range p.heldSizes {
		size = max(size, l.size)
	}
	assignShares(groups, size)
	return nextStep(groups, w.Nodes, size)
}

// classifyGroups classifies every group's instances, and brings the pool's size within
// the groups' limits.
func (p *Planner) classifyGroups(w World, now time.Time) []*groupState {
	var groups []*groupState
	p.floor, p.ceiling = 0, 0
	for _, g := range w.Groups {
		c := classify(g, w.Nodes, p.timers.JoinTimeout, now)
		c.short = p.isShort(c, now)
		floor, ceiling := c.limits()
		p.floor, p.ceiling = p.floor+floor, p.ceiling+ceiling
		groups = append(groups, c)
	}
	if !p.started {
		p.started, p.size = true, inferSize(groups)
	}
	// The size stays up when a floor falls again: only a policy lowers it.
	p.size = max(min(p.size, p.ceiling), p.floor)
	return groups
}

// isShort reports whether a group is failing to launch the instances that it lacks:
// either the cloud says so, or none has launched for JoinTimeout.
func (p *Planner) isShort(c *groupState, now time.Time) bool {
	if c.unlaunched() == 0 {
		delete(p.lackingSince, c.Name)
		return false
	}
	since, known := p.lackingSince[c.Name]
	if !known {
		since = now
	}
	for _, instance := range c.Instances {
		if instance.Launched.After(since) {
			since = instance.Launched
		}
	}
	p.lackingSince[c.Name] = since
	return c.Short || now.Sub(since) >= p.timers.JoinTimeout
}

// inferSize works out, after a restart, the size that the previous Planner was heading
// for. What a short group lacks may be covered by later groups, and must not count
// twice.
func inferSize(groups []*groupState) (size int) {
	delivered := 0
	for _, c := range groups {
		delivered += c.size() + len(c.setAside) + len(c.dead)
		size = max(size, delivered+c.unlaunched())
		if !c.short {
			delivered += c.unlaunched()
		}
	}
	return size
}
