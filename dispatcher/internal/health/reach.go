package health

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	probeInterval = 2 * time.Second
	probeTimeout  = 4 * time.Second
	// outageAfter is how long a service must fail every probe to count as out of
	// reach, and recoveredAfter how long it must then pass them to count as back.
	outageAfter    = 10 * time.Second
	recoveredAfter = 6 * time.Second
)

// Reach finds out whether this replica can reach one service, by calling it every
// few seconds. Real calls cannot tell that: a standby makes none, and in a
// partition they may hang for minutes. The zero value has reached the service.
type Reach struct {
	mu sync.Mutex
	// failingSince is when the present series of failed probes began, or zero.
	failingSince time.Time
	// failedAt is when the latest failed probe ended.
	failedAt time.Time
}

// Probe calls ping until ctx ends, and records its errors against the service.
func (r *Reach) Probe(ctx context.Context, tracker *Tracker, service Service, ping func(context.Context) error) {
	for again := true; again; again = retry.Sleep(ctx, probeInterval) {
		began := time.Now()
		call, cancel := context.WithTimeout(ctx, probeTimeout)
		err := ping(call)
		cancel()
		tracker.Record(ctx, service, err)
		r.record(began, err)
	}
}

func (r *Reach) record(began time.Time, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.failingSince = time.Time{}
		return
	}
	r.failingSince, r.failedAt = cmp.Or(r.failingSince, began), time.Now()
}

// Lost reports whether the service has failed every probe for outageAfter.
func (r *Reach) Lost() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.failingSince.IsZero() && r.failedAt.Sub(r.failingSince) >= outageAfter
}

// Steady reports whether the service has passed every probe lately. At the end of
// an outage that all replicas shared, none is steady before all have noticed.
func (r *Reach) Steady() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failingSince.IsZero() && time.Since(r.failedAt) >= recoveredAfter
}
