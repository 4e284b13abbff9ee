package dispatcher

import (
	"context"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/poll"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/support/retry"
)

// outageCheckInterval is how often the leader publishes a change in its outages,
// and how often a standby compares them with its own while there are any.
const outageCheckInterval = time.Second

// reach is whether this replica can reach the services that it needs besides Consul.
type reach struct{ nomad, s3 health.Reach }

// outages has the services that have been out of reach for some time.
func (r *reach) outages() consulstore.Outages { return outagesOf(r.nomad.Lost(), r.s3.Lost()) }

// doubts has those too that have failed only lately, or have only just come back.
func (r *reach) doubts() consulstore.Outages { return outagesOf(!r.nomad.Steady(), !r.s3.Steady()) }

func outagesOf(nomad, s3 bool) (outages consulstore.Outages) {
	if nomad {
		outages |= consulstore.NomadOutage
	}
	if s3 {
		outages |= consulstore.S3Outage
	}
	return outages
}

// publishOutages returns the query with which the leader keeps its outages on the
// lock, where a standby that is better off will see them and take over.
func (r *replica) publishOutages(lock *consulstore.Lock) poll.Query {
	var published consulstore.Outages
	return func(ctx context.Context, _ uint64) (uint64, error) {
		outages := r.reach.outages()
		if outages == published {
			return 0, nil
		}
		if err := lock.SetOutages(ctx, outages); err != nil {
			return 0, err
		}
		if published = outages; outages != 0 {
			r.Log.Warn("offering the lead to a replica that is better off", "unreachable", outages)
		}
		return 0, nil
	}
}

// takeOverIfBetterOff frees the lock of a leader that has outages, if this replica has fewer.
func (r *replica) takeOverIfBetterOff(ctx context.Context, holder consulstore.Holder) error {
	if holder.Addr == r.Advertise || !r.reach.doubts().FewerThan(holder.Outages) {
		retry.Sleep(ctx, outageCheckInterval)
		return nil
	}
	r.Log.Warn("taking over from a leader that is cut off", "leader", holder.Addr, "unreachable", holder.Outages)
	return r.Ledger.Evict(ctx, holder)
}
