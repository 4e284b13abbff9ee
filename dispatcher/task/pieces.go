package task

import (
	"cmp"
	"context"
	"math"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// mostIterations is SimC's own cap on a run that has a target error.
const mostIterations = 1_000_000

// Precision is that of a sim's baseline and of a plain sim's sets. The
// caller's options, if it gave either, replace both of the input's.
func Precision(in *input.Input, o sim.Options) input.Precision {
	return cmp.Or(override(o), in.Precision())
}

func override(o sim.Options) input.Precision {
	if o.Iterations == 0 && o.TargetError == 0 {
		return input.Precision{}
	}
	return input.Precision{Iterations: cmp.Or(o.Iterations, mostIterations), TargetError: o.TargetError}
}

// chunk spells out an order. Its pieces are in the order of the work's span.
func (r *Runner) chunk(ctx context.Context, o schedule.Order) (*input.Input, input.Chunk, error) {
	in, err := r.input(ctx, o.Attempt.Sim, o.Input)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	c := input.Chunk{Baseline: o.Work.Baseline != nil, Precision: override(o.Options)}
	switch {
	case c.Baseline && o.Work.Baseline.Iterations > 0:
		c.Precision = input.Precision{Iterations: o.Work.Baseline.Iterations}
	case o.Options.Smart && o.Input.Deterministic:
		// SimC refuses a target error here, so the round's iterations stand in.
		c.Precision = input.Precision{Iterations: o.Round.Iterations(0)}
	}
	pieceAt, err := r.pieces(ctx, o)
	if err != nil {
		return nil, input.Chunk{}, err
	}
	for position := range o.Work.Span.All() {
		piece := pieceAt(position)
		if o.Work.Parts > 1 {
			piece.Precision = part(cmp.Or(piece.Precision, Precision(in, o.Options)), o.Work.Parts)
		}
		c.Pieces = append(c.Pieces, piece)
	}
	return in, c, nil
}

// pieces returns what gives the piece at each position of an order's round.
func (r *Runner) pieces(ctx context.Context, o schedule.Order) (func(position int) input.Piece, error) {
	if o.Round.Last || o.Work.Span.Len() == 0 {
		// A race's last round is empty, so these are a plain sim's sets.
		return func(position int) input.Piece { return input.Piece{Set: position} }, nil
	}
	piece := func(set, iterations, spent int) input.Piece {
		if o.Round.TargetError > 0 {
			iterations = override(o.Options).Iterations - spent // the plan's are a guess
		}
		return input.Piece{Set: set, Precision: input.Precision{Iterations: iterations, TargetError: o.Round.TargetError}}
	}
	if o.Round.Plan == "" {
		return func(position int) input.Piece { return piece(position, o.Round.Iterations(0), 0) }, nil
	}
	p, err := r.plan(ctx, o.Attempt.Sim, o.Round.Plan)
	if err != nil {
		return nil, err
	}
	return func(position int) input.Piece {
		set := p.Sets[position]
		return piece(set, p.Iterations[position], p.Tallies[set].Iterations)
	}, nil
}

// part is the precision of each of n runs that together have the whole's.
func part(whole input.Precision, n int) input.Precision {
	return input.Precision{Iterations: (whole.Iterations + n - 1) / n, TargetError: whole.TargetError * math.Sqrt(float64(n))}
}
