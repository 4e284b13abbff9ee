package leader

import (
	"context"
	"fmt"
	"iter"
	"slices"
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
	byID map[string]*atomic.Pointer[Sim]
	// inOrder has the same sims, oldest first. Readers keep the slice after
	// unlocking, so it is appended to or replaced, and never edited.
	inOrder []*atomic.Pointer[Sim]
}

func newSnapshot() *snapshot { return &snapshot{byID: map[string]*atomic.Pointer[Sim]{}} }

func (s *snapshot) get(id string) (Sim, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if entry := s.byID[id]; entry != nil {
		return *entry.Load(), true
	}
	return Sim{}, false
}

func (s *snapshot) put(current Sim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.byID[current.Record.ID]
	if entry == nil {
		entry = new(atomic.Pointer[Sim])
		s.byID[current.Record.ID], s.inOrder = entry, append(s.inOrder, entry)
	}
	entry.Store(&current)
}

func (s *snapshot) remove(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.inOrder, s.byID[id]); i >= 0 {
		s.inOrder = slices.Concat(s.inOrder[:i], s.inOrder[i+1:])
	}
	delete(s.byID, id)
}

// LiveSims yields the live sims, oldest first. However slow the caller is, it holds nobody up.
func (l *Leader) LiveSims() iter.Seq[Sim] {
	l.snapshot.mu.RLock()
	entries := l.snapshot.inOrder
	l.snapshot.mu.RUnlock()
	return func(yield func(Sim) bool) {
		for _, entry := range entries {
			if !yield(*entry.Load()) {
				return
			}
		}
	}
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
