// Package retry is the one retry policy for calls to services that may be unavailable.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy is a series of pauses that grow from First to Longest.
type Policy struct {
	First, Longest time.Duration
	// Jitter is the fraction by which each pause varies at random, so that calls
	// which failed together do not come back together.
	Jitter float64
}

// Default has short pauses, because a sim waits behind most calls.
var Default = Policy{First: 50 * time.Millisecond, Longest: 2 * time.Second, Jitter: 0.5}

// Do is Default.Do.
func Do(ctx context.Context, op func() error, onError func(error)) error {
	return Default.Do(ctx, op, onError)
}

// Do calls op until it succeeds, returns an error wrapped by Permanent, or ctx
// ends. onError, which may be nil, is given each error that is followed by another try.
func (p Policy) Do(ctx context.Context, op func() error, onError func(error)) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval, pauses.RandomizationFactor = p.First, p.Longest, p.Jitter
	_, err := backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, op() },
		backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0),
		backoff.WithNotify(func(err error, _ time.Duration) {
			if onError != nil {
				onError(err)
			}
		}))
	return err
}

// Permanent marks an error that trying again will not cure.
func Permanent(err error) error { return backoff.Permanent(err) }

// Sleep waits for d, and reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
