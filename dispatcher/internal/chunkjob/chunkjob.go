// Package chunkjob looks after the parameterized Nomad job of which every attempt
// is a dispatch. It finds the job's node pool, keeps a copy of the job in S3, and
// registers that copy if Nomad has forgotten the job. Where it may not, it raises an alarm.
package chunkjob

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const errMissing = health.Alarm("no sim can run, because Nomad's job " + nomadclient.ChunkJob + " is missing or stopped: an operator must run `simfleet install`")

// Keeper may have Pool and Backup called from one goroutine each.
type Keeper struct {
	nomad *nomadclient.Client
	store *s3store.Store
	log   hclog.Logger
	// mayRegister is false with ACLs on, where the right to register a job would be the right to run anything.
	mayRegister bool
	missing     atomic.Bool

	// seen is the job as Pool last read it, and changed tells Backup to look at it.
	seen    atomic.Pointer[nomadclient.Definition]
	changed chan struct{}
	// platforms are those of the nodes that Pool saw last. Only Pool uses the field, and never changes a map that it has returned.
	platforms map[string]sim.Platform
}

// NewKeeper returns a Keeper that has not seen the job yet.
func NewKeeper(nomad *nomadclient.Client, store *s3store.Store, hasACLs bool, log hclog.Logger) *Keeper {
	return &Keeper{nomad: nomad, store: store, log: log, mayRegister: !hasACLs, changed: make(chan struct{}, 1)}
}

// Pool counts the slots of the job's node pool. It is a blocking query.
func (k *Keeper) Pool(ctx context.Context, after uint64) (sim.Pool, uint64, error) {
	definition, found, err := k.nomad.Definition(ctx)
	switch {
	case err != nil:
		return sim.Pool{}, 0, err
	case !found:
		after = 0
		definition, err = k.restore(ctx)
	case definition.Job.Stop != nil && *definition.Job.Stop:
		err = errMissing // An operator has stopped it, which is not ours to undo.
	}
	if k.missing.Store(err != nil); err != nil {
		return sim.Pool{}, 0, err
	}
	if old := k.seen.Swap(&definition); old == nil || old.Version() != definition.Version() {
		k.requestBackup()
	}
	pool, index, err := k.nomad.Pool(ctx, definition.Pool(), after)
	if err == nil {
		pool.Platforms, err = k.nomad.Platforms(ctx, pool.NodeIDs, k.platforms)
	}
	if err != nil {
		return sim.Pool{}, 0, err
	}
	k.platforms = pool.Platforms
	return pool, index, nil
}

// Missing reports whether Nomad had no job to dispatch when it last answered, and the
// Keeper could not register one. Any goroutine may call it.
func (k *Keeper) Missing() bool { return k.missing.Load() }

func (k *Keeper) restore(ctx context.Context) (nomadclient.Definition, error) {
	if !k.mayRegister {
		return nomadclient.Definition{}, errMissing
	}
	definition, err := s3store.Load[nomadclient.Definition](ctx, k.store, s3store.ChunkJobKey)
	if err != nil {
		return definition, fmt.Errorf("%w (its copy cannot be read: %w)", errMissing, err)
	}
	k.log.Warn("Nomad has forgotten the chunk job; registering it again")
	return definition, k.nomad.Restore(ctx, definition)
}

func (k *Keeper) requestBackup() {
	select {
	case k.changed <- struct{}{}:
	default: // one is requested already
	}
}

// Backup waits until Pool has seen a new version of the job, and copies it to S3. It is a poll.Query.
func (k *Keeper) Backup(ctx context.Context, _ uint64) (uint64, error) {
	select {
	case <-ctx.Done():
		return 0, ctx.Err()
	case <-k.changed:
	}
	err := k.store.EnsureBucket(ctx)
	if err == nil {
		err = s3store.Save(ctx, k.store, s3store.ChunkJobKey, *k.seen.Load())
	}
	if err != nil {
		k.requestBackup()
	}
	return 0, err
}
