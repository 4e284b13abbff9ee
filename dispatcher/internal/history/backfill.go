package history

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// backfillBatch is how many sims are entered between two saves of the progress.
const backfillBatch = 200

// Leader is what a Backfill needs of the leading dispatcher.
type Leader interface {
	Find(ctx context.Context, id string) (leader.Sim, error)
	LockID(id string) (unlock func())
}

// Backfill enters the sims that an earlier release archived in the index. It finds them by
// their expiry markers: every sim has one, and a marker only ever moves forward. It is for one goroutine.
type Backfill struct {
	Store  *s3store.Store
	Leader Leader

	finished bool
}

// progress is stored, so that the next leader carries on. A deposed leader's late write only makes it repeat some work.
type progress struct {
	After    s3store.Marker `json:"after"`
	Finished bool           `json:"finished"`
}

// Run does what is left of the backfill. It is a poll.Query.
func (b *Backfill) Run(ctx context.Context, _ uint64) (uint64, error) {
	if b.finished {
		return 0, nil
	}
	if err := b.Store.EnsureBucket(ctx); err != nil {
		return 0, err
	}
	at, err := s3store.Load[progress](ctx, b.Store, s3store.BackfillKey)
	if s3store.Lost(err) {
		at, err = progress{After: s3store.Marker{Since: time.Unix(0, 0)}}, nil
	}
	// A marker may be a second ahead, and the clock of an earlier leader somewhat more.
	before := time.Now().Add(time.Hour)
	for err == nil && !at.Finished {
		at, err = b.step(ctx, at, before)
	}
	b.finished = err == nil
	return 0, err
}

// step enters one batch of sims, and stores how far it has come.
func (b *Backfill) step(ctx context.Context, at progress, before time.Time) (progress, error) {
	var ids []string
	for marker, err := range b.Store.MarkersAfter(ctx, at.After, before) {
		if err != nil {
			return at, err
		}
		if id, ok := marker.Sim(); ok {
			ids, at.After = append(ids, id), marker
		}
		if len(ids) == backfillBatch {
			break
		}
	}
	at.Finished = len(ids) < backfillBatch
	if at.After.Prefix == "" { // A bucket without sims is not marked, since an old one may yet be copied into it.
		return at, nil
	}
	var entering errgroup.Group
	entering.SetLimit(parallelSims)
	for _, id := range ids {
		entering.Go(panics.Guard(func() error { return b.enter(ctx, id) }))
	}
	if err := entering.Wait(); err != nil {
		return at, err
	}
	return at, s3store.Save(ctx, b.Store, s3store.BackfillKey, at)
}

// enter adds a sim to the index. A live one is added when it ends.
func (b *Backfill) enter(ctx context.Context, id string) error {
	defer b.Leader.LockID(id)() // Otherwise the entry could outlast a deletion.
	found, err := b.Leader.Find(ctx, id)
	switch {
	case s3store.Lost(err) || errors.As(err, new(*s3store.BeingDeleted)) || err == nil && found.Live():
		return nil
	case err != nil:
		return err
	}
	return b.Store.AddToIndex(ctx, found.Record)
}
