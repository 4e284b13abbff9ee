package schedule

import (
	"fmt"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Refusal is why a sim may not be admitted.
type Refusal struct {
	Reason string
	// Blocker is set if the refusal is temporary: the sim could be admitted once
	// a live sim whose options it matches has ended.
	Blocker func(sim.Options) bool
}

// Refuses checks a sim against its tier's limits, and returns nil if it may be admitted.
func (s *Scheduler) Refuses(r *sim.Record) *Refusal {
	return s.accounts.tier(r.Options.Tier).refuses(r)
}

func (t *tierAccount) refuses(r *sim.Record) *Refusal {
	o := r.Options
	reaches := func(n, limit int) bool { return limit > 0 && n >= limit }
	iterations := int(r.Tally.Units + r.UnitsLeft())
	switch u := t.users[o.User]; {
	case reaches(r.Input.Sets-1, t.MaxSets):
		return &Refusal{Reason: fmt.Sprintf("the sim has %d sets, and the tier %s allows %d", r.Input.Sets, o.Tier, t.MaxSets)}
	case reaches(iterations-1, t.MaxIterations):
		return &Refusal{Reason: fmt.Sprintf("the sim would take about %d iterations in all, and the tier %s allows %d: "+
			"use fewer sets or iterations, a larger target error, or smart", iterations, o.Tier, t.MaxIterations)}
	case u != nil && reaches(u.sims, t.MaxSimsPerUser):
		return &Refusal{
			Reason:  fmt.Sprintf("the user %s has %d sims queued or running, which is the limit", o.User, u.sims),
			Blocker: func(p sim.Options) bool { return p.Tier == o.Tier && p.User == o.User },
		}
	case reaches(t.sims, t.MaxSims):
		return &Refusal{
			Reason:  fmt.Sprintf("the queue of the tier %s is full", o.Tier),
			Blocker: func(p sim.Options) bool { return p.Tier == o.Tier },
		}
	}
	return nil
}
