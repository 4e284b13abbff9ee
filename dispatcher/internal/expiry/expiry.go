// Package expiry deletes what is older than the retention from S3.
//
// Every sim, upload and alias has a marker whose key starts with a time, so a
// sweep lists only the markers that are old enough, however much is stored.
package expiry

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	// longestInterval is the most time between two sweeps.
	longestInterval = 10 * time.Minute
	// parallelMarkers are worked on at once, because each takes several round trips to S3.
	parallelMarkers = 8
)

// Leader is what a Sweeper needs of the leading dispatcher.
type Leader interface {
	Settings() settings.Settings
	// SettingsValid is false while Consul holds settings that cannot be read.
	SettingsValid() bool
	Find(ctx context.Context, id string) (leader.Sim, error)
	LockID(id string) (unlock func())
}

// Sweeper is for one goroutine.
type Sweeper struct {
	Store  *s3store.Store
	Leader Leader
	// CheckLock fails unless this dispatcher still leads.
	CheckLock func(context.Context) error

	lastSweep time.Time
}

// Sweep deletes what has expired, if a sweep is due. It deletes nothing while
// the retention is unknown because the settings cannot be read. It is a poll.Query.
func (s *Sweeper) Sweep(ctx context.Context, _ uint64) (uint64, error) {
	retention := s.Leader.Settings().Retention
	if !s.Leader.SettingsValid() || time.Since(s.lastSweep) < min(retention/4, longestInterval) {
		return 0, nil
	}
	if s.lastSweep.IsZero() {
		if err := s.Store.EnsureBucket(ctx); err != nil {
			return 0, err
		}
	}
	cutoff := time.Now().Add(-retention)
	var deleting errgroup.Group
	deleting.SetLimit(parallelMarkers)
	for marker, err := range s.Store.Markers(ctx, cutoff) {
		if err != nil {
			return 0, errors.Join(err, deleting.Wait())
		}
		deleting.Go(func() error { return s.expire(ctx, marker, cutoff) })
	}
	// A marker that fails stays for the next sweep, and holds no other up.
	err := deleting.Wait()
	s.lastSweep = time.Now()
	return 0, err
}

// expire deletes a marker's objects. If they have been in use since the cutoff,
// it replaces the marker with a later one instead.
func (s *Sweeper) expire(ctx context.Context, m s3store.Marker, cutoff time.Time) error {
	var lastUsed time.Time
	var err error
	prefixes := []string{m.Prefix}
	if id, ok := m.Sim(); ok {
		defer s.Leader.LockID(id)()
		lastUsed, err = s.simLastUsed(ctx, id)
		// The record goes first, so that nobody is shown a sim without its files.
		prefixes = []string{s3store.Sim(id).Records(), m.Prefix}
	} else {
		lastUsed, err = s.Store.Modified(ctx, m.Prefix)
	}
	if err != nil && !errors.Is(err, s3store.ErrMissing) {
		return err
	}
	if lastUsed.After(cutoff) {
		// A marker counts whole seconds, and the new one must differ from the old.
		if err := s.Store.Mark(ctx, s3store.Marker{Since: lastUsed.Add(time.Second), Prefix: m.Prefix}); err != nil {
			return err
		}
		return s.Store.Unmark(ctx, m)
	}
	if err := s.CheckLock(ctx); err != nil {
		return err
	}
	for _, prefix := range prefixes {
		if err := s.Store.DeleteAll(ctx, prefix); err != nil {
			return err
		}
	}
	return s.Store.Unmark(ctx, m)
}

// simLastUsed is when a sim ended, or now if it is live or its record cannot be read.
func (s *Sweeper) simLastUsed(ctx context.Context, id string) (time.Time, error) {
	found, err := s.Leader.Find(ctx, id)
	switch {
	case errors.Is(err, s3store.ErrDamaged) || err == nil && found.Live():
		return time.Now(), nil
	case err != nil:
		return time.Time{}, err
	}
	return found.Record.Ended, nil
}
