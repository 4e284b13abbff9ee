package simulate

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// evaluateEvery is how often a policy is asked, as by the autoscaler.
	evaluateEvery = 10 * time.Second
	sampleEvery   = 2 * time.Minute
)

// Pool is how nodes come and go.
type Pool struct {
	Policy Policy
	// Boot is the time from asking for a node until it takes a chunk. It is paid for.
	Boot time.Duration
	// LossPerHour is the fraction of nodes that the cloud reclaims in an hour, with a notice.
	LossPerHour float64
}

// boot is a batch of nodes that were requested together and are still starting.
type boot struct{ nodes int }

func (r *run) startPool() {
	snapshot := func() schedule.Snapshot { return r.fleet.Core.Snapshot(r.fleet.Now()) }
	r.fleet.Resize(r.Pool.Policy(r.timeOfDay(), snapshot))
	var evaluate func()
	evaluate = func() {
		r.reclaim()
		r.scale(r.Pool.Policy(r.timeOfDay(), snapshot))
		r.fleet.After(evaluateEvery, evaluate)
	}
	r.fleet.After(evaluateEvery, evaluate)
	r.sample()
}

func (r *run) sample() {
	r.result.Pool = append(r.result.Pool, max(r.fleet.Nodes(), r.fleet.Busy()))
	r.fleet.After(sampleEvery, r.sample)
}

// reclaim lets the cloud take nodes at random, at the rate of LossPerHour.
func (r *run) reclaim() {
	chance := r.Pool.LossPerHour * evaluateEvery.Hours()
	for node := r.fleet.Nodes() - 1; node >= 0 && chance > 0; node-- {
		if r.random.Float64() < chance {
			r.fleet.After(sim.Duration(r.random.Float64()), func() {
				if node < r.fleet.Nodes() {
					r.fleet.Reclaim(node)
				}
			})
		}
	}
}

// scale starts or releases nodes to reach the wanted number. Booting nodes are
// released first, and busy ones only when their chunks end.
func (r *run) scale(wanted int) {
	missing := wanted - r.fleet.Nodes()
	for _, b := range r.booting {
		missing -= b.nodes
		r.result.BootHours += float64(b.nodes) * evaluateEvery.Hours()
	}
	if missing > 0 {
		b := &boot{missing}
		r.booting = append(r.booting, b)
		r.fleet.After(r.Pool.Boot, func() {
			r.booting = r.booting[1:]
			r.fleet.Resize(r.fleet.Nodes() + b.nodes)
		})
		return
	}
	for _, b := range slices.Backward(r.booting) {
		cut := min(-missing, b.nodes)
		b.nodes, missing = b.nodes-cut, missing+cut
	}
	r.fleet.Resize(r.fleet.Nodes() + missing)
}
