package history

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// parallelSims is how many sims one page, or the backfill, reads at once.
const parallelSims = 16

// reading bounds the sims that all pages together read at once, and so their memory. Pages take
// turns sim by sim, so a short one does not wait for the end of a long one.
var reading = semaphore.NewWeighted(2 * parallelSims)

// load reads candidates, and returns in order those that belong on the page.
func load(ctx context.Context, store *s3store.Store, batch []candidate, q Query) ([]Item, error) {
	items := make([]Item, len(batch))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelSims)
	for i, c := range batch {
		if c.live != nil && c.live.Record.State != sim.Done { // There is nothing to read.
			items[i].Sim = *c.live
			continue
		}
		group.Go(panics.Guard(func() (err error) {
			if err := reading.Acquire(ctx, 1); err != nil {
				return err
			}
			defer reading.Release(1)
			items[i], err = loadItem(ctx, store, c, q)
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(items, func(item Item) bool { return item.Sim.Record == nil }), nil
}

// loadItem returns the zero Item for a sim that is not to be shown. A damaged object costs only its
// own sim's line or winner, and not the page.
func loadItem(ctx context.Context, store *s3store.Store, c candidate, q Query) (item Item, _ error) {
	if c.live != nil {
		item.Sim = *c.live
	} else {
		record, err := store.Indexed(ctx, c.entry)
		if s3store.Lost(err) || err == nil && !q.selects(record) {
			return Item{}, nil
		}
		if err != nil {
			return Item{}, err
		}
		item.Sim.View = schedule.ViewOf(record)
		record.Todo, record.Journal = nil, sim.Journal{} // These can be large, and no status shows them.
	}
	record := item.Sim.Record
	if record.State != sim.Done {
		return item, nil
	}
	summary, err := s3store.Load[ranking.Summary](ctx, store, s3store.Sim(record.ID).Result(record.Result, task.SummaryFile))
	if s3store.Lost(err) {
		return item, nil
	}
	item.Winner = api.WinnerOf(summary)
	return item, err
}
