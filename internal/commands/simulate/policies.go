package simulate

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/schedule"
)

// Policy says how many nodes there should be.
type Policy func(timeOfDay time.Duration, snapshot func() schedule.Snapshot) int

// Fixed is the policy of a pool that never changes its size.
func Fixed(nodes int) Policy {
	return func(time.Duration, func() schedule.Snapshot) int { return nodes }
}

// QueueLength asks for a node for every so many live sims, as the autoscaler's
// own strategies would with that count as their metric.
func QueueLength(simsPerNode float64) Policy {
	return func(_ time.Duration, snapshot func() schedule.Snapshot) int {
		return int(math.Ceil(float64(len(snapshot().Sims)) / simsPerNode))
	}
}

// DemandAndCalendar is simfleet's policy: the larger of the dispatcher's demand
// and a calendar. From lead before each of the load's rushes until its end, the
// calendar asks for enough nodes to keep up with it. The policy has state, so
// each run needs its own.
func DemandAndCalendar(l Load, lead time.Duration) Policy {
	var gauge forecast.Gauge
	rate, usual := l.Rate(), 0.0
	for _, kind := range Kinds() {
		usual += kind.Share * kind.Alone.Seconds()
	}
	return func(at time.Duration, snapshot func() schedule.Snapshot) int {
		nodes := gauge.Nodes(snapshot())
		for _, r := range l.Rushes {
			if at >= r.At-lead && at < r.At+r.Lasts {
				nodes = max(nodes, int(math.Ceil(rate(r.At+rushRamp)*usual)))
			}
		}
		return nodes
	}
}
