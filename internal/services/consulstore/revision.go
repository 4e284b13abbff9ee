package consulstore

import (
	"context"
	"errors"
	"fmt"

	consul "github.com/hashicorp/consul/api"
)

// revisionKey changes with every write of records. A snapshot that was taken during a term has that
// term's session, so after its restore the lock is still held, and only this key shows what has happened.
const revisionKey = Prefix + "revision"

// ErrRolledBack means that Consul no longer has all that the lock's holder has written.
var ErrRolledBack = errors.New("consul has lost writes of this leader, as it does when a snapshot or a backup is restored")

// commitRevision is commit for a transaction that also writes the next revision, with verb.
func (l *Lock) commitRevision(ctx context.Context, verb consul.KVOp, ops consul.TxnOps) (consul.TxnResults, error) {
	last := l.revision.Load()
	// Consul does not count a write that leaves the value as it is.
	op := &consul.KVTxnOp{Verb: verb, Key: revisionKey, Index: last, Value: fmt.Appendf(nil, "%s %d", l.session, last)}
	results, err := l.commit(ctx, append(consul.TxnOps{{KV: op}}, ops...))
	for _, result := range results {
		if result.KV != nil && result.KV.Key == revisionKey {
			l.revision.Store(result.KV.ModifyIndex)
		}
	}
	return results, err
}

// rolledBack reports whether Consul is known to have an earlier revision than the last that was written.
func (l *Lock) rolledBack(ctx context.Context) bool {
	written := l.revision.Load()
	stored, err := l.store.Value(ctx, revisionKey)
	return err == nil && stored.Version < written
}

// Reload ends the leader's term, if there is a leader, and waits for the next, which starts from what Consul and S3 hold then.
func (s *Store) Reload(ctx context.Context) error {
	call, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	holder, _, err := s.Leader(call, 0)
	if err != nil {
		return err
	}
	if _, err := s.client.KV().Delete(revisionKey, (&consul.WriteOptions{}).WithContext(call)); err != nil {
		return fmt.Errorf("consul: delete %s: %w", revisionKey, err)
	}
	if holder.Addr == "" {
		return nil
	}
	// A leader that has not made way by then is dead or frozen, and so has no term to end.
	wait, cancel := context.WithTimeout(ctx, sessionTTL)
	defer cancel()
	for index := uint64(0); ; {
		var revision Value
		revision, index, err = s.WatchValue(wait, revisionKey, index)
		if wait.Err() != nil {
			return ctx.Err()
		}
		if err != nil || revision.Version != 0 {
			return err
		}
	}
}
