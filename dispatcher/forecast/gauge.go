package forecast

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// rateMemory is how long an arrival counts toward the present rate.
	rateMemory = 3 * time.Minute
	// sizeMemory is over how many sims their usual size is taken.
	sizeMemory = 3000
	// stream is the fewest recent arrivals from which more are expected.
	stream = 10
	// headroom is added to a stream's work, for its ups and downs.
	headroom = 1.05
	// catchUp is the time in which the pool should work off what waits.
	catchUp = 5 * time.Minute
	// slack is how far demand must fall before the gauge follows it.
	slack = 0.08
)

// Gauge says how many nodes the pool should have. Demand alone knows only the
// sims that are live, and a pool of that size would run at the very edge of the
// goals, with every later arrival waiting for a boot. So the gauge also
// measures the stream of arrivals, and adds the nodes that will keep up with it.
//
// The zero value is ready. It must see the snapshots of one Scheduler, in order.
type Gauge struct {
	last     time.Time
	counters schedule.Counters
	// arrivals came within seconds; both fade with time.
	arrivals, seconds float64
	// sims took simSeconds of slot time; both fade with each sim that ends.
	sims, simSeconds float64
	nodes            int
}

// Nodes takes the next snapshot and returns the demand.
func (g *Gauge) Nodes(snap schedule.Snapshot) int {
	g.measure(snap)
	wanted := demand(snap, g.steady(snap))
	// A node that is let go and asked for again costs a boot.
	if wanted > g.nodes || float64(wanted) < (1-slack)*float64(g.nodes) {
		g.nodes = wanted
	}
	return g.nodes
}

func (g *Gauge) measure(snap schedule.Snapshot) {
	if !g.last.IsZero() {
		passed := snap.Time.Sub(g.last).Seconds()
		fade := math.Exp(-passed / rateMemory.Seconds())
		g.arrivals = fade*g.arrivals + float64(snap.Counters.Admitted-g.counters.Admitted)
		g.seconds = fade*g.seconds + passed
	}
	done := float64(snap.Counters.Done - g.counters.Done)
	fade := math.Exp(-done / sizeMemory)
	g.sims = fade*g.sims + done
	g.simSeconds = fade*g.simSeconds + snap.Counters.DoneSeconds - g.counters.DoneSeconds
	g.last, g.counters = snap.Time, snap.Counters
}

// steady is the nodes that keep up with the arrivals and clear the queue, or 0
// if too few sims have come to call it a stream.
func (g *Gauge) steady(snap schedule.Snapshot) int {
	if g.arrivals < stream || g.sims < 1 || snap.Settings.Paused {
		return 0
	}
	waiting := 0.0
	for _, s := range snap.Sims {
		if s.State == sim.Queued {
			waiting++
		}
	}
	rate := g.arrivals / max(g.seconds, worthANode.Seconds())
	return int(math.Ceil((headroom*rate + waiting/catchUp.Seconds()) * g.simSeconds / g.sims))
}
