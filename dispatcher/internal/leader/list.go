package leader

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// List has live sims, oldest first. Readers keep it for as long as they like, so
// it is appended to or replaced, and never edited.
type List []*Entry

// Entry is one sim of a List.
type Entry struct {
	Place
	latest atomic.Pointer[Sim]
}

// Sim returns the sim as it was last published.
func (e *Entry) Sim() Sim { return *e.latest.Load() }

// Place is where a sim stands in a List. It stays valid when the sim has ended
// and when the leader changes, so it can mark the end of a page.
type Place struct {
	// Submitted is in nanoseconds since 1970.
	Submitted int64
	ID        string
}

// search returns the index of a place, or where it would be, and whether it is there.
func (l List) search(p Place) (int, bool) {
	return slices.BinarySearchFunc(l, p, func(e *Entry, p Place) int {
		return cmp.Or(cmp.Compare(e.Submitted, p.Submitted), cmp.Compare(e.ID, p.ID))
	})
}

// After returns the sims that come after a place.
func (l List) After(p Place) List {
	i, found := l.search(p)
	if found {
		i++
	}
	return l[i:]
}

// Sims yields each sim as it was last published.
func (l List) Sims(yield func(Sim) bool) {
	for _, e := range l {
		if !yield(e.Sim()) {
			return
		}
	}
}

// Filter returns the sims whose records keep accepts.
func (l List) Filter(keep func(*sim.Record) bool) List {
	var kept List
	for _, e := range l {
		if keep(e.Sim().Record) {
			kept = append(kept, e)
		}
	}
	return kept
}

func (l List) with(e *Entry) List {
	i, _ := l.search(e.Place)
	if i == len(l) {
		return append(l, e)
	}
	return slices.Concat(l[:i], List{e}, l[i:])
}

func (l List) without(e *Entry) List {
	i, _ := l.search(e.Place)
	return slices.Concat(l[:i], l[i+1:])
}
