package search

import (
	"cmp"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// rivals returns up to that many picks which the best combination lacks, starting with the one that most changes
// what the other picks are worth.
//
// Such a pick can be the heart of another build. Swapped into the best combination it loses, so a search that only
// follows its best results never finds that build. Part of each round therefore goes to combinations that must have a rival.
func (e *explorer) rivals(count int) (rivals []Taken) {
	m := e.walker.model
	best := m.points[m.bestPoints()[0]].combination
	for group, usable := range e.usable {
		for _, pick := range usable {
			if pick != best[group] {
				rivals = append(rivals, Taken{group, pick})
			}
		}
	}
	separation := func(t Taken) float64 {
		return m.falloff[t.Group] * float64(m.groups[t.Group].distance[t.Pick][best[t.Group]])
	}
	slices.SortStableFunc(rivals, func(a, b Taken) int { return cmp.Compare(separation(b), separation(a)) })
	return rivals[:min(count, len(rivals))]
}

// keeping returns an explorer whose candidates all have that pick.
func (e explorer) keeping(t Taken) *explorer {
	e.kept = &t
	return &e
}

// suits reports whether a combination has the pick that the explorer must keep, if there is one.
func (e *explorer) suits(c choice.Combination) bool { return e.kept == nil || e.kept.in(c) }
