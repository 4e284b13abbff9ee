package usage

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	// MaintainEvery is the pause between two calls of Maintain.
	MaintainEvery = 10 * time.Minute
	// keptDays is for how long a closed day is kept. It does not follow the retention
	// of sims, because a day takes little room and operators compare years.
	keptDays = 400
	// clockMargin is how long after its end a day stays open, in case the next leader's clock is behind.
	clockMargin = time.Hour
)

// Maintain reads the open days at the start of a term, closes those that are complete,
// and deletes the oldest. It is a poll.Query, for one goroutine.
func (l *Ledger) Maintain(ctx context.Context, _ uint64) (uint64, error) {
	if err := l.Load(ctx); err != nil {
		return 0, err
	}
	complete := l.completeDays()
	for _, day := range complete {
		if err := l.closeDay(ctx, day); err != nil {
			return 0, err
		}
	}
	if len(complete) == 0 {
		return 0, nil
	}
	return 0, l.deleteOldDays(ctx)
}

// Load reads the open days, unless that has been done. It is for the goroutine that calls Maintain.
func (l *Ledger) Load(ctx context.Context) error {
	select {
	case <-l.loaded:
		return nil
	default:
	}
	if err := l.cfg.Store.EnsureBucket(ctx); err != nil {
		return err
	}
	for key, err := range l.cfg.Store.Keys(ctx, s3store.AllUsageEntries) {
		if err != nil {
			return err
		}
		if e, ok := parseEntry(key); ok {
			l.add(e)
		}
	}
	close(l.loaded)
	return nil
}

// completeDays returns the open days that ended before the oldest live sim was submitted.
func (l *Ledger) completeDays() []sim.Day {
	firstOpen := sim.DayOf(l.cfg.Now().Add(-clockMargin))
	for live := range l.cfg.LiveSims {
		firstOpen = min(firstOpen, sim.DayOf(live.Submitted))
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.open)), func(day sim.Day) bool { return day >= firstOpen })
}

// closeDay replaces a day's entries with one file. If the file is there already, the
// entries are what a crash or a deposed leader has left behind, and it includes them.
func (l *Ledger) closeDay(ctx context.Context, day sim.Day) error {
	store := l.cfg.Store
	_, err := store.Modified(ctx, s3store.UsageDay(day))
	if errors.Is(err, s3store.ErrMissing) {
		// A deposed leader has not seen what its successor has booked.
		if err = l.cfg.CheckLock(ctx); err == nil {
			err = saveDay(ctx, store, day, l.openSums(day, nil, nil))
		}
	}
	if err != nil {
		return err
	}
	if err := store.DeleteAll(ctx, s3store.UsageEntries(day)); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, day)
	return nil
}

func (l *Ledger) deleteOldDays(ctx context.Context) error {
	oldestKept := s3store.UsageDay(sim.DayOf(l.cfg.Now()) - keptDays)
	for key, err := range l.cfg.Store.Keys(ctx, s3store.AllUsageDays) {
		if err != nil || key >= oldestKept {
			return err
		}
		if err := l.cfg.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// sumsOf returns what each wanted account used on a day, open or closed.
func (l *Ledger) sumsOf(ctx context.Context, day sim.Day, live []entry, wanted func(Account) bool) (map[Account]amount, error) {
	// A day's file is written before its sums leave memory, so looking in this order cannot miss it.
	open := l.openSums(day, live, nil)
	if day < sim.DayOf(l.cfg.Now()) {
		if closed, err := loadDay(ctx, l.cfg.Store, day, wanted); !errors.Is(err, s3store.ErrMissing) {
			return closed, err
		}
	}
	maps.DeleteFunc(open, func(a Account, _ amount) bool { return !wanted(a) })
	return open, nil
}
