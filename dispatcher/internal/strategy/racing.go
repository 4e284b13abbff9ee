package strategy

import (
	"cmp"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/merger"
)

const errorsFollowDPS = "SimC's target error looks at DPS only, so the errors in the input's metric may be larger or smaller"

// racing is a smart sim. Every set gets a few iterations, and in each further
// round only those that may still win get more. Package race has the rule.
// A piece is some iterations of one set, which a long piece runs as several short runs.
type racing struct {
	Spec
	rules race.Rules
}

// raceObstacle says why an input's sets cannot race, or is empty if they can.
func raceObstacle(in *input.Input) string {
	switch {
	case in.Len() == 0 && in.Actors() > 0:
		return "its actors must run in one process"
	case in.Len() == 0:
		return "the input has no sets"
	case in.Controlled():
		return "the input's profileset_controller needs all sets in one process"
	case in.Metric() == "deaths":
		return "most sets have no deaths in a short round, so it cannot tell them apart"
	}
	return ""
}

// RaceRules are the rules of a smart sim's race.
func (s Spec) RaceRules() race.Rules {
	rules := race.Rules{
		Top: s.Options.Top, TargetError: s.Options.TargetError, MaxIterations: s.requested().Iterations,
		LowerIsBetter: report.LowerIsBetter(s.Input.Metric()), Deterministic: s.Input.Deterministic(),
		MinRunLength: scenarioRunLength * len(s.Input.Scenarios()),
	}
	if !rules.Deterministic {
		rules.Stages = race.Stages(s.Stages, s.Options.TargetError)
	}
	return rules
}

func (r racing) Start() Start {
	opening := r.rules.Open(r.Input.Len())
	start := Start{
		Round: sim.Round{
			Number: 1, TargetError: opening.TargetError, Beyond: opening.Beyond,
			Groups: []sim.Group{{Pieces: r.Input.Len(), Iterations: opening.Iterations}},
		},
		Divisible: !r.rules.Deterministic, Stages: slices.Clone(r.Stages), Notices: r.notices(),
	}
	baseline, sets := r.Baseline(r.expectedIterations()), sim.Span{Hi: r.Input.Len()}
	switch {
	case r.rules.Deterministic:
		// The baseline runs after the race, which shows how many iterations it needs.
		// Beyond is the work that is expected in later rounds.
		start.Round.Beyond += baseline.Units
		start.Work = []sim.Work{{Span: sets}}
	case r.topsUp():
		// The rest of the baseline follows the race, which shows how short its runs must be.
		start.Round.Beyond += baseline.Units
		start.Work = []sim.Work{{Baseline: r.baselinePilot()}, {Span: sets}}
	case r.Whole: // one chunk for each round
		start.Work = []sim.Work{{Baseline: baseline, Span: sets}}
	default:
		// The baseline takes as long as a winner, so it runs beside the rounds.
		start.Work = []sim.Work{{Baseline: baseline}, {Span: sets}}
	}
	return start
}

func (r racing) notices() []string {
	var notices []string
	if r.Input.OwnPrecision() {
		notices = append(notices, "a smart sim chooses each set's iterations, so the sets' own iterations and target_error are ignored")
	}
	switch {
	case r.rules.Deterministic || r.Input.Metric() == "dps":
	case len(r.Stages) > 0:
		notices = append(notices, errorsFollowDPS)
	case !r.topsUp():
		notices = append(notices, "SimC's target error looks at DPS only, so the baseline's error in the input's metric may be larger or smaller")
	}
	return notices
}

func (r racing) Chunk(round sim.Round, planned []Piece, work sim.Work) input.Chunk {
	c := r.chunk(round, work, func(index, position int) input.Piece {
		// The first round has no stored plan: it runs all sets alike, in order.
		set, iterations, spent := position, round.Iterations(0), 0
		if round.Plan != "" {
			set, iterations, spent = planned[index].Set, planned[index].Iterations, planned[index].Spent
		}
		if round.TargetError > 0 {
			// The operator has set a target error for this round. SimC stops there, and the iterations are only a cap.
			iterations = r.rules.MaxIterations - spent
		}
		return input.Piece{Set: set, Precision: input.Precision{Iterations: iterations, TargetError: round.TargetError}}
	})
	return r.inShortRuns(c, round, work, round.Pieces())
}

func (r racing) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	switch {
	case round.Pieces() == 0 && r.rules.Deterministic:
		return r.afterDeterministicBaseline(round, plan, read)
	case round.Pieces() == 0:
		return r.topUpBaseline(round, plan, read)
	}
	measured := plan.Measured
	if r.rules.ShortRuns {
		read = measured.measuring(read)
	}
	tallies, err := r.addResults(round, plan, read)
	if err != nil {
		return Step{}, err
	}
	r.rules = measured.inform(r.rules)
	step := r.decide(round, tallies)
	step.Plan.Measured = measured
	return r.thenBaseline(round, step), nil
}

// thenBaseline makes the baseline's top-ups follow the step, if the sim has any.
func (r racing) thenBaseline(round sim.Round, step Step) Step {
	if r.topsUp() {
		if step.Round.Last {
			// A round without work ends when the baseline's pilot has, and the first top-up is planned then.
			step.Round = sim.Round{Number: round.Number + 1}
		}
		step.Round.Beyond += float64(r.expectedIterations())
	}
	return step
}

// decide returns what follows a round that has ended with those tallies.
func (r racing) decide(round sim.Round, tallies race.Tallies) Step {
	return r.stepFor(round, tallies, r.rules.Next(tallies, round.Number))
}

// stepFor turns a decision on what follows a round into a Step.
func (r racing) stepFor(round sim.Round, tallies race.Tallies, decision race.Round) Step {
	nextPlan := &Plan{Rounds: round.Number, Tallies: tallies, Finalists: decision.Finalists}
	nextPlan.Sets, nextPlan.Iterations = make([]int, len(decision.Pieces)), make([]int, len(decision.Pieces))
	for position, piece := range decision.Pieces {
		nextPlan.Sets[position], nextPlan.Iterations[position] = piece.Set, piece.Iterations
	}
	next := sim.Round{
		Number: round.Number + 1, TargetError: decision.TargetError, RunLength: decision.RunLength,
		Groups: groupByIterations(nextPlan.Iterations), Beyond: decision.Beyond,
	}
	if next.TargetError > 0 && next.RunLength > 0 {
		next.RunLength = max(next.RunLength, errorSliceIterations)
	}
	switch {
	case len(decision.Pieces) > 0 && r.rules.Deterministic:
		next.Beyond += float64(sim.ExpectedIterations(r.rules.MaxIterations, r.rules.TargetError)) // the baseline
	case r.rules.Deterministic:
		// The race is over. Give the baseline the iterations that reach the final error
		// if its variance is like a finalist's.
		var typical stats.Sample
		if len(decision.Finalists) > 0 {
			typical = tallies[decision.Finalists[0]].Sample
		}
		return Step{Round: next, Plan: nextPlan, Baseline: r.Baseline(r.rules.Enough(typical))}
	case len(decision.Pieces) == 0:
		return finish(round, nextPlan)
	}
	return Step{Round: next, Plan: nextPlan}
}

// addResults returns the plan's tallies with a round's results added. It empties
// the plan, since a large race has no memory for two.
func (r racing) addResults(round sim.Round, plan *Plan, read ReadResults) (race.Tallies, error) {
	tallies := plan.Tallies
	if len(tallies) == 0 {
		tallies = make(race.Tallies, r.Input.Len())
	}
	// With deterministic=1 SimC reports only the first thread's iterations, so those that were asked for count.
	var asked []int
	if r.rules.Deterministic {
		asked = make([]int, len(tallies))
		for position, set := range plan.Sets {
			asked[set] = plan.Iterations[position]
		}
	}
	*plan = Plan{}
	err := read(func(chunk Results) {
		for _, run := range chunk.Runs {
			if r.rules.Deterministic {
				run.Iterations = cmp.Or(asked[run.Set], round.Iterations(0))
			}
			tallies[run.Set] = r.rules.Record(tallies[run.Set], round.Number, run.Iterations, run.Sample)
		}
		for _, set := range chunk.Failed {
			tallies[set].Failed = true
		}
	})
	return tallies, err
}

func (r racing) Report(plan *Plan) merger.Sim {
	eliminated := make([]int, len(plan.Tallies))
	for set, tally := range plan.Tallies {
		if _, finalist := slices.BinarySearch(plan.Finalists, set); !finalist && !tally.Failed {
			eliminated[set] = tally.Round
		}
	}
	about := plain{Spec: r.Spec}.Report(plan)
	about.Race = &merger.Race{Rounds: plan.Rounds, Top: r.Options.Top, Eliminated: eliminated}
	return about
}
