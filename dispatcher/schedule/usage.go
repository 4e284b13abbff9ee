package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// heldSeconds is how long the attempt is known to have had its slot. It ends with the worker's
// last report, so that a user does not pay for the time that Nomad takes to miss a node.
func (a *attempt) heldSeconds() float64 {
	if a.progress.Placed.IsZero() {
		return 0
	}
	return max(a.progress.LastContact.Sub(a.progress.Placed).Seconds(), 0)
}

// countHeldTime adds the slot time of an attempt that has been removed to its sim's usage.
func (a *attempt) countHeldTime() {
	if held := a.heldSeconds(); held > 0 {
		a.sim.Usage.Add(a.progress.LastContact, sim.Usage{NodeSeconds: held})
	}
}

// countOutcome adds a result's iterations to its sim's usage. It also adds the part of SimC's time
// that this leader did not see, because the attempt began before its term or sent no progress.
func (a *attempt) countOutcome(o *Outcome, now time.Time) {
	unseen := max(o.Seconds+o.Startup-a.heldSeconds(), 0)
	a.sim.Usage.Add(now, sim.Usage{NodeSeconds: unseen, Iterations: o.Iterations})
}
