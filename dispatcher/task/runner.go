// Package task does the I/O that the decision core asks for. Every task can be
// repeated, or run by two leaders at once, without harm.
package task

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// cachedSims is how many sims keep their input and their plan in memory between tasks.
	cachedSims = 4096
	// mergeSets bounds the sets being merged at once, and with them the memory.
	mergeSets = 1_000_000
)

// Runner runs tasks. It is safe for concurrent use.
type Runner struct {
	store *s3store.Store
	fleet *nomadclient.Client

	inputs  *lru.Cache[string, *input.Input]
	plans   *lru.Cache[string, *plan]
	loading singleflight.Group
	merging *semaphore.Weighted
}

// NewRunner returns a Runner with nothing cached.
func NewRunner(store *s3store.Store, fleet *nomadclient.Client) *Runner {
	inputs, _ := lru.New[string, *input.Input](cachedSims) // only fails for a size below 1
	plans, _ := lru.New[string, *plan](cachedSims)
	return &Runner{store: store, fleet: fleet, inputs: inputs, plans: plans, merging: semaphore.NewWeighted(mergeSets)}
}

// input returns a sim's input, from S3 the first time.
func (r *Runner) input(ctx context.Context, id string, of sim.Input) (*input.Input, error) {
	in, err := cached(r.inputs, &r.loading, s3store.Sim(id).Flat(of.Hash), func() (*input.Input, error) {
		return r.store.Input(ctx, id, of)
	})
	if err != nil {
		return nil, fmt.Errorf("load the input: %w", err)
	}
	return in, nil
}

// plan returns a stored plan, which must not be changed, from S3 the first time.
func (r *Runner) plan(ctx context.Context, id, hash string) (*plan, error) {
	key := s3store.Sim(id).Plan(hash)
	return cached(r.plans, &r.loading, key, func() (*plan, error) { return s3store.Load[*plan](ctx, r.store, key) })
}

// cached loads an immutable object once, however many tasks ask at a time.
func cached[T any](cache *lru.Cache[string, *T], loading *singleflight.Group, key string, load func() (*T, error)) (*T, error) {
	if value, ok := cache.Get(key); ok {
		return value, nil
	}
	value, err, _ := loading.Do(key, func() (any, error) {
		value, err := load()
		if err == nil {
			cache.Add(key, value)
		}
		return value, err
	})
	return value.(*T), err
}

// Seal stores the record's journal entries as a page, and returns its hash.
func (r *Runner) Seal(ctx context.Context, record *sim.Record) (string, error) {
	return s3store.PutHashed(ctx, r.store, s3store.Sim(record.ID).Page, record.Journal)
}

// Archive stores the record of an ended sim, and frees what is cached for it.
func (r *Runner) Archive(ctx context.Context, record *sim.Record) error {
	r.inputs.Remove(s3store.Sim(record.ID).Flat(record.Input.Hash))
	r.plans.Remove(s3store.Sim(record.ID).Plan(record.Round.Plan))
	return r.store.Archive(ctx, record)
}
