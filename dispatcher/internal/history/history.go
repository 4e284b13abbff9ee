// Package history lists live and ended sims together, newest first.
//
// The live ones come from the leader's snapshot, and the ended ones from an index in S3, whose layout
// is in s3store/history.go. Both are ordered by the time of submission, which does not change when a sim
// ends. So a sim keeps its place, and no page misses or repeats it.
package history

import (
	"context"
	"iter"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// These bound the requests for one page. A page that reaches a bound is short.
const (
	// maxScans is how often each index is listed. The first listing is a little longer than the page,
	// which is usually enough, and the others have longScan entries.
	maxScans = 5
	longScan = 1000
	// maxWasted is how many sims may be read and then not shown.
	maxWasted = 100
)

// Query asks for a page.
type Query struct {
	Caller access.Caller
	Filter api.Filter
	// After is the Last of the page before, or zero for the first page.
	After leader.Place
	Limit int
}

// Page is a part of the history.
type Page struct {
	Items []Item
	// More says that further sims may follow the place Last.
	More bool
	Last leader.Place
}

// Item is a sim in the history. The record of an archived one lacks its work and its journal.
type Item struct {
	Sim leader.Sim
	// Winner is nil unless the sim is done and has one.
	Winner *api.Winner
}

// Read returns a page, given the sims that were live before the call. A sim is in the index before it
// stops being live, so looking in this order cannot miss it.
func Read(ctx context.Context, store *s3store.Store, live iter.Seq[leader.Sim], q Query) (Page, error) {
	sims := newScanner(store, live, q)
	var page Page
	var pending []candidate
	for scans, wasted := 0, 0; len(page.Items) < q.Limit && wasted < maxWasted; {
		if len(pending) == 0 {
			if sims.finished || scans == maxScans {
				break
			}
			count := longScan
			if scans++; scans == 1 {
				count = min(q.Limit+q.Limit/4+1, longScan)
			}
			var err error
			if pending, err = sims.next(ctx, count); err != nil {
				return Page{}, err
			}
			page.Last = sims.after
			continue
		}
		batch := pending[:min(len(pending), q.Limit-len(page.Items))]
		items, err := load(ctx, store, batch, q)
		if err != nil {
			return Page{}, err
		}
		page.Items, pending, wasted = slices.Concat(page.Items, items), pending[len(batch):], wasted+len(batch)-len(items)
		if page.Last = sims.after; len(pending) > 0 {
			page.Last = batch[len(batch)-1].place
		}
	}
	page.More = len(pending) > 0 || !sims.finished
	return page, nil
}
