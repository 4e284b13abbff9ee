package consulstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	consul "github.com/hashicorp/consul/api"

	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// sessionTTL is the least that Consul allows. It frees the lock of a dead
	// holder after twice that.
	sessionTTL = 10 * time.Second
	renewEvery = sessionTTL / 4
)

// ErrDeposed means that the lock has gone to another dispatcher, or may have.
var ErrDeposed = errors.New("this dispatcher no longer holds the lock")

// Lock is the right to write records. Every write checks it in the same
// transaction, so a holder that was paused and replaced can change nothing.
// Save and Load are for one goroutine.
type Lock struct {
	store   *Store
	session string
	// versions are the ModifyIndex of each record. They keep a write that
	// timed out from landing after a later one.
	versions map[string]uint64
}

// TryLock takes the lock for the dispatcher at addr. It returns nil if another
// holds it. The caller must Keep and then Release a lock that it gets.
func (l *Store) TryLock(ctx context.Context, addr string) (*Lock, error) {
	// Not cancelled with ctx: an answer that is cut off would leave the lock taken.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	write := (&consul.WriteOptions{}).WithContext(ctx)
	session, _, err := l.client.Session().CreateNoChecks(&consul.SessionEntry{
		Name: "simfleet dispatcher " + addr,
		TTL:  sessionTTL.String(),
		// Writes are fenced, so there is no old holder to wait out. Zero would mean 15 s.
		LockDelay: time.Millisecond,
	}, write)
	if err != nil {
		return nil, fmt.Errorf("consul: create a session: %w", err)
	}
	lock := &Lock{store: l, session: session, versions: map[string]uint64{}}
	won, _, err := l.client.KV().Acquire(&consul.KVPair{Key: leaderKey, Value: []byte(addr), Session: session}, write)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("consul: take the lock: %w", err), lock.Release(ctx))
	}
	if !won {
		return nil, lock.Release(ctx)
	}
	return lock, nil
}

// Keep renews the lock until ctx ends or the lock may be lost, and says which.
func (k *Lock) Keep(ctx context.Context) error {
	for renewed := time.Now(); retry.Sleep(ctx, renewEvery); {
		call, cancel := context.WithTimeout(ctx, renewEvery)
		session, _, err := k.store.client.Session().Renew(k.session, (&consul.WriteOptions{}).WithContext(call))
		cancel()
		switch {
		case err == nil && session == nil:
			return ErrDeposed
		case err == nil:
			renewed = time.Now()
		case time.Since(renewed) > sessionTTL:
			return fmt.Errorf("%w: consul: %w", ErrDeposed, err)
		}
	}
	return ctx.Err()
}

// Check returns nil if the lock was held at some moment during the call.
func (k *Lock) Check(ctx context.Context) error {
	_, err := k.commit(ctx, nil)
	return err
}

// Release frees the lock at once.
func (k *Lock) Release(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, renewEvery)
	defer cancel()
	if _, err := k.store.client.Session().Destroy(k.session, (&consul.WriteOptions{}).WithContext(ctx)); err != nil {
		return fmt.Errorf("consul: release the lock: %w", err)
	}
	return nil
}

// commit runs ops in one transaction that fails unless the lock is held.
func (k *Lock) commit(ctx context.Context, ops consul.TxnOps) (consul.TxnResults, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	fence := &consul.TxnOp{KV: &consul.KVTxnOp{Verb: consul.KVCheckSession, Key: leaderKey, Session: k.session}}
	query := (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx)
	ok, response, _, err := k.store.client.Txn().Txn(append(consul.TxnOps{fence}, ops...), query)
	switch {
	case err != nil:
		return nil, fmt.Errorf("consul: transaction: %w", err)
	case ok:
		return response.Results, nil
	case len(response.Errors) > 0 && response.Errors[0].OpIndex > 0:
		return nil, fmt.Errorf("consul: transaction refused: %s", response.Errors[0].What)
	}
	return nil, ErrDeposed
}
