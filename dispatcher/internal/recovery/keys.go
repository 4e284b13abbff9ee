package recovery

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// maxSeen is how many writes of a key its copy remembers. A snapshot from before all of them passes for a new write.
const maxSeen = 1000

// Key keeps a copy in S3 of one key in Consul, and puts that back if Consul loses the key or returns to an earlier write.
//
// An earlier write is known by its index and its value together. Comparing indexes would not do, because a
// Consul that is built anew counts from the start. Any write that has not been seen is an operator's, and counts.
type Key struct {
	Name   string
	Consul *consulstore.Store
	Store  *s3store.Store
	// CheckLock fails unless this dispatcher still leads.
	CheckLock func(context.Context) error
	Log       hclog.Logger

	// kept is the copy in S3. It is nil until that has been read.
	kept atomic.Pointer[s3store.KeyCopy]
}

// Value returns the key's latest value, which is empty if it never had one. It returns false before the first Sync.
func (k *Key) Value() ([]byte, bool) {
	if kept := k.kept.Load(); kept != nil {
		return kept.Value, true
	}
	return nil, false
}

// Sync waits until the key may have changed since the index after, and makes it and its copy
// agree. putBack says that it has written to Consul, or may have. It is for one goroutine at a time.
func (k *Key) Sync(ctx context.Context, after uint64) (index uint64, putBack bool, err error) {
	current, index, err := k.Consul.WatchValue(ctx, k.Name, after)
	if err != nil {
		return 0, false, err
	}
	kept := k.kept.Load()
	if kept == nil {
		loaded, err := s3store.Load[s3store.KeyCopy](ctx, k.Store, s3store.KeyCopyKey(k.Name))
		if err != nil && !s3store.Lost(err) {
			return 0, false, err
		}
		kept = &loaded
	}
	write := s3store.Hash(fmt.Appendf(nil, "%d %s", current.Version, current.Data))
	seen := current.Version == 0 || slices.Contains(kept.Seen, write)
	if seen && (len(kept.Seen) == 0 || bytes.Equal(current.Data, kept.Value)) {
		k.kept.Store(kept)
		return index, false, nil
	}
	if err := k.CheckLock(ctx); err != nil {
		return 0, false, err
	}
	if seen {
		k.Log.Warn("Consul has lost the latest write of a key, which is put back from S3", "key", k.Name)
		k.kept.Store(kept)
		return 0, true, k.Consul.SaveValue(ctx, k.Name, consulstore.Value{Data: kept.Value, Version: current.Version})
	}
	next := s3store.KeyCopy{Value: current.Data, Seen: slices.Concat(kept.Seen[max(len(kept.Seen)+1-maxSeen, 0):], []string{write})}
	if err := s3store.Save(ctx, k.Store, s3store.KeyCopyKey(k.Name), next); err != nil {
		return 0, false, err
	}
	k.kept.Store(&next)
	return index, false, nil
}
