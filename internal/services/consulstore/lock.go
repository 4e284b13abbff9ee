package consulstore

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	consul "github.com/hashicorp/consul/api"

	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// sessionTTL is the shortest that Consul allows. Consul frees the lock of a dead
	// holder after twice this time.
	sessionTTL    = 10 * time.Second
	renewInterval = sessionTTL / 4
)

// ErrDeposed means that the lock has gone to another dispatcher, or may have.
var ErrDeposed = errors.New("this dispatcher no longer holds the lock")

// Lock is the right to write records. Every write checks it in the same
// transaction, so a holder that was paused and replaced can change nothing.
// Save and Load are for one goroutine.
type Lock struct {
	store         *Store
	session, addr string
	// versions has each record's ModifyIndex, for compare-and-set. That keeps a write
	// that timed out from being applied after a later one.
	versions map[string]uint64
	// revision is the ModifyIndex of the last write of revisionKey.
	revision atomic.Uint64
}

// TryLock takes the lock for the dispatcher at addr. It returns nil if another
// holds it. The caller must Keep and then Release a lock that it gets.
func (s *Store) TryLock(ctx context.Context, addr string) (*Lock, error) {
	// Ignore ctx's cancellation: if the answer were cut off, we could hold the lock
	// without knowing it, and never release it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	write := (&consul.WriteOptions{}).WithContext(ctx)
	session, _, err := s.client.Session().CreateNoChecks(&consul.SessionEntry{
		Name: "simfleet dispatcher " + addr,
		TTL:  sessionTTL.String(),
		// Every write checks the session, so no delay is needed to keep an old holder
		// out. Zero would select Consul's default of 15 s.
		LockDelay: time.Millisecond,
	}, write)
	if err != nil {
		return nil, fmt.Errorf("consul: create a session: %w", err)
	}
	lock := &Lock{store: s, session: session, addr: addr, versions: map[string]uint64{}}
	won, _, err := s.client.KV().Acquire(&consul.KVPair{Key: leaderKey, Value: []byte(addr), Session: session}, write)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("consul: take the lock: %w", err), lock.Release(ctx))
	}
	if !won {
		return nil, lock.Release(ctx)
	}
	if _, err := lock.commitRevision(ctx, consul.KVSet, nil); err != nil {
		return nil, errors.Join(err, lock.Release(ctx))
	}
	return lock, nil
}

// Keep renews the lock's session until ctx ends, when it returns ctx's error, or until
// the lock may be lost, when it returns ErrDeposed. It returns ErrRolledBack if Consul goes back in time.
func (l *Lock) Keep(ctx context.Context) error {
	for renewed := time.Now(); retry.Sleep(ctx, renewInterval); {
		call, cancel := context.WithTimeout(ctx, renewInterval)
		session, _, err := l.store.client.Session().Renew(l.session, (&consul.WriteOptions{}).WithContext(call))
		rolledBack := err == nil && l.rolledBack(call)
		cancel()
		switch {
		case err == nil && session == nil:
			return ErrDeposed
		case rolledBack:
			return ErrRolledBack
		case err == nil:
			renewed = time.Now()
		case time.Since(renewed) > sessionTTL:
			return fmt.Errorf("%w: consul: %w", ErrDeposed, err)
		}
	}
	return ctx.Err()
}

// Check returns nil if the lock was held at some moment during the call.
func (l *Lock) Check(ctx context.Context) error {
	_, err := l.commit(ctx, nil)
	return err
}

// Release frees the lock at once.
func (l *Lock) Release(ctx context.Context) error { return l.store.free(ctx, l.session) }

// SetOutages tells the other dispatchers which services the holder cannot reach.
func (l *Lock) SetOutages(ctx context.Context, outages Outages) error {
	op := &consul.KVTxnOp{Verb: consul.KVLock, Key: leaderKey, Value: []byte(l.addr), Flags: uint64(outages), Session: l.session}
	_, err := l.commit(ctx, consul.TxnOps{{KV: op}})
	return err
}

// commit runs ops in one transaction that fails unless the lock is held.
func (l *Lock) commit(ctx context.Context, ops consul.TxnOps) (consul.TxnResults, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	fence := &consul.TxnOp{KV: &consul.KVTxnOp{Verb: consul.KVCheckSession, Key: leaderKey, Session: l.session}}
	query := (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx)
	ok, response, _, err := l.store.client.Txn().Txn(append(consul.TxnOps{fence}, ops...), query)
	switch {
	case err != nil:
		return nil, fmt.Errorf("consul: transaction: %w", err)
	case ok:
		return response.Results, nil
	case len(response.Errors) > 0 && response.Errors[0].OpIndex == 1 && ops[0].KV.Key == revisionKey:
		return nil, ErrRolledBack
	case len(response.Errors) > 0 && response.Errors[0].OpIndex > 0:
		return nil, fmt.Errorf("consul: transaction refused: %s", response.Errors[0].What)
	}
	return nil, ErrDeposed
}
