package fairqueue

import (
	"container/heap"
	"math"
)

// Charge gives a ready entry a turn, and adds the slot time that it is expected
// to take to the usage of the entry, its user and its tier.
func (q *Queue[T]) Charge(e *Entry[T], seconds float64) {
	if !q.fair {
		return
	}
	for n := &e.node; n.parent != nil; n = n.parent {
		n.parent.lastServed = max(n.parent.lastServed, n.parent.children[0].usage)
		// Credit pays for half at most, so that every turn moves the node back in line.
		cost := seconds / n.weight
		discount := min(n.credit, cost/2)
		n.credit -= discount
		n.usage += cost - discount
		heap.Fix(&n.parent.children, n.position-1)
	}
}

// Correct adds slot time to an earlier charge, or takes it off if seconds is
// negative. That never moves the entry ahead of a newcomer.
func (q *Queue[T]) Correct(e *Entry[T], seconds float64) {
	q.adjust(e, seconds, func(lastServed float64) float64 { return math.Nextafter(lastServed, math.Inf(1)) })
}

// ReturnTurn takes back the charge for a turn that was not used. An entry that
// was first in line is so again, ahead of all that joined after it.
func (q *Queue[T]) ReturnTurn(e *Entry[T], seconds float64) {
	q.adjust(e, -seconds, func(lastServed float64) float64 { return lastServed })
}

// adjust changes the usage at each level, but lowers that of a ready node only to
// a floor. Newcomers start at lastServed, and would have to wait for a node that
// fell far below it. The rest becomes credit if the node has others to compete with.
func (q *Queue[T]) adjust(e *Entry[T], seconds float64, floor func(lastServed float64) float64) {
	if !q.fair {
		return
	}
	for n := &e.node; n.parent != nil; n = n.parent {
		exact := n.usage - n.credit + seconds/n.weight
		if !n.inHeap() {
			n.usage = exact // SetReady applies the floor
			continue
		}
		n.usage, n.credit = max(exact, min(n.usage, floor(n.parent.lastServed))), 0
		if len(n.parent.children) > 1 {
			n.credit = n.usage - exact
		}
		heap.Fix(&n.parent.children, n.position-1)
	}
}
