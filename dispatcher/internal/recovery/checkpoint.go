package recovery

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	// CheckpointEvery is the pause between two calls of Checkpoint, and so about the most finished work that the loss of Consul costs.
	CheckpointEvery = 30 * time.Second
	// lastCheckpointTime bounds LastCheckpoint, which delays the next term.
	lastCheckpointTime = 2 * time.Second
)

// Checkpoint renews the copies of the sims that have new results. It spares those that have only just
// started, so most sims never cost it a request. It is a poll.Query.
func (r *Recovery) Checkpoint(ctx context.Context, _ uint64) (uint64, error) {
	return 0, r.checkpoint(ctx, time.Now().Add(-CheckpointEvery))
}

// LastCheckpoint is Checkpoint for all sims, when a term has broken off. If that is because
// Consul has lost its data, only the leader's memory still has their latest results.
func (r *Recovery) LastCheckpoint(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, lastCheckpointTime)
	defer cancel()
	return r.checkpoint(ctx, time.Now())
}

// checkpoint may write a copy just after its sim has ended. That copy does not count, and a rescan deletes it.
func (r *Recovery) checkpoint(ctx context.Context, startedBefore time.Time) error {
	var due []*sim.Record
	results := map[s3store.LiveCopy]int{}
	r.mu.Lock()
	for record := range r.cfg.Leader.LiveRecords {
		settled := r.listErr == nil && r.unsettled[record.ID] == nil // Otherwise the record may be older than its copy.
		if !settled || !NeedsCopy(record) || record.Tally.Chunks == 0 || record.Started.After(startedBefore) {
			continue
		}
		name := s3store.LiveCopyOf(record)
		if results[name] = record.Tally.Chunks; results[name] != r.checkpointed[name] {
			due = append(due, record)
		}
	}
	r.mu.Unlock()
	if err := forEach(due, func(record *sim.Record) error { return r.cfg.Store.SaveLiveCopy(ctx, record) }); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.checkpointed = results
	return nil
}
