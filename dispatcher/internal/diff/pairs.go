package diff

import (
	"cmp"
	"slices"
)

func nameOf(e entry) uint64    { return e.name }
func optionsOf(e entry) uint64 { return e.options }

func sortByName(entries []entry) {
	slices.SortFunc(entries, func(x, y entry) int { return cmp.Compare(x.name, y.name) })
}

// findByName returns nil if the sorted entries have no such name.
func findByName(entries []entry, name uint64) *entry {
	i, found := slices.BinarySearchFunc(entries, name, func(e entry, name uint64) int { return cmp.Compare(e.name, name) })
	if !found {
		return nil
	}
	return &entries[i]
}

// pairUp visits the entries that have the same key in two lists that are sorted by it, each entry once at most.
// It returns those that are left, in the lists' own memory.
func pairUp(a, b []entry, key func(entry) uint64, visit func(a, b entry)) (onlyA, onlyB []entry) {
	onlyA, onlyB = a[:0], b[:0]
	for len(a) > 0 && len(b) > 0 {
		switch cmp.Compare(key(a[0]), key(b[0])) {
		case -1:
			onlyA, a = append(onlyA, a[0]), a[1:]
		case 1:
			onlyB, b = append(onlyB, b[0]), b[1:]
		default:
			visit(a[0], b[0])
			a, b = a[1:], b[1:]
		}
	}
	return append(onlyA, a...), append(onlyB, b...)
}

// pairByOptions is pairUp for lists in any order. Several sets with the same options are paired in the order of the input.
func pairByOptions(a, b []entry, visit func(a, b entry)) (onlyA, onlyB []entry) {
	for _, entries := range [][]entry{a, b} {
		slices.SortFunc(entries, func(x, y entry) int { return cmp.Or(cmp.Compare(x.options, y.options), cmp.Compare(x.place, y.place)) })
	}
	return pairUp(a, b, optionsOf, visit)
}

// pair is a set or actor in both sims. In a list of added or removed sets, it has only the one side.
type pair struct{ a, b entry }

// shortlist keeps the first few of any number of items, and counts them all.
type shortlist[T any] struct {
	limit int
	order func(x, y T) int
	items []T
	total int
	// full says that items starts with a whole list, in order. An item that comes after its last need not be kept.
	full bool
}

func (l *shortlist[T]) add(item T) {
	l.total++
	if l.full && l.order(item, l.items[l.limit-1]) >= 0 {
		return
	}
	if l.items = append(l.items, item); len(l.items) >= 2*l.limit {
		l.first()
	}
}

// first returns the items that are kept, in order.
func (l *shortlist[T]) first() []T {
	slices.SortFunc(l.items, l.order)
	l.items = l.items[:min(len(l.items), l.limit)]
	l.full = len(l.items) == l.limit
	return l.items
}
