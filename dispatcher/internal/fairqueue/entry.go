package fairqueue

// Entry is one value's place in a Queue.
type Entry[T any] struct {
	node node[T]
	user *user[T]
}

// Arrival is higher for an entry that joined later.
func (e *Entry[T]) Arrival() uint64 { return e.node.arrival }

// Ready reports what SetReady was last told.
func (e *Entry[T]) Ready() bool { return e.node.inHeap() }

// Standing is how far the usage of an entry, of its user and of its tier is
// ahead of the one last served at that level. It carries an entry's place in
// the order over to a copy of the queue.
type Standing []float64

// Standing returns the entry's present standing.
func (e *Entry[T]) Standing() Standing {
	var standing Standing
	for n := &e.node; n.parent != nil; n = n.parent {
		standing = append(standing, max(n.usage-n.parent.lastServed, 0))
	}
	return standing
}

// Restore gives the entry, its user and its tier a standing from another queue
// of the same kind. Call it only while no entry is ready: it does not reorder.
func (e *Entry[T]) Restore(standing Standing) {
	n := &e.node
	for _, usage := range standing {
		n.usage, n = usage, n.parent
	}
}
