package inputs

import (
	"context"
	"math"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/sync/singleflight"

	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/support/spill"
)

// cacheLimit bounds all cached inputs together.
var cacheLimit = spill.Usage{Memory: 40 << 20, Disk: 4 << 30, Files: 256}

// Cache keeps the inputs that were used last. It is safe for concurrent use.
//
// It never closes an input, because a task may still be using it. The garbage collector frees the files of one
// that has been dropped.
type Cache struct {
	load    func(ctx context.Context, id string, of sim.Input) (*input.Input, error)
	limit   spill.Usage
	loading singleflight.Group

	mu     sync.Mutex
	inputs *simplelru.LRU[string, *input.Input]
	used   spill.Usage
}

// NewCache returns an empty cache of the inputs in store.
func NewCache(store *s3store.Store) *Cache {
	c := &Cache{limit: cacheLimit}
	c.load = func(ctx context.Context, id string, of sim.Input) (*input.Input, error) {
		return Load(ctx, store, id, of)
	}
	dropped := func(_ string, in *input.Input) { c.used = c.used.Minus(in.Usage()) }
	c.inputs, _ = simplelru.NewLRU(math.MaxInt, dropped) // only fails for a size below 1
	return c
}

func cacheKey(id string, of sim.Input) string { return s3store.Sim(id).Flat(of.Hash) }

// Get returns a sim's input, from S3 if need be. Callers who ask at the same time share one load,
// which goes on if some of them give up.
func (c *Cache) Get(ctx context.Context, id string, of sim.Input) (*input.Input, error) {
	key := cacheKey(id, of)
	if in := c.cached(key); in != nil {
		return in, nil
	}
	loaded := c.loading.DoChan(key, func() (any, error) {
		in := c.cached(key) // another load may have ended just now
		if in != nil {
			return in, nil
		}
		err := panics.Guard(func() (err error) {
			in, err = c.load(context.WithoutCancel(ctx), id, of)
			return err
		})()
		if err == nil {
			c.Add(id, of, in)
		}
		return in, err
	})
	select {
	case result := <-loaded:
		return result.Val.(*input.Input), result.Err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// cached returns nil if the input is not there, or if its files have failed. Loading it again replaces those.
func (c *Cache) cached(key string) *input.Input {
	c.mu.Lock()
	defer c.mu.Unlock()
	if in, ok := c.inputs.Get(key); ok && in.Err() == nil {
		return in
	}
	return nil
}

// Add caches an input, and drops those that were used longest ago until the rest fit. The new one stays even if
// it is above the limit by itself, since otherwise each of its chunks would load it.
func (c *Cache) Add(id string, of sim.Input, in *input.Input) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := cacheKey(id, of)
	c.inputs.Remove(key)
	c.inputs.Add(key, in)
	c.used = c.used.Plus(in.Usage())
	for c.used.Exceeds(c.limit) && c.inputs.Len() > 1 {
		c.inputs.RemoveOldest()
	}
}

// Remove drops a sim's input.
func (c *Cache) Remove(id string, of sim.Input) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inputs.Remove(cacheKey(id, of))
}
