package dispatcher

import (
	"context"
	"errors"
	"time"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

// expiryWatcher deletes what is older than the retention, and nothing while
// the settings that state the retention cannot be read.
func (t *term) expiryWatcher() watcher {
	var last time.Time
	return func(ctx context.Context, _ uint64) (uint64, error) {
		retention := t.settings.Load().Retention
		if t.settingsUnread.Load() || time.Since(last) < min(retention/4, 10*time.Minute) {
			return 0, nil
		}
		if last.IsZero() {
			if err := t.Store.EnsureBucket(ctx); err != nil {
				return 0, err
			}
		}
		cutoff := time.Now().Add(-retention)
		for marker, err := range t.Store.Markers(ctx, cutoff) {
			if err == nil {
				err = t.expire(ctx, marker, cutoff)
			}
			if err != nil {
				return 0, err
			}
		}
		last = time.Now()
		return 0, nil
	}
}

// expire deletes a marker's objects, or moves the marker on if they have
// mattered since the cutoff.
func (t *term) expire(ctx context.Context, m s3store.Marker, cutoff time.Time) error {
	var mattered time.Time
	var err error
	prefixes := []string{m.Prefix}
	if id, ok := m.Sim(); ok {
		defer t.hold(id)()
		mattered, err = t.lastMattered(ctx, id)
		// The record goes first, so that nobody is shown a sim without its files.
		prefixes = []string{s3store.Sim(id).Records(), m.Prefix}
	} else {
		mattered, err = t.Store.Modified(ctx, m.Prefix)
	}
	if err != nil && !errors.Is(err, s3store.ErrMissing) {
		return err
	}
	if mattered.After(cutoff) {
		// A marker counts whole seconds, and the new one must differ from the old.
		if err := t.Store.Mark(ctx, s3store.Marker{Since: mattered.Add(time.Second), Prefix: m.Prefix}); err != nil {
			return err
		}
		return t.Store.Unmark(ctx, m)
	}
	if err := t.lock.Check(ctx); err != nil {
		return err
	}
	for _, prefix := range prefixes {
		if err := t.Store.DeleteAll(ctx, prefix); err != nil {
			return err
		}
	}
	return t.Store.Unmark(ctx, m)
}

// lastMattered is when a sim ended, or now if it is live or cannot be read.
func (t *term) lastMattered(ctx context.Context, id string) (time.Time, error) {
	found, err := t.find(ctx, id)
	switch {
	case errors.Is(err, s3store.ErrDamaged) || err == nil && found.live():
		return time.Now(), nil
	case err != nil:
		return time.Time{}, err
	}
	return found.Record.Ended, nil
}
