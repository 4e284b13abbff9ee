// Package poll runs the dispatcher's background queries again and again.
package poll

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// pauseAfterError keeps a service that is down from being flooded.
const pauseAfterError = 500 * time.Millisecond

// Query does one pass of a background job. If it is a blocking query of Nomad or
// Consul, it waits until their index has passed after, and returns the new
// index. Other queries ignore the index and return 0.
type Query func(ctx context.Context, after uint64) (index uint64, err error)

// Run repeats a query until ctx ends, and records its errors and panics against a service.
// The pause between two passes bounds the requests, however much changes.
func Run(ctx context.Context, tracker *health.Tracker, service health.Service, pause time.Duration, query Query) {
	for index := uint64(0); ctx.Err() == nil; {
		var next uint64
		err := panics.Guard(func() (err error) {
			next, err = query(ctx, index)
			return err
		})()
		if err != nil || next < index {
			next = 0 // a server that came back may count from the start
		}
		index = next
		if err != nil {
			tracker.Record(ctx, service, err)
			retry.Sleep(ctx, pauseAfterError)
		} else {
			retry.Sleep(ctx, pause)
		}
	}
}
