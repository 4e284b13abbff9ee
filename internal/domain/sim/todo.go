package sim

import "slices"

// Requeue puts work at the front of Todo, in the given order, and skips work
// that is empty. A baseline that is already at the front stays there, because
// running it first shows at once whether the base actor is bad.
func (r *Record) Requeue(work ...Work) {
	for _, w := range slices.Backward(work) {
		at := 0
		if len(r.Todo) > 0 && r.Todo[0].Baseline != nil {
			at = 1
		}
		if !w.Empty() {
			r.Todo = slices.Insert(r.Todo, at, w)
		}
	}
}

// ChunkWithoutAttempt returns a chunk that waits to be dispatched again because
// its attempts were lost or withdrawn, or nil if there is none.
func (r *Record) ChunkWithoutAttempt() *Chunk {
	for _, c := range r.Chunks {
		if len(c.Live) == 0 {
			return c
		}
	}
	return nil
}

// Outstanding reports whether any of the round's pieces, and whether the
// baseline, have yet to finish.
func (r *Record) Outstanding() (pieces, baseline bool) {
	note := func(w Work) {
		pieces = pieces || w.Span.Len() > 0
		baseline = baseline || w.Baseline != nil
	}
	for _, w := range r.Todo {
		note(w)
	}
	for _, c := range r.Chunks {
		note(c.Work)
	}
	return pieces, baseline
}
