package backup

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// simRestore is what to do with one sim of a backup.
type simRestore struct {
	simStart
	keys s3store.Sim
	inCluster
	// skipped is set if none of the sim's objects may be written, and takesRecords if its ended records may.
	skipped, takesRecords bool
	recordWritten         bool
}

// inCluster is what the cluster has under a sim's ID.
type inCluster struct {
	// has holds the keys of the objects.
	has    map[string]bool
	ended  *sim.Record
	copies []s3store.LiveCopy
	// deleted says that the backup's sim was deleted on request, and displaced that the ID belongs to another.
	deleted, displaced bool
}

func (r *restorer) startSim(ctx context.Context, start simStart) error {
	latest := start.latest()
	s := &simRestore{simStart: start, keys: s3store.Sim(latest.ID), skipped: true}
	if r.sim = s; r.gone[latest.ID] {
		return nil
	}
	err := try(ctx, func() (err error) {
		s.inCluster, err = r.look(ctx, latest)
		return err
	})
	switch {
	case err != nil:
		return err
	case s.deleted:
		r.report.Deleted++
	case s.displaced:
		r.report.Displaced++
		r.Notice(fmt.Sprintf("the sim %s is left out: the cluster has another with that ID, or one that cannot be read", latest.ID))
	case s.ended != nil && s.ended.State == sim.Done && (s.Ended == nil || !s.ended.Ended.Equal(s.Ended.Ended)):
		r.report.Present++ // It has finished since, and nothing may be added to that result.
	default:
		s.skipped = false
		s.takesRecords = s.Ended != nil && (s.ended == nil || s.Ended.Life >= s.ended.Life)
	}
	return nil
}

// look finds out what the cluster has under the ID of a backup's record.
func (r *restorer) look(ctx context.Context, record *sim.Record) (c inCluster, err error) {
	if data := r.records[record.ID]; data != nil {
		live, err := sim.DecodeRecord(data)
		c.displaced = err != nil || live.Secret != record.Secret
	}
	if r.Store == nil {
		return c, nil
	}
	if c.deleted, err = r.exists(ctx, s3store.DeletedKey(record.Secret)); err != nil || c.deleted {
		return c, err
	}
	// The copies are listed first, because a sim's ended record is written before its copy goes.
	if c.copies, err = r.Store.LiveCopies(ctx, record.ID); err != nil {
		return c, err
	}
	own := s3store.LiveCopyOf(record).SecretHash
	c.displaced = c.displaced || slices.ContainsFunc(c.copies, func(other s3store.LiveCopy) bool { return other.SecretHash != own })
	switch c.ended, err = r.Store.Archived(ctx, record.ID); {
	case errors.Is(err, s3store.ErrDamaged) || errors.As(err, new(*s3store.BeingDeleted)) || err == nil && c.ended.Secret != record.Secret:
		c.displaced = true
	case err != nil && !errors.Is(err, s3store.ErrMissing):
		return c, err
	}
	c.has = map[string]bool{}
	for key, err := range r.Store.Keys(ctx, s3store.Sim(record.ID).Prefix()) {
		if err != nil {
			return c, err
		}
		c.has[key] = true
	}
	return c, nil
}

// endSim stores what makes a sim's objects count: its place in the history, its live copy, and its marker for expiry.
func (r *restorer) endSim(ctx context.Context, _ simEnd) error {
	s := r.sim
	r.sim = nil
	if err := r.uploads.Wait(); err != nil || s.skipped {
		return err
	}
	lacksLive := s.Live != nil && s.Live.Follows(s.ended) &&
		!slices.ContainsFunc(s.copies, func(c s3store.LiveCopy) bool { return c.Life >= s.Live.Life })
	switch {
	case lacksLive:
		r.report.Written.Live++
	case s.recordWritten:
		r.report.Written.Ended++
	default:
		r.report.Present++
	}
	return r.write(ctx, func() error {
		// An earlier restore may have broken off just after the record.
		if s.Ended != nil && (s.recordWritten || s.ended != nil && s.ended.Ended.Equal(s.Ended.Ended)) {
			if err := r.Store.AddToIndex(ctx, s.Ended); err != nil {
				return err
			}
			if !lacksLive {
				return r.Store.Mark(ctx, s3store.Marker{Since: s.Ended.Ended, Prefix: s.keys.Prefix()})
			}
		}
		if !lacksLive {
			return nil
		}
		if err := r.Store.Mark(ctx, s3store.Marker{Since: time.Now(), Prefix: s.keys.Prefix()}); err != nil {
			return err
		}
		return r.Store.SaveLiveCopy(ctx, s.Live)
	})
}
