package strategy

import "github.com/simfleet/simfleet/internal/domain/sim"

const (
	// pilotIterations measure the deviation of a baseline that has no race before it.
	pilotIterations = 500
	// maxBaselineRuns bounds a deterministic baseline's tries at the final error.
	maxBaselineRuns = 4
)

// deterministicBaseline is a smart sim with deterministic=1 and no sets. SimC takes no
// target error with that option, so a short run measures the deviation, and the
// next one gets the iterations that should reach the error.
type deterministicBaseline struct{ plain }

func (s deterministicBaseline) Start() Start {
	iterations := s.expectedIterations()
	return Start{
		Round:   sim.Round{Number: 1, Beyond: s.Baseline(iterations).Units},
		Work:    []sim.Work{{Baseline: s.Baseline(min(pilotIterations, iterations))}},
		Notices: s.notices(),
	}
}

func (s deterministicBaseline) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	return s.afterDeterministicBaseline(round, plan, read)
}

// afterDeterministicBaseline follows a round that held nothing but a deterministic
// baseline. It runs that again with more iterations if it missed the final error.
func (s Spec) afterDeterministicBaseline(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	rules := s.RaceRules()
	if round.Number-plan.Rounds >= maxBaselineRuns {
		return finish(round, plan), nil
	}
	var baselines []BaselineRun
	if err := read(func(chunk Results) { baselines = append(baselines, chunk.Baselines...) }); err != nil {
		return Step{}, err
	}
	for _, run := range baselines {
		if !rules.Precise(run.Sample) && run.Iterations < rules.MaxIterations {
			iterations := min(max(rules.Enough(run.Sample), run.Iterations+run.Iterations/8), rules.MaxIterations)
			return Step{Round: sim.Round{Number: round.Number + 1}, Plan: plan, Baseline: s.Baseline(iterations)}, nil
		}
	}
	return finish(round, plan), nil
}
