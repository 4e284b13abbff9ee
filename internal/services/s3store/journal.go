package s3store

import (
	"context"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Entries returns the entries of a sim's journal from the given round on, oldest first.
func (s *Store) Entries(ctx context.Context, r *sim.Record, fromRound int) ([]sim.Entry, error) {
	isEarlier := func(e sim.Entry) bool { return e.Round < fromRound }
	entries, err := s.readJournal(ctx, r, func(read []sim.Entry) bool { return len(read) > 0 && isEarlier(read[len(read)-1]) })
	return slices.DeleteFunc(entries, isEarlier), err
}

// NewestEntries returns the last n entries of a sim's journal, oldest first.
func (s *Store) NewestEntries(ctx context.Context, r *sim.Record, n int) ([]sim.Entry, error) {
	entries, err := s.readJournal(ctx, r, func(read []sim.Entry) bool { return len(read) >= n })
	return entries[len(entries)-min(max(n, 0), len(entries)):], err
}

// readJournal follows a journal's chain of pages backwards, and stops early once
// the entries read so far, newest first, are enough. It returns them oldest first.
func (s *Store) readJournal(ctx context.Context, r *sim.Record, enough func([]sim.Entry) bool) ([]sim.Entry, error) {
	var entries []sim.Entry
	for page := r.Journal; ; {
		for _, e := range slices.Backward(page.Entries) {
			entries = append(entries, e)
		}
		if page.Page == "" || enough(entries) {
			slices.Reverse(entries)
			return entries, nil
		}
		var err error
		if page, err = Load[sim.Journal](ctx, s, Sim(r.ID).Page(page.Page)); err != nil {
			return nil, err
		}
	}
}
