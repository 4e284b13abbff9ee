// Package engines keeps the builds of SimC that operators add: their files in S3, and
// their names in a catalog in Consul (catalog.go). A build gets its name once it has
// passed a trial (add.go, trial.go), sims are pinned to it (pin.go), and its files are
// deleted when nothing names or uses it (sweep.go).
//
// Only the leader writes the catalog, so it answers from memory.
package engines

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// Leader is what a Registry needs of the leader's loop. leader.Leader implements it, and describes the methods.
type Leader interface {
	Settings() settings.Settings
	LiveSims() leader.List
	Find(ctx context.Context, id string) (leader.Sim, error)
	LockID(id string) (unlock func())
	Admit(ctx context.Context, record *sim.Record, follower string) error
	Cancel(ctx context.Context, id string) error
}

// Consul stores the catalog. All but Engines fail if the lock has been lost.
type Consul interface {
	Engines(ctx context.Context) (consulstore.Engines, error)
	SaveEngines(ctx context.Context, e consulstore.Engines) (version uint64, err error)
	Check(ctx context.Context) error
}

// Config is all that a Registry works with.
type Config struct {
	Consul Consul
	Store  *s3store.Store
	Leader Leader
	// Intake reads inputs with the dispatcher's own bundled profiles.
	Intake *intake.Intake
	// EndTerm is called when a write to Consul has failed, after which nobody knows what is stored.
	EndTerm func(cause error)
	Log     hclog.Logger
}

// Registry lasts for one term, and is safe for concurrent use.
type Registry struct {
	cfg  Config
	term context.Context
	// unreadable is set if the stored catalog cannot be used. It is then left alone, and no sim is accepted,
	// because it might run on the wrong engine.
	unreadable error
	catalog    atomic.Pointer[catalog]

	// mu is held for all of a change, with its write to Consul, and to take a pin. So a build is either
	// pinned before a removal looks at it, or gone before a submission does.
	mu     sync.Mutex
	stored consulstore.Engines
	// pins counts the submissions, retries and additions under way. Until their sims are live, nothing else shows that they need a build.
	pins      map[sim.Engine]int
	additions map[string]*addition

	// deleting keeps an addition from storing a build that a sweep is about to delete.
	deleting sync.Mutex
	sweepNow chan struct{}
	// swept says that the last sweep succeeded, and oldTrials are the sims that the first must cancel. Only Sweep uses them.
	swept     bool
	oldTrials []string

	additionSlots *semaphore.Weighted
	profiles      *lru.Cache[string, fs.FS]
	profileLoads  *semaphore.Weighted
}

// Open loads the catalog. The term lasts until ctx ends, which also stops the additions.
func Open(ctx context.Context, cfg Config) (*Registry, error) {
	stored, err := cfg.Consul.Engines(ctx)
	if err != nil {
		return nil, err
	}
	r := &Registry{
		cfg: cfg, term: ctx, stored: stored, pins: map[sim.Engine]int{}, additions: map[string]*addition{},
		sweepNow: make(chan struct{}, 1), additionSlots: semaphore.NewWeighted(maxAdditions), profileLoads: semaphore.NewWeighted(1),
	}
	r.profiles, _ = lru.New[string, fs.FS](cachedProfiles) // only fails for a size below 1
	current, err := decodeCatalog(stored.JSON)
	if err != nil {
		r.unreadable = api.Refusal(http.StatusInternalServerError, fmt.Errorf("the key %s in Consul cannot be read: %w", consulstore.EnginesKey, err))
		cfg.Log.Error("no sim is accepted", "error", r.unreadable)
		current = &catalog{}
	}
	r.catalog.Store(current)
	for _, trial := range cfg.Leader.LiveSims().Filter(func(record *sim.Record) bool { return record.Engine.Trial }) {
		r.oldTrials = append(r.oldTrials, trial.ID)
	}
	return r, nil
}

// List returns the engines and the default.
func (r *Registry) List() (api.Engines, error) { return r.catalog.Load().list(), r.unreadable }

// SetDefault chooses the engine of the sims that name none. An empty name leaves the cluster without one.
func (r *Registry) SetDefault(name string) error {
	err := r.change(func(c *catalog) (err error) {
		if c.Default = name; name != "" {
			_, err = c.find(name, http.StatusNotFound)
		}
		return err
	})
	if err == nil {
		r.cfg.Log.Info("default engine changed", "engine", name)
	}
	return err
}

// Remove drops an engine, unless it is the default or a live sim uses it. It also ends an addition under that name.
func (r *Registry) Remove(name string) error {
	err := r.change(func(c *catalog) error {
		if _, err := c.find(name, http.StatusNotFound); err != nil {
			if r.stopAddition(name, errRemoved) {
				return nil
			}
			return err
		}
		if c.Default == name {
			return api.Refusal(http.StatusConflict, fmt.Errorf("the engine %s is the default: first choose another, or run `simfleet engine default --none`", name))
		}
		c.remove(name)
		for engine, user := range r.users() {
			if !engine.Trial && (engine.Name == name || !c.keeps(engine.Hash) && r.catalog.Load().keeps(engine.Hash)) {
				return api.Refusal(http.StatusConflict, fmt.Errorf("the engine %s is in use by %s: wait for its sims to end, or cancel them", name, user))
			}
		}
		r.stopAddition(name, errRemoved)
		return nil
	})
	if err == nil {
		r.cfg.Log.Info("engine removed", "engine", name)
		r.requestSweep()
	}
	return err
}

// change has edit change a copy of the catalog, under the lock, and stores that.
func (r *Registry) change(edit func(*catalog) error) error {
	if r.unreadable != nil {
		return r.unreadable
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	next := r.catalog.Load().clone()
	if err := edit(next); err != nil {
		return err
	}
	data, err := json.Marshal(next)
	if err != nil || bytes.Equal(data, r.stored.JSON) || r.stored.Version == 0 && len(next.Engines) == 0 {
		return err
	}
	// This is not the request's context: a caller who hangs up must not end the term.
	version, err := r.cfg.Consul.SaveEngines(r.term, consulstore.Engines{JSON: data, Version: r.stored.Version})
	if err != nil {
		r.cfg.EndTerm(fmt.Errorf("store the engines: %w", err))
		return err
	}
	r.stored = consulstore.Engines{JSON: data, Version: version}
	r.catalog.Store(next)
	return nil
}

// users returns the builds that are needed now, each with one of its users in words. The caller must hold mu.
func (r *Registry) users() map[sim.Engine]string {
	users := map[sim.Engine]string{}
	for _, entry := range r.cfg.Leader.LiveSims() {
		if record := entry.Sim().Record; record.Engine.Pinned() && !record.State.Ended() && users[record.Engine] == "" {
			users[record.Engine] = "the sim " + record.ID
		}
	}
	for engine := range r.pins {
		if users[engine] == "" {
			users[engine] = "a sim that is being submitted"
		}
	}
	return users
}
