package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/dispatcher/internal/poll"
	"github.com/simfleet/simfleet/dispatcher/internal/recovery"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// This file connects package recovery to the other parts of a term.

const (
	// earlySyncTime is how long the start of a term waits for the copies of the keys. If S3 is away, it starts without.
	earlySyncTime = 2 * time.Second
	// s3RetryPause follows a failed call of S3.
	s3RetryPause = 500 * time.Millisecond
)

// alsoOnS3 is for a query of Consul that calls S3 as well. It keeps the errors of S3 from counting against Consul.
func (r *replica) alsoOnS3(query poll.Query) poll.Query {
	return func(ctx context.Context, after uint64) (uint64, error) {
		index, err := query(ctx, after)
		if health.SourceOf(err) != health.S3 {
			return index, err
		}
		r.health.Record(ctx, health.S3, err)
		retry.Sleep(ctx, s3RetryPause)
		return 0, nil
	}
}

// copiedKeys are the keys in Consul that have copies in S3.
type copiedKeys struct {
	settings, engines *recovery.Key
	store             *s3store.Store
	// endTerm is called when a key has been put back during a term, whose parts have read the outdated value.
	endTerm func(cause error)
	// synced is closed once both keys have been compared with their copies.
	synced chan struct{}
}

// syncKeys puts back what Consul has lost of the keys, before the term reads them, if S3 answers in time.
func (r *replica) syncKeys(ctx context.Context, lock *consulstore.Lock, endTerm func(error)) *copiedKeys {
	key := func(name string) *recovery.Key {
		return &recovery.Key{Name: name, Consul: r.Ledger, Store: r.Store, CheckLock: lock.Check, Log: r.Log}
	}
	keys := &copiedKeys{settings: key(consulstore.SettingsKey), engines: key(consulstore.EnginesKey), store: r.Store, endTerm: endTerm, synced: make(chan struct{})}
	ctx, cancel := context.WithTimeout(ctx, earlySyncTime)
	defer cancel()
	// After an error, prepare tries again.
	_, _, _ = keys.settings.Sync(ctx, 0)
	_, _, _ = keys.engines.Sync(ctx, 0)
	return keys
}

// prepare returns nil once the term is known to run on the latest values.
func (k *copiedKeys) prepare(ctx context.Context) error {
	select {
	case <-k.synced:
		return nil
	default:
	}
	if err := k.store.EnsureBucket(ctx); err != nil {
		return err
	}
	for _, key := range []*recovery.Key{k.settings, k.engines} {
		if _, err := k.sync(ctx, key, 0); err != nil {
			return err
		}
	}
	close(k.synced)
	return nil
}

func (k *copiedKeys) sync(ctx context.Context, key *recovery.Key, after uint64) (uint64, error) {
	index, putBack, err := key.Sync(ctx, after)
	if putBack {
		err = errors.Join(fmt.Errorf("%s: %w", key.Name, consulstore.ErrRolledBack), err)
		k.endTerm(err)
	}
	return index, err
}

// watch returns the query that keeps a key's copy up to date, once prepare has succeeded.
func (k *copiedKeys) watch(key *recovery.Key) poll.Query {
	return func(ctx context.Context, after uint64) (uint64, error) {
		select {
		case <-k.synced:
			return k.sync(ctx, key, after)
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

// retention returns the retention of the latest settings, which Consul may have lost, or false if it is unknown.
func (k *copiedKeys) retention() (time.Duration, bool) {
	text, known := k.settings.Value()
	cfg, err := settings.Parse(text, "settings")
	return cfg.Retention, known && err == nil
}

// settledLeader is the leader's loop as the other parts see it: it finds no sim before that has been compared with S3.
type settledLeader struct {
	*leader.Leader
	recovery *recovery.Recovery
}

func (l settledLeader) Find(ctx context.Context, id string) (leader.Sim, error) {
	return l.recovery.Find(ctx, id)
}

// onceSettled holds back a query that relies on the live sims being all that there are.
func (l settledLeader) onceSettled(query poll.Query) poll.Query {
	return func(ctx context.Context, after uint64) (uint64, error) {
		if err := l.recovery.Await(ctx); err != nil {
			return 0, err
		}
		return query(ctx, after)
	}
}
