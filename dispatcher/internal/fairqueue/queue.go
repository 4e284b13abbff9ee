// Package fairqueue decides whose chunk is dispatched next.
//
// It is start-time fair queuing on three levels: tiers share the slots by their
// weights, a tier's users share equally, and so do a user's sims. Every tier,
// user and sim has a usage: the slot time that it was charged, divided by its
// weight. At each level the lowest usage goes next. One that becomes ready
// starts level with the one served last, so nothing starves and a newcomer
// never waits for a backlog.
package fairqueue

import "container/heap"

// Queue orders values, which stand for sims. It is not safe for concurrent use.
type Queue[T any] struct {
	root  node[T]
	tiers map[string]*tier[T]
	// ready counts the entries that are ready.
	ready int
	// arrivals counts the nodes that were ever made.
	arrivals uint64
	fair     bool
}

type tier[T any] struct {
	node  node[T]
	users map[string]*user[T]
}

type user[T any] struct {
	node    node[T]
	name    string
	tier    *tier[T]
	entries int
}

// New returns an empty fair queue.
func New[T any]() *Queue[T] { return &Queue[T]{tiers: map[string]*tier[T]{}, fair: true} }

// NewFirstComeFirstServed returns a queue that serves entries in the order in
// which they joined, to measure the fair one against.
func NewFirstComeFirstServed[T any]() *Queue[T] { return &Queue[T]{tiers: map[string]*tier[T]{}} }

// Fair reports whether the queue came from New.
func (q *Queue[T]) Fair() bool { return q.fair }

// Ready counts the entries that are ready.
func (q *Queue[T]) Ready() int { return q.ready }

// Owner says whose an entry is.
type Owner struct {
	Tier, User string
	// TierWeight is used if the queue does not know the tier yet.
	TierWeight float64
}

// Join adds a value to the queue. It is not ready yet.
func (q *Queue[T]) Join(value T, owner Owner) *Entry[T] {
	t := q.tiers[owner.Tier]
	if t == nil {
		t = &tier[T]{node: q.newNode(&q.root, owner.TierWeight), users: map[string]*user[T]{}}
		q.tiers[owner.Tier] = t
	}
	u := t.users[owner.User]
	if u == nil {
		u = &user[T]{node: q.newNode(&t.node, 1), name: owner.User, tier: t}
		t.users[owner.User] = u
	}
	u.entries++
	parent := &u.node
	if !q.fair {
		parent = &q.root
	}
	e := &Entry[T]{node: q.newNode(parent, 1), user: u}
	e.node.value = value
	return e
}

func (q *Queue[T]) newNode(parent *node[T], weight float64) node[T] {
	q.arrivals++
	return node[T]{parent: parent, weight: weight, arrival: q.arrivals}
}

// Leave removes an entry. A user's usage is forgotten with their last entry.
func (q *Queue[T]) Leave(e *Entry[T]) {
	q.SetReady(e, false)
	u := e.user
	if u.entries--; u.entries == 0 {
		delete(u.tier.users, u.name)
	}
}

// SetTierWeights gives every tier that the queue knows a new weight.
func (q *Queue[T]) SetTierWeights(weight func(tier string) float64) {
	for name, t := range q.tiers {
		t.node.weight = weight(name)
	}
}

// SetReady says whether an entry has something to dispatch. Only ready entries get a turn.
func (q *Queue[T]) SetReady(e *Entry[T], ready bool) {
	switch n := &e.node; {
	case ready && !n.inHeap():
		q.ready++
		for ; n.parent != nil && !n.inHeap(); n = n.parent {
			n.usage = max(n.usage, n.parent.lastServed) // idle time earns no credit
			heap.Push(&n.parent.children, n)
		}
	case !ready && n.inHeap():
		q.ready--
		for ; n.parent != nil && len(n.children) == 0; n = n.parent {
			heap.Remove(&n.parent.children, n.position-1)
			n.credit = 0
		}
	}
}

// Next returns the value whose turn it is, or the zero value if none is ready.
func (q *Queue[T]) Next() T {
	n := &q.root
	for len(n.children) > 0 {
		n = n.children[0]
	}
	return n.value
}
