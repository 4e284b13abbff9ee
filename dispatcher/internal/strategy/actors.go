package strategy

import (
	"cmp"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

const (
	// actorPilotIterations measure an actor's deviation, from which follow the iterations for a target error.
	actorPilotIterations = 200
	// maxTopUps bounds the rounds that take actors to a target error.
	maxTopUps = 6
	// actorComparisons is about how many runs a round adds in order to measure the offset.
	actorComparisons = 32
	// maxActorRuns bounds the short runs of a round, because the merge must pool a whole report of each.
	maxActorRuns = 512
)

// actors is a sim whose actors fight alone, by single_actor_batch=1. A piece is some iterations of one actor, and
// there is no baseline. A smart sim races them as it races sets.
//
// SimC is never given a target error, since a sleeping actor would never reach it. Further rounds, called
// top-ups, take its place: they give each actor the iterations that it still lacks.
//
// One process can run an actor only once, so each short run that shows the offset and averages it out takes a chunk.
type actors struct{ racing }

// splitsByActors reports whether a sim is nothing but independent actors. Sets, stat weights and plots need all
// actors in one process, and with deterministic=1 an actor's result depends on those that ran before it.
func splitsByActors(spec Spec) bool {
	in := spec.Input
	whole := spec.Whole && in.Scenarios() == nil // One process cannot give actors several fights.
	return in.Actors() > 0 && in.Len() == 0 && !in.ExtraBaselines() && !in.Deterministic() && !whole && in.Metric() != "raid_dps"
}

func newActors(spec Spec) actors {
	spec.Stages = nil // They are target errors.
	rules, precision := spec.RaceRules(), spec.Precision()
	rules.TargetError, rules.MaxIterations = precision.TargetError, precision.Iterations
	rules.ShortRuns, rules.MinRunLength = true, dispatchIterations
	return actors{racing{Spec: spec, rules: rules}}
}

func (a actors) Start() Start {
	n, round := a.Input.Actors(), sim.Round{Number: 1}
	iterations := a.rules.MaxIterations
	switch {
	case a.Options.Smart:
		opening := a.rules.Open(n)
		iterations, round.Beyond = opening.Iterations, opening.Beyond+float64(a.expectedIterations()) // and the reference
	case a.rules.TargetError > 0 && iterations > actorPilotIterations:
		iterations, round.Beyond = actorPilotIterations, float64(n*max(a.expectedIterations()-actorPilotIterations, 0))
	default:
		round.Last, round.RunLength = true, a.runLength(n, iterations, stats.Sample{})
	}
	round.Groups = []sim.Group{{Pieces: n, Iterations: iterations}}
	return Start{Round: withBoundedRuns(round), Work: []sim.Work{{Span: sim.Span{Hi: n}}}, Divisible: true, OnePrecision: true, Actors: n}
}

func (a actors) Chunk(round sim.Round, planned []Piece, work sim.Work) input.Chunk {
	var c input.Chunk
	for position := range work.Span.All() {
		actor := position // The first round has no stored plan: it runs all actors, in order.
		if round.Plan != "" {
			actor = planned[len(c.Actors)].Set
		}
		c.Actors = append(c.Actors, actor)
		c.Precision = divide(input.Precision{Iterations: round.Iterations(position)}, max(work.Parts, 1))
	}
	return c
}

func (a actors) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	if len(plan.Tallies) == 0 {
		plan.Tallies = make(race.Tallies, a.Input.Actors())
	}
	reference := a.Input.ReferenceAmong(a.Input.ActorNames())
	raced, finalists, leftAfter := plan.Rounds, plan.Finalists, plan.Tallies[reference].Round
	measured := plan.Measured
	tallies, err := a.addResults(round, plan, measured.measuring(read))
	if err != nil {
		return Step{}, err
	}
	a.rules = measured.inform(a.rules)
	// Every gain is measured against the reference, so that gets the final error even if it has lost the race.
	isReference := func(actor int) bool { return actor == reference }
	var step Step
	switch {
	case !a.Options.Smart:
		step = a.topUp(round, &Plan{Tallies: tallies}, func(int) bool { return true })
	case len(finalists) > 0: // The round was a top-up, which is no part of the race.
		tallies[reference].Round = leftAfter
		step = a.topUp(round, &Plan{Rounds: raced, Tallies: tallies, Finalists: finalists}, isReference)
	default:
		if step = a.decide(round, tallies); len(step.Plan.Finalists) > 0 {
			step = a.topUp(round, step.Plan, isReference)
		}
	}
	step.Plan.Measured, step.Round.Groups = measured, a.levelGroups(step.Plan)
	step.Round = withBoundedRuns(step.Round)
	return step, nil
}

// runLength is the RunLength for so many pieces of about that many iterations, whose samples are like the given ones.
func (a actors) runLength(pieces, iterations int, like stats.Sample) int {
	runs, threads := 1+(actorComparisons+pieces-1)/pieces, max(a.rules.Threads, 1)
	cheapest := stats.CheapestRunLength(like, a.rules.Offset, float64(dispatchIterations*threads))
	return max(int(min(float64(iterations/runs), cheapest)), dispatchIterations)
}

// withBoundedRuns lengthens a round's short runs if they would be too many.
func withBoundedRuns(round sim.Round) sim.Round {
	if round.RunLength > 0 {
		round.RunLength = max(round.RunLength, int(round.Units(sim.Span{Hi: round.Pieces()})/maxActorRuns))
	}
	return round
}

// topUp returns a round for those of the wanted actors that lack the target error, or ends the sim if none does.
func (a actors) topUp(after sim.Round, plan *Plan, wanted func(actor int) bool) Step {
	// lacking returns what the actors lack if their runs have that length, most first.
	lacking := func(runLength int) (pieces []race.Piece) {
		for actor, t := range plan.Tallies {
			if missing := a.rules.Missing(t, runLength); missing > 0 && wanted(actor) {
				pieces = append(pieces, race.Piece{Set: actor, Iterations: missing})
			}
		}
		slices.SortStableFunc(pieces, func(x, y race.Piece) int { return cmp.Compare(y.Iterations, x.Iterations) })
		return pieces
	}
	pieces := lacking(dispatchIterations)
	if len(pieces) == 0 || after.Number-plan.Rounds > maxTopUps {
		return finish(after, plan)
	}
	typical := pieces[len(pieces)/2]
	runLength := a.runLength(len(pieces), typical.Iterations, plan.Tallies[typical.Set].Sample)
	for _, piece := range lacking(runLength) {
		plan.Sets, plan.Iterations = append(plan.Sets, piece.Set), append(plan.Iterations, piece.Iterations)
	}
	return Step{Round: sim.Round{Number: after.Number + 1, RunLength: runLength}, Plan: plan}
}

// levelGroups groups a plan's pieces, and gives all of a group the same iterations, so that they can share
// a process. That is the most that any of them asks for, as far as the cap allows it to all.
func (a actors) levelGroups(plan *Plan) []sim.Group {
	groups, first := groupByIterations(plan.Iterations), 0
	for i := range groups {
		end, iterations := first+groups[i].Pieces, plan.Iterations[first]
		for _, actor := range plan.Sets[first:end] {
			iterations = min(iterations, a.rules.MaxIterations-plan.Tallies[actor].Iterations)
		}
		groups[i].Iterations = max(iterations, 1)
		for ; first < end; first++ {
			plan.Iterations[first] = groups[i].Iterations
		}
	}
	return groups
}

func (a actors) Report(plan *Plan) merger.Sim {
	about := plain{a.Spec}.Report(plan)
	if a.Options.Smart {
		about = a.racing.Report(plan)
	}
	in := a.Input
	about.ByActors, about.Sets, about.Name, about.Options = true, in.Actors(), in.ActorName, in.ActorLines
	about.PlayerOrder = in.ActorNames()
	return about
}
