package task

import (
	"context"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/packed"
)

const (
	// cachedRounds is how many rounds keep their pieces between tasks: 16 MB at most, by maxTableMemory.
	cachedRounds = 1024
	// pieceRowSize is that of a packed strategy.Piece.
	pieceRowSize = 3 * 8
)

// roundPieces is all that a Dispatch or a Collect needs of a round's plan: its pieces, by position.
type roundPieces struct {
	// loading is a mutex that a task can give up waiting for.
	loading *semaphore.Weighted
	// table is nil until it has been loaded, and then never changes.
	table *table
}

// pieceCache has the pieces of the rounds that are running, by the key of their plan.
type pieceCache = lru.Cache[string, *roundPieces]

func newPieceCache() *pieceCache {
	cache, _ := lru.New[string, *roundPieces](cachedRounds) // only fails for a size below 1
	return cache
}

func newRoundPieces(t *table) *roundPieces {
	return &roundPieces{loading: semaphore.NewWeighted(1), table: t}
}

// plannedPieces returns the pieces of an order's work, or nil in a first round, which has no plan.
func (r *Runner) plannedPieces(ctx context.Context, o schedule.Order) ([]strategy.Piece, error) {
	if o.Round.Plan == "" || o.Work.Span.Len() == 0 {
		return nil, nil
	}
	t, err := r.pieceTable(ctx, o)
	if err != nil {
		return nil, err
	}
	pieces := make([]strategy.Piece, 0, o.Work.Span.Len())
	for position := range o.Work.Span.All() {
		data, err := t.read(position)
		if err != nil {
			return nil, err
		}
		row := packed.Reader(data)
		pieces = append(pieces, strategy.Piece{Set: row.Int(), Iterations: row.Int(), Spent: row.Int()})
	}
	return pieces, nil
}

// pieceTable loads a round's pieces once, however many tasks ask at a time.
func (r *Runner) pieceTable(ctx context.Context, o schedule.Order) (*table, error) {
	key, round := s3store.Sim(o.Attempt.Sim).Plan(o.Round.Plan), newRoundPieces(nil)
	if cached, found, _ := r.pieces.PeekOrAdd(key, round); found {
		round = cached
		r.pieces.Get(key) // Peeking does not count as a use.
	}
	if err := round.loading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer round.loading.Release(1)
	if round.table != nil {
		return round.table, nil
	}
	// A million sets fit in the medium lane. More must not wait in the large one either.
	const bytesPerSet, bytesPerPiece = 4, 16
	expected := bufferBytes + int64(o.Input.Sets)*bytesPerSet + int64(o.Round.Pieces())*bytesPerPiece
	err := withMemory(ctx, min(expected, memory.Medium), func() error {
		spent := make([]uint32, 0, o.Input.Sets)
		plan, err := r.readPlan(ctx, o.Attempt.Sim, o.Round, func(batch race.Tallies) {
			for _, tally := range batch {
				spent = append(spent, uint32(tally.Iterations))
			}
		})
		if err == nil {
			round.table, err = newPieceTable(plan, func(set int) int { return int(spent[set]) })
		}
		return err
	})
	return round.table, err
}

// newPieceTable lists a plan's pieces. spent gives the iterations that a set has had before.
func newPieceTable(plan *strategy.Plan, spent func(set int) int) (*table, error) {
	const rowsPerWrite = 1024
	t, err := newTable(len(plan.Sets), pieceRowSize)
	if err != nil {
		return nil, err
	}
	var rows []byte
	for first := 0; first < len(plan.Sets); first += rowsPerWrite {
		rows = rows[:0]
		for position := first; position < min(first+rowsPerWrite, len(plan.Sets)); position++ {
			set := plan.Sets[position]
			rows = packed.AppendInts(rows, set, plan.Iterations[position], spent(set))
		}
		if err := t.write(first, rows); err != nil {
			return nil, err
		}
	}
	return t, nil
}
