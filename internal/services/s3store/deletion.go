package s3store

import (
	"context"
	"fmt"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// BeingDeleted is the error for a sim whose deletion has begun and is not finished. Its
// files may be gone, and its ID is not yet free.
type BeingDeleted struct{ Record *sim.Record }

func (e *BeingDeleted) Error() string {
	return fmt.Sprintf("the sim %s is being deleted: try again, or finish that with `simfleet delete %[1]s`", e.Record.ID)
}

// DeleteSim deletes an ended sim, given its last record. The caller must keep others from using the ID meanwhile.
//
// Once the tombstone is stored, Archived returns BeingDeleted. It does so until the first
// record is gone, which is after all else, so that no new sim with this ID finds files of the old one.
// If a step fails, calling it again finishes the work, and the marker has the next sweep do so.
func (s *Store) DeleteSim(ctx context.Context, last *sim.Record) error {
	keys := Sim(last.ID)
	due, tombstone := Marker{Since: time.Unix(0, 0), Prefix: keys.Prefix()}, keys.Tombstone(last.Secret)
	if err := s.Mark(ctx, due); err != nil {
		return err
	}
	if err := s.Put(ctx, tombstone, nil); err != nil {
		return err
	}
	if err := s.Mark(ctx, Marker{Since: last.Ended, Prefix: DeletedKey(last.Secret)}); err != nil {
		return err
	}
	if err := s.Put(ctx, DeletedKey(last.Secret), nil); err != nil {
		return err
	}
	if err := s.DeleteAll(ctx, keys.liveCopies()); err != nil {
		return err
	}
	if err := s.RemoveFromIndex(ctx, last); err != nil {
		return err
	}
	if err := s.deleteAllBut(ctx, keys.Prefix(), keys.Record(0), tombstone); err != nil {
		return err
	}
	if err := s.Delete(ctx, keys.Record(0)); err != nil {
		return err
	}
	if err := s.Delete(ctx, tombstone); err != nil {
		return err
	}
	return s.Unmark(ctx, due)
}
