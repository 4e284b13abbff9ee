package strategy

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

const (
	// minScenarioRun is the fewest iterations that dividing a run leaves to a scenario, since shorter runs are biased.
	minScenarioRun = 24
	// scenarioRunLength is what a short run should have for each scenario, on average.
	scenarioRunLength = 64
	// minShare keeps a scenario of little or no weight measured.
	minShare = 0.02
)

// scoring is a sim with scenarios. It wraps the strategy that the sim would have without them, the inner one,
// which then sees a single fight whose metric is the score.
//
//   - Round 0, the pilot, measures the baseline in each scenario. That says how to blend the scenarios, and how to share iterations among them.
//   - The inner strategy's rounds follow. Each run that it asks for becomes a run in every scenario, and their results are blended into one.
//   - Last rounds take the scenarios' baselines to the sim's precision.
//
// Actors have their reference for a baseline, which their own strategy takes to that precision. One process
// gives all its actors the same fight, so a round lists their pieces once for each scenario.
type scoring struct {
	Spec
	inner Strategy
	// weights add up to 1.
	weights []float64
}

// Scoring is the part of a Plan that only a sim with scenarios has. Its lists are by scenario.
type Scoring struct {
	// Blend and Shares come from the pilot. They never change, so the results of all rounds are on one scale.
	Blend  stats.Blend `json:"blend"`
	Shares []float64   `json:"shares"`
	// Scatters come from the sets' runs.
	Scatters []stats.Scatter `json:"scatters"`
	// InnerLast says that the round is the inner strategy's last.
	InnerLast bool `json:"inner_last,omitempty"`
	// TopUps counts the rounds that were planned for the baselines.
	TopUps int `json:"top_ups,omitempty"`
}

func newScoring(spec Spec, inner Strategy) scoring {
	var weights []float64
	for _, scenario := range spec.Input.Scenarios() {
		weights = append(weights, scenario.Weight)
	}
	return scoring{Spec: spec, inner: inner, weights: stats.Shares(weights)}
}

func (s scoring) ofActors() bool { return s.Name == actorsName }

func (s scoring) Start() Start {
	start := s.inner.Start()
	beyond := start.Round.Beyond + start.Round.Units(sim.Span{Hi: start.Round.Pieces()})
	start.Round, start.Work = s.pilot()
	start.Round.Beyond = beyond
	return start
}

func (s scoring) Chunk(round sim.Round, planned []Piece, work sim.Work) input.Chunk {
	if work.Baseline != nil {
		return s.baselineChunk(round, work.Baseline)
	}
	c := s.inner.Chunk(round, planned, work)
	if s.ofActors() {
		first, _ := work.Span.Cut(1)
		if c.Scenario = (first.Hi - 1) / (round.Pieces() / len(s.weights)); round.Number == 0 {
			c.Actors = []int{s.reference()}
		}
		return c
	}
	runs := c.Pieces
	c.Pieces = make([]input.Piece, 0, len(runs)*len(round.Shares))
	for _, run := range runs {
		whole := cmp.Or(run.Precision, s.Precision())
		for scenario, share := range round.Shares {
			c.Pieces = append(c.Pieces, input.Piece{
				Set: run.Set, Scenario: scenario, Continues: run.Continues || scenario > 0,
				Precision: input.Precision{Iterations: shareOf(whole.Iterations, share), TargetError: s.errorIn(scenario, share, whole.TargetError)},
			})
		}
	}
	return c
}

// shareOf is a scenario's iterations in a run that has so many in all. A short run gets more than it asked for.
func shareOf(iterations int, share float64) int {
	return max(int(math.Round(float64(iterations)*share)), min(iterations, minScenarioRun))
}

// errorIn is the error that a scenario with that share must reach, so that the score reaches the given one. Both are in percent.
func (s scoring) errorIn(scenario int, share, scoreError float64) float64 {
	return scoreError * math.Sqrt(share) / max(s.weights[scenario], minShare)
}

func (s scoring) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	switch {
	case round.Number == 0:
		return s.afterPilot(round, read)
	case round.Pieces() == 0:
		return s.topUpBaselines(round, plan, read)
	}
	state := plan.Scoring
	blended := state.blending(read, s.ofActors())
	step := Step{Plan: &Plan{}}
	var err error
	if state.InnerLast {
		err = blended(func(Results) {}) // for the scatters
	} else {
		step, err = s.inner.Next(round, plan, blended)
	}
	if err != nil {
		return Step{}, err
	}
	if step.Round.Pieces() == 0 && !s.ofActors() {
		// A round without work ends at once, and the first top-up is then planned from all runs of the baselines.
		step.Round = sim.Round{Number: round.Number + 1, Beyond: float64(s.expectedIterations())}
	}
	return s.inScenarios(step, state), nil
}

// firstStep is the inner strategy's first round. Unlike that of a sim without scenarios, it has a plan.
func (s scoring) firstStep(state *Scoring) Step {
	round := s.inner.Start().Round
	n := round.Pieces()
	plan := &Plan{Tallies: make(race.Tallies, n), Sets: make([]int, n), Iterations: make([]int, n)}
	for position := range n {
		plan.Sets[position], plan.Iterations[position] = position, round.Iterations(position)
	}
	return s.inScenarios(Step{Round: round, Plan: plan}, state)
}

// inScenarios turns a step of the inner strategy into one that runs in every scenario.
func (s scoring) inScenarios(step Step, state *Scoring) Step {
	round, plan := &step.Round, step.Plan
	plan.Scoring = state
	if s.ofActors() {
		groups := round.Groups
		round.Groups = nil
		for _, share := range state.Shares {
			for _, g := range groups {
				runs := round.Runs(g.Iterations) // the same in each scenario, so that they can be blended one by one
				iterations := max(shareOf(g.Iterations, share), runs*shareOf(g.Iterations/runs, share))
				round.Groups = append(round.Groups, sim.Group{Pieces: g.Pieces, Iterations: iterations, Runs: runs})
			}
		}
		// A chunk of actors takes its iterations from the groups.
		plan.Sets, plan.Iterations = slices.Repeat(plan.Sets, len(s.weights)), slices.Repeat(plan.Iterations, len(s.weights))
		return step
	}
	if state.InnerLast = round.Last; round.Last {
		round.Last, round.Beyond = false, float64(s.expectedIterations())
	}
	round.Shares = state.Shares
	for i, g := range round.Groups { // They tell the scheduler what a piece costs.
		cost := -sim.StartCost
		for _, share := range state.Shares {
			cost += shareOf(g.Iterations, share) + sim.StartCost
		}
		round.Groups[i].Iterations = cost
	}
	return step
}

// blending returns a ReadResults whose runs are blends of a run in each scenario. It also adds the runs to the scatters.
// A set's runs in all scenarios come from one chunk. Those of an actor are acrossChunks.
func (state *Scoring) blending(read ReadResults, acrossChunks bool) ReadResults {
	return func(visit func(Results)) error {
		compared := state.comparers()
		var waiting []Run
		err := read(func(chunk Results) {
			for _, run := range chunk.Runs {
				compared[run.Scenario].Add(stats.Group{Set: run.Set}, stats.RunOf(run.Iterations, run.Sample))
			}
			if acrossChunks {
				waiting, chunk.Runs = append(waiting, chunk.Runs...), nil
			}
			visit(Results{Runs: state.blendAll(chunk.Runs), Failed: chunk.Failed})
		})
		visit(Results{Runs: state.blendAll(waiting)})
		for scenario := range compared {
			state.Scatters[scenario] = compared[scenario].Scatter
		}
		return err
	}
}

// comparers returns one for each scenario, which goes on from its scatter. The offset depends on the fight.
func (state *Scoring) comparers() []stats.Comparer {
	compared := make([]stats.Comparer, len(state.Scatters))
	for scenario, scatter := range state.Scatters {
		compared[scenario].Scatter = scatter.Clone()
	}
	return compared
}

// blendAll blends the runs of each set among themselves.
func (state *Scoring) blendAll(runs []Run) (blended []Run) {
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Compare(a.Set, b.Set) })
	for len(runs) > 0 {
		set, byScenario := runs[0].Set, make([][]Run, len(state.Blend))
		for ; len(runs) > 0 && runs[0].Set == set; runs = runs[1:] {
			byScenario[runs[0].Scenario] = append(byScenario[runs[0].Scenario], runs[0])
		}
		blended = append(blended, state.blendSet(set, byScenario)...)
	}
	return blended
}

// blendSet makes as many runs as the scenario with the fewest has, so that they can still be compared with each other.
func (state *Scoring) blendSet(set int, byScenario [][]Run) []Run {
	blended := make([]Run, len(slices.MinFunc(byScenario, func(a, b []Run) int { return cmp.Compare(len(a), len(b)) })))
	for i := range blended {
		each := make([]stats.Runs, len(byScenario))
		for scenario, runs := range byScenario {
			for at := i; at < len(runs); at += len(blended) {
				each[scenario].Sample = each[scenario].Sample.Add(runs[at].Sample)
				blended[i].Iterations += runs[at].Iterations
			}
		}
		blended[i].Set, blended[i].Sample = set, state.Blend.Runs(each).Sample
	}
	return blended
}

func (s scoring) Report(plan *Plan) merger.Sim {
	about := s.inner.Report(plan)
	about.TargetError = s.Precision().TargetError // The sets' own precision is ignored.
	for i, scenario := range s.Input.Scenarios() {
		about.Scenarios = append(about.Scenarios, merger.Scenario{Name: scenario.Name, Weight: s.weights[i]})
	}
	if s.ofActors() {
		about.Reference = s.reference()
	}
	return about
}
