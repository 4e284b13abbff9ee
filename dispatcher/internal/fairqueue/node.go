package fairqueue

// node is the root of the queue's tree, a tier, a user or an entry.
type node[T any] struct {
	parent *node[T]
	// children has only the nodes below this one that are, or lead to, a ready entry.
	children nodeHeap[T]
	// value is set in an entry's node.
	value  T
	weight float64
	// usage is the slot seconds charged to the node, divided by its weight.
	usage float64
	// credit is usage that a correction could not take off. It lowers later charges.
	credit float64
	// lastServed is the usage that the child served last had before it was charged.
	lastServed float64
	// arrival breaks ties in favour of the older node.
	arrival uint64
	// position is the index in the parent's heap plus 1, or 0 outside it.
	position int
}

func (n *node[T]) inHeap() bool { return n.position != 0 }

// nodeHeap implements heap.Interface, with the lowest usage first.
type nodeHeap[T any] []*node[T]

func (h nodeHeap[T]) Len() int { return len(h) }

func (h nodeHeap[T]) Less(i, j int) bool {
	if h[i].usage != h[j].usage {
		return h[i].usage < h[j].usage
	}
	return h[i].arrival < h[j].arrival
}

func (h nodeHeap[T]) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].position, h[j].position = i+1, j+1
}

func (h *nodeHeap[T]) Push(x any) {
	n := x.(*node[T])
	*h = append(*h, n)
	n.position = len(*h)
}

func (h *nodeHeap[T]) Pop() any {
	last := len(*h) - 1
	n := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	n.position = 0
	return n
}
