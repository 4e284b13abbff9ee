package recovery

import (
	"context"
	"errors"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// NeedsCopy reports whether a record in Consul should have a live copy. The trial of an engine is of no use to a later leader.
func NeedsCopy(r *sim.Record) bool { return !r.State.Ended() && !r.Engine.Trial }

// settle decides which record of an ID counts, and makes Consul and the copies agree with that. The sim must
// be suspended, or not live. The Leader hears of the decision last, so after an error all of it can be repeated.
func (r *Recovery) settle(ctx context.Context, id string, copies []s3store.LiveCopy) error {
	store, loop := r.cfg.Store, r.cfg.Leader
	stored, err := loop.Stored(id)
	if err != nil {
		return nil // A record that this release cannot read is left alone.
	}
	ended, err := store.Archived(ctx, id)
	deleting, damaged := errors.As(err, new(*s3store.BeingDeleted)), errors.Is(err, s3store.ErrDamaged)
	if err != nil && !deleting && !s3store.Lost(err) {
		return err
	}
	lastChunk, err := store.LastChunk(ctx, id)
	if err != nil {
		return err
	}
	copied := stored != nil && slices.Contains(copies, s3store.LiveCopyOf(stored))
	// The usual case: nothing in S3 is newer than the record in Consul.
	if copied && len(copies) == 1 && !deleting && stored.Follows(ended) && lastChunk <= stored.LastChunk {
		return loop.Resume(ctx, id, lastChunk)
	}

	records, err := r.load(ctx, copies)
	if err != nil {
		return err
	}
	var candidates []*sim.Record
	// Only its copy shows that a record is a retry of an ended one that cannot be read.
	if stored != nil && (copied || !damaged) {
		candidates = append(candidates, stored)
	}
	var winner *sim.Record
	if !deleting {
		if winner, err = r.newest(ctx, append(candidates, records...), ended); err != nil {
			return err
		}
	}
	// A deposed leader does not see what its successor has stored since the copies were listed.
	if winner == nil || len(records) > 1 {
		if err := r.cfg.CheckLock(ctx); err != nil {
			return err
		}
	}
	if ended != nil && endingBrokeOff(ended, stored, copies) {
		if err := r.cfg.FinishEnding(ctx, ended); err != nil {
			return err
		}
	}
	for _, record := range records {
		if winner == nil || s3store.LiveCopyOf(record) != s3store.LiveCopyOf(winner) {
			if err := store.DeleteLiveCopy(ctx, record); err != nil {
				return err
			}
		}
	}
	if winner == stored && stored != nil && !copied && NeedsCopy(stored) { // An earlier release has accepted it.
		if err := store.SaveLiveCopy(ctx, stored); err != nil {
			return err
		}
	}
	return r.replace(ctx, stored, winner, lastChunk)
}

// load returns the records in those copies that still exist. One that cannot be read is left alone.
func (r *Recovery) load(ctx context.Context, copies []s3store.LiveCopy) (records []*sim.Record, _ error) {
	for _, c := range copies {
		switch record, err := r.cfg.Store.LoadLiveCopy(ctx, c); {
		case err == nil:
			records = append(records, record)
		case errors.Is(err, s3store.ErrDamaged):
			r.cfg.Log.Error("leaving the copy of a sim alone", "sim", c.ID, "error", err)
		case !errors.Is(err, s3store.ErrMissing):
			return nil, err
		}
	}
	return records, nil
}

// newest returns the candidate from which the sim should go on, or nil if there is none. Of equals it takes the first.
func (r *Recovery) newest(ctx context.Context, candidates []*sim.Record, ended *sim.Record) (winner *sim.Record, _ error) {
	for _, c := range candidates {
		if !c.Follows(ended) || winner != nil && !c.Supersedes(winner) {
			continue
		}
		// A sim without its input has been deleted, or has expired.
		switch _, err := r.cfg.Store.Modified(ctx, s3store.Sim(c.ID).Flat(c.Input.Hash)); {
		case err == nil:
			winner = c
		case !errors.Is(err, s3store.ErrMissing):
			return nil, err
		}
	}
	return winner, nil
}

// endingBrokeOff reports whether a leader may have stored an ended record, and not yet what follows that, such as its webhook.
func endingBrokeOff(ended, stored *sim.Record, copies []s3store.LiveCopy) bool {
	own := s3store.LiveCopyOf(ended)
	return slices.Contains(copies, own) || stored != nil && stored.State.Ended() && s3store.LiveCopyOf(stored) == own
}

// replace has the Leader go on with winner instead of the record in Consul. Either may be nil.
func (r *Recovery) replace(ctx context.Context, stored, winner *sim.Record, lastChunk int) error {
	loop := r.cfg.Leader
	if stored != nil && stored == winner {
		return loop.Resume(ctx, stored.ID, lastChunk)
	}
	if stored != nil {
		if err := loop.Forget(ctx, stored.ID); err != nil {
			return err
		}
		r.cfg.Log.Info("outdated record dropped from Consul", "sim", stored.ID)
	}
	if winner == nil {
		return nil
	}
	r.cfg.Log.Info("sim found again in S3", "sim", winner.ID, "chunks", winner.Tally.Chunks)
	return loop.Recover(ctx, winner, lastChunk)
}
