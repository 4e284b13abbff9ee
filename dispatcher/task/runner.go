// Package task does the I/O that the scheduler asks for: it dispatches an attempt
// (dispatch.go), collects and judges its result (collect.go, judge.go), plans the
// next round (plan.go) and merges the result files (merge.go). Every task can be
// repeated, or run by two leaders at once, without harm.
//
// It is not meant for other programs, and is importable only because a release exported it.
package task

import (
	"context"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/simfleet/simfleet/dispatcher/internal/inputs"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// cachedSearchRounds is few, because one may hold 6 MB. A usual one holds a twentieth of that.
const cachedSearchRounds = 8

// Runner runs tasks. It is safe for concurrent use.
type Runner struct {
	store *s3store.Store
	nomad *nomadclient.Client

	inputs *inputs.Cache
	pieces *pieceCache
	// searches has the inputs of searches, each with the combinations of one round as its sets.
	searches *lru.Cache[string, *input.Input]
}

// NewRunner returns a Runner with nothing cached.
func NewRunner(store *s3store.Store, nomad *nomadclient.Client) *Runner {
	searches, _ := lru.New[string, *input.Input](cachedSearchRounds) // only fails for a size below 1
	return &Runner{store: store, nomad: nomad, inputs: inputs.NewCache(store), pieces: newPieceCache(), searches: searches}
}

// KeepInput caches the input of a sim that has just been stored, which saves its first task from loading it.
func (r *Runner) KeepInput(record *sim.Record, in *input.Input) {
	r.inputs.Add(record.ID, record.Input, in)
}

// input returns a sim's input with the sets that it has in a round, from S3 the first time.
func (r *Runner) input(ctx context.Context, id string, of sim.Input, round sim.Round) (*input.Input, error) {
	in, err := r.inputs.Get(ctx, id, of)
	if err != nil {
		return nil, fmt.Errorf("load the input: %w", err)
	}
	if in.Space() == nil {
		return in, nil
	}
	key := s3store.Sim(id).Plan(round.Plan) + of.Hash
	if searched, found := r.searches.Get(key); found && searched.Err() == nil {
		return searched, nil
	}
	plan, err := r.loadPlan(ctx, id, round, 0)
	if err != nil {
		return nil, err
	}
	in = strategy.WithSets(in, plan)
	r.searches.Add(key, in)
	return in, nil
}

// chunk asks the sim's strategy what SimC is to run for an attempt.
func (r *Runner) chunk(ctx context.Context, o schedule.Order) (*input.Input, input.Chunk, error) {
	in, err := r.input(ctx, o.Attempt.Sim, o.Input, o.Round)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	planned, err := r.plannedPieces(ctx, o)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	spec := strategy.Spec{Name: o.Input.Strategy, Input: in, Options: o.Options, Whole: o.Input.Whole}
	chunk := strategy.For(spec).Chunk(o.Round, planned, o.Work)
	chunk.Brief = o.Brief
	return in, chunk, nil
}

// Seal stores the record's journal entries as a page, and returns its hash.
func (r *Runner) Seal(ctx context.Context, record *sim.Record) (string, error) {
	return s3store.PutHashed(ctx, r.store, s3store.Sim(record.ID).Page, record.Journal)
}

// Archive stores the record of an ended sim, and frees what is cached for it.
func (r *Runner) Archive(ctx context.Context, record *sim.Record) error {
	r.inputs.Remove(record.ID, record.Input)
	r.pieces.Remove(s3store.Sim(record.ID).Plan(record.Round.Plan))
	return r.store.Archive(ctx, record)
}
