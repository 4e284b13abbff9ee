package task

import (
	"context"
	"errors"

	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// A release exported the names in this file, so they keep working. simfleet
// itself does not use them.

// Precision is that of a sim's baseline and of a plain sim's sets.
func Precision(in *input.Input, o sim.Options) input.Precision {
	return strategy.Spec{Input: in, Options: o}.Precision()
}

// Rules are those of a smart sim's race.
func Rules(record *sim.Record, in *input.Input) race.Rules {
	r := strategy.SpecOf(record, in).RaceRules()
	return race.Rules{
		Top: r.Top, TargetError: r.TargetError, MaxIterations: r.MaxIterations,
		LowerIsBetter: r.LowerIsBetter, Deterministic: r.Deterministic, Stages: r.Stages,
	}
}

// Baseline is a full run of the baseline that is expected to take that many iterations.
func Baseline(in *input.Input, o sim.Options, iterations int) *sim.Baseline {
	return strategy.Spec{Input: in, Options: o}.Baseline(iterations)
}

// Bundle returns the pinned result that a journal entry points to, all of it in memory.
func (r *Runner) Bundle(ctx context.Context, id string, e sim.Entry) (*bundle.Bundle, error) {
	key := s3store.Sim(id).Bundle(e)
	data, err := r.store.Get(ctx, key)
	if err != nil {
		return nil, err
	}
	if s3store.Hash(data) != e.Bundle {
		return nil, s3store.Damaged(key, errors.New("its content does not have its hash"))
	}
	b, err := bundle.Open(data)
	if err != nil {
		return nil, s3store.Damaged(key, err)
	}
	return b, nil
}

// Newest returns the last n entries of a journal, oldest first.
func (r *Runner) Newest(ctx context.Context, record *sim.Record, n int) ([]sim.Entry, error) {
	return r.store.NewestEntries(ctx, record, n)
}
