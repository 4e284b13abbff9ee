// Package usage counts what each user's sims cost, day by day, and enforces the tiers' daily budgets.
//
// A live sim's usage is in its record. When the sim ends, that is booked: it becomes one empty
// object in S3 for each day, whose key has the figures (entry.go). Booking twice writes the same key,
// so nothing counts twice. The leader holds the sums of the open days in memory. Once no live sim
// can add to a day, the day is closed: one file replaces its entries (close.go).
package usage

import (
	"context"
	"errors"
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// loadPatience is how long a request waits for a new leader to read the open days.
const loadPatience = 5 * time.Second

var errLoading = errors.New("the leader has only just started, and is still reading today's usage")

// Config is all that a Ledger works with.
type Config struct {
	Store    *s3store.Store
	Settings func() settings.Settings
	// LiveSims yields the records in Consul. A sim stays there until Book has succeeded for it.
	LiveSims iter.Seq[*sim.Record]
	// CheckLock fails unless this dispatcher still leads.
	CheckLock func(context.Context) error
	Now       func() time.Time
}

// Ledger is the usage of all sims, for one term. It is safe for concurrent use.
type Ledger struct {
	cfg Config
	// loaded is closed once open has all that earlier leaders have booked.
	loaded chan struct{}
	// reports has room for the reports that may be made at once.
	reports chan struct{}

	mu   sync.Mutex
	open map[sim.Day]*openDay
}

// openDay has the sums of a day's entries.
type openDay struct {
	sums map[Account]amount
	// runs are those of the entries that the sums include.
	runs map[string]struct{}
}

// NewLedger returns a Ledger that can book at once. It answers questions after the first Maintain.
func NewLedger(cfg Config) *Ledger {
	return &Ledger{cfg: cfg, loaded: make(chan struct{}), reports: make(chan struct{}, maxReports), open: map[sim.Day]*openDay{}}
}

// Book stores the usage of a sim that has ended. It is safe to repeat.
func (l *Ledger) Book(ctx context.Context, r *sim.Record) error {
	for _, e := range entriesOf(r) {
		if err := l.cfg.Store.Put(ctx, e.key(), nil); err != nil {
			return err
		}
		l.add(e)
	}
	return nil
}

func (l *Ledger) add(e entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	day := l.open[e.day]
	if day == nil {
		day = &openDay{sums: map[Account]amount{}, runs: map[string]struct{}{}}
		l.open[e.day] = day
	}
	if _, known := day.runs[e.run]; !known {
		day.runs[e.run] = struct{}{}
		day.sums[e.Account] = day.sums[e.Account].plus(e.amount)
	}
}

func (l *Ledger) awaitLoaded(ctx context.Context) error {
	select {
	case <-l.loaded:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(loadPatience):
		return errLoading
	}
}

// liveEntries returns the entries so far of the live sims whose accounts are wanted, by day.
//
// Call it before reading the open days. A sim that ends in between is then in both, and its
// entries' runs show that. In the other order it would be in neither.
func (l *Ledger) liveEntries(wanted func(Account) bool) map[sim.Day][]entry {
	byDay := map[sim.Day][]entry{}
	for record := range l.cfg.LiveSims {
		if wanted(accountOf(record)) {
			for _, e := range entriesOf(record) {
				byDay[e.day] = append(byDay[e.day], e)
			}
		}
	}
	return byDay
}

// openSums returns a copy of an open day's sums, with those of its live entries that are not booked yet.
// If only is given, the booked sums of other accounts are left out.
func (l *Ledger) openSums(day sim.Day, live []entry, only *Account) map[Account]amount {
	l.mu.Lock()
	defer l.mu.Unlock()
	sums, booked := map[Account]amount{}, l.open[day]
	switch {
	case booked == nil:
		booked = &openDay{}
	case only != nil:
		sums[*only] = booked.sums[*only]
	default:
		maps.Copy(sums, booked.sums)
	}
	for _, e := range live {
		if _, known := booked.runs[e.run]; !known {
			sums[e.Account] = sums[e.Account].plus(e.amount)
		}
	}
	return sums
}
