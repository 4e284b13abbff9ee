// Package retry is the one retry policy for calls to services that may be away.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Do calls op until it succeeds, returns an error wrapped by Permanent, or ctx
// ends. The pauses are short, because a sim waits behind most calls. onError
// may be nil.
func Do(ctx context.Context, op func() error, onError func(error)) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, 2*time.Second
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
