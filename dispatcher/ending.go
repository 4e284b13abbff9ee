package dispatcher

import (
	"context"

	"github.com/simfleet/simfleet/dispatcher/internal/recovery"
	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// endingStep is something that must be stored about an ended sim before its record leaves Consul.
// After an error or a crash all steps run again, so each must be safe to repeat.
type endingStep func(context.Context, *sim.Record) error

// tasksWithEnding is a leader.Tasks whose Archive runs a list of steps, in order.
type tasksWithEnding struct {
	*task.Runner
	store *s3store.Store
	steps []endingStep
}

// Seal also brings the sim's live copy up to date, so that the loss of Consul costs a long sim about one page of its journal at most.
func (t *tasksWithEnding) Seal(ctx context.Context, record *sim.Record) (page string, err error) {
	if recovery.NeedsCopy(record) {
		if err := t.store.SaveLiveCopy(ctx, record); err != nil {
			return "", err
		}
	}
	return t.Runner.Seal(ctx, record)
}

func (t *tasksWithEnding) Archive(ctx context.Context, record *sim.Record) error {
	for _, step := range t.steps {
		if err := step(ctx, record); err != nil {
			return err
		}
	}
	return nil
}
