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
	"github.com/simfleet/simfleet/internal/domain/sim"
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

// Sweeper deletes from S3. Only one goroutine may call Sweep, and any may call Delete.
type Sweeper struct {
	Store  *s3store.Store
	Leader Leader
	// CheckLock fails unless this dispatcher still leads.
	CheckLock func(context.Context) error
	// LeastRetention, if set, returns a retention that holds whatever the Leader's settings say, or false if it is unknown.
	LeastRetention func() (time.Duration, bool)

	lastSweep time.Time
}

// Sweep deletes what has expired, if a sweep is due. It deletes nothing while
// the retention is unknown because the settings cannot be read. It is a poll.Query.
func (s *Sweeper) Sweep(ctx context.Context, _ uint64) (uint64, error) {
	retention := s.Leader.Settings().Retention
	known := s.Leader.SettingsValid()
	if s.LeastRetention != nil {
		least, leastKnown := s.LeastRetention()
		retention, known = max(retention, least), known && leastKnown
	}
	if !known || time.Since(s.lastSweep) < min(retention/4, longestInterval) {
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
	if id, ok := m.Sim(); ok {
		return s.expireSim(ctx, m, id, cutoff)
	}
	modified, err := s.Store.Modified(ctx, m.Prefix)
	switch {
	case err != nil && !errors.Is(err, s3store.ErrMissing):
		return err
	case modified.After(cutoff):
		return s.postpone(ctx, m, modified)
	}
	if err := s.CheckLock(ctx); err != nil {
		return err
	}
	return s.clear(ctx, m)
}

// expireSim is expire for a sim. One that is live, or whose record cannot be read, is in use now.
func (s *Sweeper) expireSim(ctx context.Context, m s3store.Marker, id string, cutoff time.Time) error {
	defer s.Leader.LockID(id)()
	found, err := s.Leader.Find(ctx, id)
	if unfinished, ok := errors.AsType[*s3store.BeingDeleted](err); ok {
		return s.Delete(ctx, unfinished.Record)
	}
	switch {
	case errors.Is(err, s3store.ErrDamaged) || err == nil && found.Live():
		return s.postpone(ctx, m, time.Now())
	case err == nil && found.Record.Ended.After(cutoff):
		return s.postpone(ctx, m, found.Record.Ended)
	case err != nil && !errors.Is(err, s3store.ErrMissing):
		return err
	}
	// A restore may have stored a live sim that the leader has yet to find.
	if found.Record == nil {
		switch copies, err := s.Store.LiveCopies(ctx, id); {
		case err != nil:
			return err
		case len(copies) > 0:
			return s.postpone(ctx, m, time.Now())
		}
	}
	if err := s.CheckLock(ctx); err != nil {
		return err
	}
	if found.Record != nil {
		if err := s.Store.RemoveFromIndex(ctx, found.Record); err != nil {
			return err
		}
	}
	// The record goes before the files, so that nobody is shown a sim without them.
	if err := s.Store.DeleteAll(ctx, s3store.Sim(id).Records()); err != nil {
		return err
	}
	return s.clear(ctx, m)
}

// postpone replaces a marker whose objects were in use at a later time.
func (s *Sweeper) postpone(ctx context.Context, m s3store.Marker, lastUsed time.Time) error {
	// A marker counts whole seconds, and the new one must differ from the old.
	if err := s.Store.Mark(ctx, s3store.Marker{Since: lastUsed.Add(time.Second), Prefix: m.Prefix}); err != nil {
		return err
	}
	return s.Store.Unmark(ctx, m)
}

// clear deletes a marker's objects, and then the marker.
func (s *Sweeper) clear(ctx context.Context, m s3store.Marker) error {
	if err := s.Store.DeleteAll(ctx, m.Prefix); err != nil {
		return err
	}
	return s.Store.Unmark(ctx, m)
}

// Delete deletes an ended sim ahead of its time, given its last record. The caller must hold the
// leader's LockID. A deletion that fails halfway is finished by the next sweep.
func (s *Sweeper) Delete(ctx context.Context, last *sim.Record) error {
	if err := s.CheckLock(ctx); err != nil {
		return err
	}
	return s.Store.DeleteSim(ctx, last)
}
