package leader

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Sim is a sim as it stood at one moment, live or archived. Many readers share it, so it must not be changed.
type Sim struct {
	schedule.View
	// Archived is closed once a live sim has ended and moved to S3. It is nil for one that already has.
	Archived <-chan struct{}
	// Progress has the latest report from the worker of each attempt in View.Flights.
	Progress []api.Progress
}

// Live reports whether the sim is still in Consul. One that has just ended may be.
func (s Sim) Live() bool { return s.Archived != nil }

// snapshot is what the loop has published for readers. The loop replaces one sim
// at a time, so publishing costs what has changed and not what is queued.
type snapshot struct {
	slots atomic.Int64

	mu   sync.RWMutex
	byID map[string]*Entry
	// inOrder has the same sims.
	inOrder List
}

func newSnapshot() *snapshot { return &snapshot{byID: map[string]*Entry{}} }

func (s *snapshot) get(id string) (Sim, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if entry := s.byID[id]; entry != nil {
		return entry.Sim(), true
	}
	return Sim{}, false
}

func (s *snapshot) put(current Sim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record := current.Record
	entry := s.byID[record.ID]
	if entry == nil {
		entry = &Entry{Place: Place{Submitted: record.Submitted.UnixNano(), ID: record.ID}}
		s.byID[record.ID], s.inOrder = entry, s.inOrder.with(entry)
	}
	entry.latest.Store(&current)
}

func (s *snapshot) remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if entry := s.byID[id]; entry != nil {
		s.inOrder = s.inOrder.without(entry)
	}
	delete(s.byID, id)
}

// LiveSims returns the sims that are live now. It copies nothing.
func (l *Leader) LiveSims() List {
	l.snapshot.mu.RLock()
	defer l.snapshot.mu.RUnlock()
	return l.snapshot.inOrder
}

// Find returns the sim with the given ID, or s3store.ErrMissing. A sim is written
// to S3 before it leaves the snapshot, so looking in this order cannot miss it.
func (l *Leader) Find(ctx context.Context, id string) (Sim, error) {
	if sim.CheckID(id) != nil {
		return Sim{}, s3store.ErrMissing
	}
	if err := l.unreadable[id]; err != nil {
		return Sim{}, fmt.Errorf("%w: %w", s3store.ErrDamaged, err)
	}
	if live, ok := l.snapshot.get(id); ok {
		return live, nil
	}
	record, err := l.cfg.S3.Archived(ctx, id)
	if err != nil {
		return Sim{}, err
	}
	return Sim{View: schedule.ViewOf(record)}, nil
}

// Slots is the size of the pool.
func (l *Leader) Slots() int { return int(l.snapshot.slots.Load()) }
