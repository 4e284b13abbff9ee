package dispatcher

import (
	"context"
	"net/url"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// consulRetryPause follows a failed call of Consul.
	consulRetryPause = 250 * time.Millisecond
	// lockRetryPause follows a try for the lock that lost, perhaps only to Consul's lock delay.
	lockRetryPause = 10 * time.Millisecond
	// headStart is how long a replica with outages leaves a free lock to the others.
	headStart = 2 * time.Second
	// pauseAfterTerm keeps a fault that ends every term from spinning.
	pauseAfterTerm = 100 * time.Millisecond
)

// campaign watches the lock until ctx ends. The replica is a standby while
// another holds it, and tries to take it whenever it is free.
func (r *replica) campaign(ctx context.Context) {
	var index uint64
	knownHolder := ""
	for ctx.Err() == nil {
		holder, next, err := r.Ledger.Leader(ctx, index)
		index = next
		if err == nil && holder.Addr != knownHolder {
			knownHolder = holder.Addr
			r.standBy(holder.Addr)
		}
		// Neither a failed try for the lock nor a change in our own reach changes the
		// lock's key, so after these two the next query must not block.
		switch {
		case err != nil:
		case holder.Addr == "":
			index, err = 0, r.tryToLead(ctx, holder.Abandoned)
		case holder.Outages != 0:
			index, err = 0, r.takeOverIfBetterOff(ctx, holder)
		}
		if err != nil {
			r.health.Record(ctx, health.Consul, err)
			index = 0
			retry.Sleep(ctx, consulRetryPause)
		}
	}
}

// standBy routes requests to the leader at addr. If that is our own address, the
// lock is that of an earlier process whose session has yet to run out, and nobody leads.
func (r *replica) standBy(addr string) {
	target, err := url.Parse(addr)
	if err != nil || addr == "" || addr == r.Advertise {
		r.router.set(nil)
		return
	}
	r.Log.Info("following", "leader", addr)
	r.router.set(proxyTo(target, r.peers, r.Log))
}

// tryToLead takes the lock if it can, leads for a term, and frees the lock again.
// afterDeath says that the last leader died.
func (r *replica) tryToLead(ctx context.Context, afterDeath bool) error {
	if r.reach.outages() != 0 && !retry.Sleep(ctx, headStart) {
		return nil
	}
	lock, err := r.Ledger.TryLock(ctx, r.Advertise)
	if lock == nil {
		retry.Sleep(ctx, lockRetryPause)
		return err
	}
	r.Log.Info("leading")
	reason := r.lead(ctx, lock, afterDeath)
	r.Log.Info("no longer leading", "reason", reason)
	// Consul keeps a session through an outage, and nobody could lead until it ran out. So keep trying.
	release := func() error { return lock.Release(context.WithoutCancel(ctx)) }
	if release() != nil {
		return retry.Do(ctx, release, nil)
	}
	retry.Sleep(ctx, pauseAfterTerm)
	return nil
}
