package task

import (
	"context"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// Combinations returns a search's input, with the combinations that it has tried as its sets. The caller must not close it.
func (r *Runner) Combinations(ctx context.Context, record *sim.Record) (*input.Input, error) {
	return r.input(ctx, record.ID, record.Input, record.Round)
}
