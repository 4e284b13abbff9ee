package diff

import (
	"cmp"

	"github.com/simfleet/simfleet/internal/api"
)

// maxListedEdits bounds each list of edited sets, whose rows come with their options.
const maxListedEdits = 100

// setsDiff is the sets of both sims, paired.
type setsDiff struct {
	added, removed, changed, renamed shortlist[pair]
	// results is nil if none are compared.
	results *tally
}

// compareSets pairs the sets by name, and those that are left by their options. A search numbers its combinations
// as it finds them, so only their options count. It asks both sides for the text of the sets that are listed.
func (c *comparison) compareSets(on *scale) *setsDiff {
	inOrder := shortlist[pair]{limit: min(c.options.Limit, maxListedEdits), order: func(x, y pair) int {
		return cmp.Or(cmp.Compare(x.b.place, y.b.place), cmp.Compare(x.a.place, y.a.place))
	}}
	d := &setsDiff{added: inOrder, removed: inOrder, changed: inOrder, renamed: inOrder}
	onlyA, onlyB := c.a.sets, c.b.sets
	if most := min(len(onlyA), len(onlyB)); on != nil && most > 0 {
		d.results = newTally(on, most, c.options.Limit)
	}
	common := func(a, b entry) {
		if d.results != nil {
			d.results.add(a, b)
		}
	}
	named := !c.a.isSearch() && !c.b.isSearch()
	if named {
		onlyA, onlyB = pairUp(onlyA, onlyB, nameOf, func(a, b entry) {
			if common(a, b); a.options != b.options {
				d.changed.add(pair{a, b})
			}
		})
	}
	onlyA, onlyB = pairByOptions(onlyA, onlyB, func(a, b entry) {
		if common(a, b); named {
			d.renamed.add(pair{a, b})
		}
	})
	// Which combinations a search has tried is no part of its input.
	if !c.a.isSearch() {
		for _, a := range onlyA {
			d.removed.add(pair{a: a})
		}
	}
	if !c.b.isSearch() {
		for _, b := range onlyB {
			d.added.add(pair{b: b})
		}
	}
	if d.results != nil {
		d.results.counts.OnlyA, d.results.counts.OnlyB = len(onlyA), len(onlyB)
	}
	c.wantListed(d)
	return d
}

func (c *comparison) wantListed(d *setsDiff) {
	want := func(p pair, withOptions bool) {
		c.a.wantSet(p.a, withOptions)
		c.b.wantSet(p.b, withOptions)
	}
	for _, p := range d.removed.first() {
		c.a.wantSet(p.a, true)
	}
	for _, p := range d.added.first() {
		c.b.wantSet(p.b, true)
	}
	for _, p := range d.changed.first() {
		want(p, true)
	}
	for _, p := range d.renamed.first() {
		want(p, false)
	}
	if d.results != nil {
		for _, row := range d.results.rows.first() {
			want(row.pair, false)
		}
	}
}

// edits completes a list of sets, given a function that describes one.
func edits(list *shortlist[pair], describe func(pair) api.SetEdit) api.SetEdits {
	all := api.SetEdits{Total: list.total, Sets: []api.SetEdit{}}
	for _, p := range list.first() {
		all.Sets = append(all.Sets, describe(p))
	}
	return all
}
