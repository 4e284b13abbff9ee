package strategy

import (
	"fmt"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

// plain runs the baseline and every set to the same precision, in one round, as
// SimC itself would. Its pieces are the sets, in the order of the input.
//
// It also serves an input without sets: one character, a raid, stat weights or a
// plot. All of its work is then the baseline, which is split by iterations.
type plain struct{ Spec }

func (p plain) Start() Start {
	in, iterations := p.Input, p.expectedIterations()
	return Start{
		Round:     sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: in.Len(), Iterations: iterations}}},
		Work:      []sim.Work{{Baseline: p.Baseline(iterations), Span: sim.Span{Hi: in.Len()}}},
		Divisible: !in.Deterministic() && !in.OwnPrecision(),
		Notices:   p.notices(),
	}
}

func (p plain) notices() []string {
	if !p.Options.Smart || p.Input.Logs() {
		return nil
	}
	notices := []string{fmt.Sprintf("this runs as a plain sim to an error of %g%%, because %s", p.Options.TargetError, raceObstacle(p.Input))}
	switch in := p.Input; {
	case in.Deterministic() && in.Len() > 0:
		notices = append(notices, fmt.Sprintf(
			"SimC takes no target error with deterministic=1, so each set runs %d iterations, whatever error that gives", p.expectedIterations()))
	case !in.Deterministic() && in.Metric() != "dps":
		notices = append(notices, errorsFollowDPS)
	}
	return notices
}

func (p plain) Chunk(round sim.Round, _ []Piece, work sim.Work) input.Chunk {
	return p.chunk(round, work, func(_, position int) input.Piece { return input.Piece{Set: position} })
}

func (plain) Next(round sim.Round, plan *Plan, _ ReadResults) (Step, error) {
	return finish(round, plan), nil
}

func (p plain) Report(*Plan) merger.Sim {
	in := p.Input
	return merger.Sim{
		Metric: in.Metric(), Player: in.ReportedPlayer(), Sets: in.Len(), Name: in.Name,
		Options: in.Lines, Deterministic: in.Deterministic(), TargetError: p.Options.TargetError,
		ReferenceActor: in.ReferenceActor(),
	}
}
