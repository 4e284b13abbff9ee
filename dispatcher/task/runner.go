// Package task does the I/O that the scheduler asks for: it dispatches an attempt
// (dispatch.go), collects and judges its result (collect.go, judge.go), plans the
// next round (plan.go) and merges the result files (merge.go). Every task can be
// repeated, or run by two leaders at once, without harm.
//
// It is not meant for other programs, and is importable only because a release exported it.
package task

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/simfleet/simfleet/dispatcher/internal/inputs"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// cachedSims is how many sims keep their plan in memory between tasks.
	cachedSims = 4096
	// mergeSets bounds the sets being merged at once, and with them the memory.
	mergeSets = 1_000_000
)

// Runner runs tasks. It is safe for concurrent use.
type Runner struct {
	store *s3store.Store
	nomad *nomadclient.Client

	inputs  *inputs.Cache
	plans   *lru.Cache[string, *strategy.Plan]
	loading singleflight.Group
	merging *semaphore.Weighted
}

// NewRunner returns a Runner with nothing cached.
func NewRunner(store *s3store.Store, nomad *nomadclient.Client) *Runner {
	planCache, _ := lru.New[string, *strategy.Plan](cachedSims) // only fails for a size below 1
	return &Runner{store: store, nomad: nomad, inputs: inputs.NewCache(store), plans: planCache, merging: semaphore.NewWeighted(mergeSets)}
}

// KeepInput caches the input of a sim that has just been stored, which saves its first task from loading it.
func (r *Runner) KeepInput(record *sim.Record, in *input.Input) {
	r.inputs.Add(record.ID, record.Input, in)
}

// input returns a sim's input, from S3 the first time.
func (r *Runner) input(ctx context.Context, id string, of sim.Input) (*input.Input, error) {
	in, err := r.inputs.Get(ctx, id, of)
	if err != nil {
		return nil, fmt.Errorf("load the input: %w", err)
	}
	return in, nil
}

// plan returns a round's plan, from S3 the first time. A first round has an empty one.
func (r *Runner) plan(ctx context.Context, id string, round sim.Round) (*strategy.Plan, error) {
	if round.Plan == "" {
		return &strategy.Plan{}, nil
	}
	key := s3store.Sim(id).Plan(round.Plan)
	return cached(r.plans, &r.loading, key, func() (*strategy.Plan, error) { return s3store.Load[*strategy.Plan](ctx, r.store, key) })
}

// chunk asks the sim's strategy what SimC is to run for an attempt.
func (r *Runner) chunk(ctx context.Context, o schedule.Order) (*input.Input, input.Chunk, error) {
	in, err := r.input(ctx, o.Attempt.Sim, o.Input)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	plan, err := r.plan(ctx, o.Attempt.Sim, o.Round)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	spec := strategy.Spec{Input: in, Options: o.Options, Whole: o.Input.Whole}
	return in, strategy.For(spec).Chunk(o.Round, plan, o.Work), nil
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
	r.inputs.Remove(record.ID, record.Input)
	r.plans.Remove(s3store.Sim(record.ID).Plan(record.Round.Plan))
	return r.store.Archive(ctx, record)
}
