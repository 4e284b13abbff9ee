package intake

import (
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// DraftReuse completes a draft that asks for reuse, once its engine is settled. Either the sim then starts by
// looking for earlier samples, or its Options.Reuse is turned off and a notice that says why is returned.
func DraftReuse(record *sim.Record, in *input.Input) (notices []string) {
	if !record.Options.Reuse {
		return nil
	}
	obstacle := strategy.SpecOf(record, in).ReuseObstacle()
	if !record.Engine.Pinned() {
		obstacle = "it has no pinned engine, so its build of SimC is not known: an operator can add one with `simfleet engine add`"
	}
	if obstacle != "" {
		record.Options.Reuse = false
		return []string{"this sim reuses nothing and runs in full, because " + obstacle}
	}
	record.Stages = nil // A stage runs to its target error whatever samples a set has.
	record.Round, record.Todo = strategy.Lookup(strategy.SpecOf(record, in)), nil
	return nil
}
