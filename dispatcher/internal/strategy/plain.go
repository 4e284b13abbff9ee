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
	baseline := p.Baseline(iterations)
	if p.longAndAlone() {
		baseline = baseline.Limited(baseline.Slices.Len() / minBaselineRuns)
	}
	return Start{
		Round: sim.Round{
			Number: 1, Last: !p.mayTopUp(), RunLength: p.plainRunLength(in.Len()),
			Groups: []sim.Group{{Pieces: in.Len(), Iterations: iterations}},
		},
		Work:      []sim.Work{{Baseline: baseline, Span: sim.Span{Hi: in.Len()}}},
		Divisible: !in.Deterministic() && !in.OwnPrecision() && !p.ranksByDeaths(),
		Notices:   p.notices(),
	}
}

// longAndAlone reports whether the sim is nothing but a baseline, and long enough to be worth several
// runs even on one slot, which show its offset. A short one is left to SimC, and so can stay one chunk.
func (p plain) longAndAlone() bool {
	return p.Input.Len() == 0 && p.canRepeat() && !p.Input.ExtraBaselines() && p.expectedIterations() >= minBaselineRuns*dispatchIterations
}

// mayTopUp reports whether further rounds take the baseline to its target error, offset included.
// A smart sim also needs them for any metric but DPS, which is all that SimC's target error looks at.
func (p plain) mayTopUp() bool {
	otherMetric := p.Options.Smart && p.Input.Len() == 0 && p.Input.Metric() != "dps"
	return p.topsUp() && (p.longAndAlone() || otherMetric)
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
	case !in.Deterministic() && in.Metric() != "dps" && !p.mayTopUp():
		notices = append(notices, errorsFollowDPS)
	}
	return notices
}

func (p plain) Chunk(round sim.Round, planned []Piece, work sim.Work) input.Chunk {
	c := p.chunk(round, work, func(index, position int) input.Piece {
		if round.Reuse.Samples != "" {
			return plannedPiece(planned[index])
		}
		return input.Piece{Set: position}
	})
	return p.inShortRuns(c, round, work, plainComparisons)
}

func (p plain) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	return p.topUpBaseline(round, plan, read)
}

// targetError is the error that every figure is meant to reach, or 0 if there is none.
func (p plain) targetError() float64 {
	if p.Input.OwnPrecision() {
		return p.requested().TargetError
	}
	return p.Precision().TargetError
}

func (p plain) Report(*Plan) merger.Sim {
	in := p.Input
	return merger.Sim{
		Metric: in.Metric(), Player: in.ReportedPlayer(), Sets: in.Len(), Name: in.Name,
		Options: in.Lines, Deterministic: in.Deterministic(), TargetError: p.targetError(),
		ReferenceActor: in.ReferenceActor(),
	}
}
