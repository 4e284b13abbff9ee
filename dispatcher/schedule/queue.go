package schedule

import (
	"container/heap"
	"maps"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/settings"
)

// queue orders the sims that have work to dispatch. It is start-time fair
// queuing on three levels: tiers by their shares, a tier's users equally, and
// a user's sims equally. Each lane's pass is the slot time that it has been
// given, over its weight, and the lowest pass goes next. So nothing starves,
// and a newcomer, who starts at the current pass, never waits for a backlog.
type queue struct {
	root  lane
	tiers map[string]*tier
	cfg   settings.Settings
	// ready counts the sims in the queue, and active those allowed to run.
	ready, active int
	arrivals      uint64
	// byArrival turns fairness off.
	byArrival bool
}

type tier struct {
	settings.Tier
	lane  lane
	users map[string]*user
	sims  int
}

type user struct {
	name string
	tier *tier
	lane lane
	// waiting are the sims that the limit on running sims holds back.
	waiting                []*live
	sims, running, flights int
}

type lane struct {
	parent   *lane
	children lanes
	sim      *live
	weight   float64
	pass     float64
	// clock is the pass of the child that was served last.
	clock   float64
	arrival uint64
	// index is the place in the parent's heap plus 1, or 0 outside it.
	index int
}

func newQueue() *queue { return &queue{tiers: map[string]*tier{}} }

func (q *queue) configure(cfg settings.Settings) {
	q.cfg = cfg
	for name, t := range q.tiers {
		t.Tier, _ = cfg.Tier(name)
		t.lane.weight = float64(t.Share)
	}
}

func (q *queue) tier(name string) *tier {
	t := q.tiers[name]
	if t == nil {
		cfg, _ := q.cfg.Tier(name)
		t = &tier{Tier: cfg, users: map[string]*user{}}
		t.lane = q.newLane(&q.root, float64(cfg.Share))
		q.tiers[name] = t
	}
	return t
}

// users lists all users in a stable order.
func (q *queue) users() []*user {
	var all []*user
	for _, name := range slices.Sorted(maps.Keys(q.tiers)) {
		t := q.tiers[name]
		for _, name := range slices.Sorted(maps.Keys(t.users)) {
			all = append(all, t.users[name])
		}
	}
	return all
}

func (q *queue) newLane(parent *lane, weight float64) lane {
	q.arrivals++
	return lane{parent: parent, weight: weight, arrival: q.arrivals}
}

// join gives a sim its lane. It is not ready yet.
func (q *queue) join(l *live) {
	t := q.tier(l.Options.Tier)
	u := t.users[l.Options.User]
	if u == nil {
		u = &user{name: l.Options.User, tier: t, lane: q.newLane(&t.lane, 1)}
		t.users[u.name] = u
	}
	t.sims++
	u.sims++
	parent := &u.lane
	if q.byArrival {
		parent = &q.root
	}
	l.user, l.lane = u, new(q.newLane(parent, 1))
	l.lane.sim = l
}

func (q *queue) leave(l *live) {
	q.setReady(l, false)
	u := l.user
	u.tier.sims--
	if u.sims--; u.sims == 0 {
		delete(u.tier.users, u.name)
	}
}

func (q *queue) setReady(l *live, ready bool) {
	switch n := l.lane; {
	case ready && n.index == 0:
		q.ready++
		for ; n.parent != nil && n.index == 0; n = n.parent {
			n.pass = max(n.pass, n.parent.clock) // idle time earns no credit
			heap.Push(&n.parent.children, n)
		}
	case !ready && n.index != 0:
		q.ready--
		for ; n.parent != nil && len(n.children) == 0; n = n.parent {
			heap.Remove(&n.parent.children, n.index-1)
		}
	}
}

// head is the sim whose turn it is, or nil.
func (q *queue) head() *live {
	n := &q.root
	for len(n.children) > 0 {
		n = n.children[0]
	}
	return n.sim
}

// charge books slot time to a sim that is in the queue, and to its user and tier.
func (q *queue) charge(l *live, seconds float64) {
	if q.byArrival {
		return
	}
	for n := l.lane; n.parent != nil; n = n.parent {
		n.parent.clock = max(n.parent.clock, n.pass)
		n.pass += seconds / n.weight
		heap.Fix(&n.parent.children, n.index-1)
	}
}

// lanes implements heap.Interface.
type lanes []*lane

func (h lanes) Len() int { return len(h) }

func (h lanes) Less(i, j int) bool {
	if h[i].pass != h[j].pass {
		return h[i].pass < h[j].pass
	}
	return h[i].arrival < h[j].arrival
}

func (h lanes) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i+1, j+1
}

func (h *lanes) Push(x any) {
	n := x.(*lane)
	*h = append(*h, n)
	n.index = len(*h)
}

func (h *lanes) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	n.index = 0
	return n
}
