package engines

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/internal/services/s3store"
)

const sweepInterval = 10 * time.Minute

func (r *Registry) requestSweep() {
	select {
	case r.sweepNow <- struct{}{}:
	default: // one is requested already
	}
}

// Sweep deletes the builds that nothing names or uses: when the term begins, after a
// change, and every sweepInterval. It is a poll.Query, for one goroutine.
func (r *Registry) Sweep(ctx context.Context, _ uint64) (uint64, error) {
	if r.swept {
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-r.sweepNow:
		case <-time.After(sweepInterval):
		}
	}
	err := r.sweep(ctx)
	r.swept = err == nil
	return 0, err
}

// sweep goes by a listing of S3, and so also finds what a leader stored just before it died.
func (r *Registry) sweep(ctx context.Context) error {
	if r.unreadable != nil {
		return nil
	}
	if err := r.cancelOldTrials(ctx); err != nil {
		return err
	}
	if err := r.cfg.Store.EnsureBucket(ctx); err != nil {
		return err
	}
	r.deleting.Lock()
	defer r.deleting.Unlock()
	inUse := map[string]bool{}
	var kept *catalog
	err := r.change(func(c *catalog) error {
		for engine := range r.users() {
			inUse[engine.Hash] = true
		}
		c.expire(inUse, time.Now())
		kept = c
		return nil
	})
	if err != nil {
		return err
	}
	for key, err := range r.cfg.Store.Keys(ctx, s3store.BuildsPrefix) {
		if err != nil {
			return err
		}
		if hash := string(s3store.BuildOf(key)); inUse[hash] || kept.keeps(hash) {
			continue
		}
		if err := r.cfg.Consul.Check(ctx); err != nil {
			return err
		}
		if err := r.cfg.Store.Delete(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

// cancelOldTrials ends the trials of earlier terms, for which no addition waits any more.
func (r *Registry) cancelOldTrials(ctx context.Context) error {
	for _, id := range r.oldTrials {
		if err := r.cfg.Leader.Cancel(ctx, id); err != nil {
			return err
		}
	}
	r.oldTrials = nil
	return nil
}
