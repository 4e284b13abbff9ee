package dispatcher

import (
	"context"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// endingStep is something that must be stored about an ended sim before its record leaves Consul.
// After an error or a crash all steps run again, so each must be safe to repeat.
type endingStep func(context.Context, *sim.Record) error

// tasksWithEnding is a leader.Tasks whose Archive runs a list of steps, in order.
type tasksWithEnding struct {
	*task.Runner
	steps []endingStep
}

func (t *tasksWithEnding) Archive(ctx context.Context, record *sim.Record) error {
	for _, step := range t.steps {
		if err := step(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
