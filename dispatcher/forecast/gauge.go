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
	// minArrivals is the fewest recent arrivals from which more are expected.
	minArrivals = 10
	// headroom multiplies the rate of arrivals, to allow for its variation.
	headroom = 1.05
	// catchUpTime is the time in which the pool should work off what waits.
	catchUpTime = 5 * time.Minute
	// scaleInMargin is the fraction by which demand must fall before the gauge follows it.
	scaleInMargin = 0.08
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
	// arrivals over seconds is the recent rate of arrivals. Both sums decay with time.
	arrivals, seconds float64
	// simSeconds over sims is the usual slot time of a sim. Both sums decay with
	// each sim that is done.
	sims, simSeconds float64
	// outlierSeconds and outlierSims are the part of those sums, from between two
	// snapshots, that lies furthest above the mean. It is left out of the usual
	// size, or one slow sim would count for all that are to come.
	outlierSims, outlierSeconds float64
	// nodes is the last answer.
	nodes int
}

// Nodes takes the next snapshot and returns the demand.
func (g *Gauge) Nodes(snap schedule.Snapshot) int {
	g.measure(snap)
	wanted := demand(snap, g.nodesForArrivals(snap))
	// Ignore small falls, because a node that is released and requested again must boot again.
	if wanted > g.nodes || float64(wanted) < (1-scaleInMargin)*float64(g.nodes) {
		g.nodes = wanted
	}
	return g.nodes
}

// measure adds what has happened since the last snapshot to the decaying sums.
func (g *Gauge) measure(snap schedule.Snapshot) {
	if !g.last.IsZero() {
		passed := snap.Time.Sub(g.last).Seconds()
		decay := math.Exp(-passed / rateMemory.Seconds())
		g.arrivals = decay*g.arrivals + float64(snap.Counters.Admitted-g.counters.Admitted)
		g.seconds = decay*g.seconds + passed
	}
	done := float64(snap.Counters.Done - g.counters.Done)
	decay := math.Exp(-done / sizeMemory)
	doneSeconds := snap.Counters.DoneSeconds - g.counters.DoneSeconds
	g.sims, g.simSeconds = decay*g.sims+done, decay*g.simSeconds+doneSeconds
	g.outlierSims, g.outlierSeconds = decay*g.outlierSims, decay*g.outlierSeconds
	if mean := g.simSeconds / max(g.sims, 1); doneSeconds-done*mean > max(g.outlierSeconds-g.outlierSims*mean, 0) {
		g.outlierSims, g.outlierSeconds = done, doneSeconds
	}
	g.last, g.counters = snap.Time, snap.Counters
}

// nodesForArrivals is the nodes that keep up with the arrivals and clear the queue, or 0
// if too few sims have arrived to estimate a rate.
func (g *Gauge) nodesForArrivals(snap schedule.Snapshot) int {
	if g.arrivals < minArrivals || g.sims < 1 || snap.Settings.Paused {
		return 0
	}
	waiting := 0.0
	for _, s := range snap.Sims {
		if s.State == sim.Queued {
			waiting++
		}
	}
	rate := g.arrivals / max(g.seconds, minWorkPerNode.Seconds())
	return int(math.Ceil((headroom*rate + waiting/catchUpTime.Seconds()) * g.usualSeconds()))
}

// usualSeconds is the slot time that a sim is expected to take.
func (g *Gauge) usualSeconds() float64 {
	if others := g.sims - g.outlierSims; others >= 0.5 {
		return (g.simSeconds - g.outlierSeconds) / others
	}
	return g.simSeconds / g.sims
}
