package leader

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
)

const (
	// watchPeriod is how long after a leader's death its sims' tasks are watched.
	// A task that was running then starts again within moments.
	watchPeriod = 30 * time.Second
	// maxWatched keeps the list of suspects within Consul's limit for a value.
	maxWatched = 2000
	// fatalDeaths are the recorded deaths that condemn a task. The first death is
	// never recorded, since nothing was being watched then, so this makes three.
	fatalDeaths = 2
)

var errEndsLeaders = errors.New("has ended the dispatcher's process three times, most likely for lack of memory: " +
	"make the sim smaller, or ask the operator to give the dispatcher more")

// suspects finds a task that kills the process, as one that runs out of memory
// does. Every new leader would resume such a task, and die in turn.
//
// After a first death, the tasks of the restored sims are noted in Consul while
// they run. After a second, those that were running are run one at a time, so
// that a third points to a single task. That one then fails its sim.
// While no leader dies, this costs nothing.
type suspects struct {
	consul Consul
	// restored has the IDs of the sims whose tasks are watched, until watchUntil.
	restored   map[string]bool
	watchUntil time.Time
	// lastInLine is closed when the latest task that must run alone has ended. It belongs to the loop.
	lastInLine <-chan struct{}
	// saving is held by the goroutine that writes.
	saving *semaphore.Weighted

	mu     sync.Mutex
	byName map[string]consulstore.Suspect
	// changes counts the changes of byName, and saved those that Consul has.
	changes, saved int
}

func loadSuspects(ctx context.Context, consul Consul, records []*sim.Record, afterDeath bool) (*suspects, error) {
	stored, err := consul.Suspects(ctx)
	if err != nil {
		return nil, err
	}
	s := &suspects{
		consul: consul, restored: map[string]bool{}, byName: map[string]consulstore.Suspect{},
		saving: semaphore.NewWeighted(1),
	}
	if afterDeath {
		s.watchUntil = time.Now().Add(watchPeriod)
	}
	for _, record := range records {
		s.restored[record.ID] = !record.State.Ended()
	}
	for name, suspect := range stored {
		if suspect.Running && afterDeath {
			suspect.Deaths++
		}
		if suspect.Running = false; suspect.Deaths > 0 && s.restored[suspect.Sim] {
			s.byName[name] = suspect
		}
	}
	if maps.Equal(s.byName, stored) {
		return s, nil
	}
	return s, consul.SaveSuspects(ctx, maps.Clone(s.byName))
}

// inLine wraps a task that was running at a death so that it waits for the others
// that were, and returns any other as it is. It is called in the loop.
func (s *suspects) inLine(ctx context.Context, info taskInfo, run func()) func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byName[info.fullName()].Deaths == 0 {
		return run
	}
	before, done := s.lastInLine, make(chan struct{})
	s.lastInLine = done
	return func() {
		defer close(done)
		if before != nil {
			select {
			case <-before:
			case <-ctx.Done():
				defer func() { <-before }() // it ends at once, but those behind it must still wait
			}
		}
		run()
	}
}

// run makes one try of a task, unless the task is condemned.
func (s *suspects) run(term, ctx context.Context, info taskInfo, try func() error) error {
	name := info.fullName()
	s.mu.Lock()
	suspect, known := s.byName[name]
	watched := known || s.restored[info.sim] && time.Now().Before(s.watchUntil) && len(s.byName) < maxWatched
	s.mu.Unlock()
	switch {
	case !watched:
		return try()
	case suspect.Deaths >= fatalDeaths:
		s.clear(term, name) // a retry of the sim gets a new chance
		return errEndsLeaders
	}
	defer s.clear(term, name)
	err := s.update(ctx, func() { s.byName[name] = consulstore.Suspect{Sim: info.sim, Running: true, Deaths: suspect.Deaths} })
	if err != nil {
		return err
	}
	return try()
}

// clear forgets a task. If the write fails, the term is ending, or the next write makes up for it.
func (s *suspects) clear(term context.Context, name string) {
	_ = s.update(term, func() { delete(s.byName, name) })
}

// update makes a change and returns once Consul has it. Changes that are made
// during one write share the next.
func (s *suspects) update(ctx context.Context, change func()) error {
	s.mu.Lock()
	change()
	s.changes++
	ours := s.changes
	s.mu.Unlock()
	if err := s.saving.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.saving.Release(1)
	if s.saved >= ours {
		return nil
	}
	s.mu.Lock()
	current, changes := maps.Clone(s.byName), s.changes
	s.mu.Unlock()
	if err := s.consul.SaveSuspects(ctx, current); err != nil {
		return err
	}
	s.saved = changes
	return nil
}
