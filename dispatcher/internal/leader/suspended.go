package leader

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// The commands in this file settle the sims of a Leader that was restored with Config.Suspend. The scheduler's
// methods of the same names describe them. Each waits for the loop even if ctx ends, as Admit does.

// Stored returns the record that Consul has under an ID, or nil. The error says that this release cannot read it.
func (l *Leader) Stored(id string) (*sim.Record, error) {
	live, _ := l.snapshot.get(id)
	return live.Record, l.unreadable[id]
}

// Resume lets a suspended sim go on.
func (l *Leader) Resume(ctx context.Context, id string, lastChunk int) error {
	return l.sendAndWait(context.WithoutCancel(ctx), func(time.Time) { l.scheduler.Resume(id, lastChunk) })
}

// Forget deletes a suspended sim's record from Consul.
func (l *Leader) Forget(ctx context.Context, id string) error {
	return l.sendAndWait(context.WithoutCancel(ctx), func(now time.Time) { l.scheduler.Forget(id, now) })
}

// Recover adds a sim that Consul has lost. The caller hands the record over, and must keep others from using its ID meanwhile.
func (l *Leader) Recover(ctx context.Context, record *sim.Record, lastChunk int) error {
	return l.sendAndWait(context.WithoutCancel(ctx), func(time.Time) {
		l.scheduler.Recover(record, lastChunk)
		l.publisher.stateOf(record.ID).startCounted = !record.Started.IsZero()
	})
}
