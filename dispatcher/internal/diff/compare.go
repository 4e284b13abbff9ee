package diff

import (
	"fmt"
	"math"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
)

// compareResults fills in the changes of the baseline, the actors and the sets, and the check.
func (c *comparison) compareResults(on *scale, sets *setsDiff) {
	d := &c.answer
	d.Metric, d.LowerIsBetter = on.metric, on.lowerIsBetter
	check := &check{scale: on, tolerance: c.options.Tolerance}
	a, b := c.a.Summary.Baseline, c.b.Summary.Baseline
	severalActors := len(c.a.actors) > 1 || len(c.b.actors) > 1
	if a != nil && b != nil && (a.Name == b.Name || !severalActors) {
		baselines := c.compareBaselines(on)
		if !severalActors {
			check.add("B's baseline", baselines.a, baselines.b)
		}
	}
	if severalActors {
		c.compareActors(on, check)
	}
	if sets.results != nil {
		d.Sets = sets.results.changes(func(row judged) api.Change {
			change := on.change(c.b.wantedSets[row.b.place].name, c.a.wantedSets[row.a.place].name, row.a, row.b, row.outcome)
			change.A.Gain, change.B.Gain = on.gain(row.a, a), on.gain(row.b, b)
			return change
		})
	}
	d.Check = check.answer(severalActors)
}

func (c *comparison) compareBaselines(on *scale) pair {
	compare := func(on *scale, a, b ranking.Row) (p pair, _ api.Change) {
		on.measure(&p.a, a)
		on.measure(&p.b, b)
		return p, on.change(b.Name, a.Name, p.a, p.b, on.outcome(p.a, p.b, 1))
	}
	a, b := c.a.baselineRow(), c.b.baselineRow()
	baselines, change := compare(on, a, b)
	c.answer.Baseline = &change

	oneFight := &scale{lowerIsBetter: on.lowerIsBetter}
	row := func(in ranking.InScenario) ranking.Row {
		return ranking.Row{Name: in.Scenario, Mean: in.Mean, Error: in.Error, ErrorUnknown: in.ErrorUnknown, Iterations: in.Iterations}
	}
	for _, inA := range a.InScenarios() {
		for _, inB := range b.InScenarios() {
			if inA.Scenario == inB.Scenario {
				_, change := compare(oneFight, row(inA), row(inB))
				c.answer.Scenarios = append(c.answer.Scenarios, change)
			}
		}
	}
	return baselines
}

// compareActors pairs the actors by name. Their options are lines of the base.
func (c *comparison) compareActors(on *scale, check *check) {
	for _, actors := range [][]entry{c.a.actors, c.b.actors} {
		sortByName(actors)
		// Of two actors with one name, there is no telling which is which.
		for i := 1; i < len(actors); i++ {
			if actors[i].name == actors[i-1].name {
				actors[i].results, actors[i-1].results = 2, 2
			}
		}
	}
	results := newTally(on, min(len(c.a.actors), len(c.b.actors)), c.options.Limit)
	onlyA, onlyB := pairUp(c.a.actors, c.b.actors, nameOf, func(a, b entry) {
		results.add(a, b)
		check.add(fmt.Sprintf(`B's actor "%s"`, c.b.actorNames[b.place]), a, b)
	})
	results.counts.OnlyA, results.counts.OnlyB = len(onlyA), len(onlyB)
	c.answer.Actors = results.changes(func(row judged) api.Change {
		name := c.b.actorNames[row.b.place]
		return on.change(name, name, row.a, row.b, row.outcome)
	})
	for _, s := range []*side{c.a, c.b} {
		if beside := s.Summary.Actors; beside != nil && beside.TotalSets > len(s.actors) {
			check.unknown = fmt.Sprintf("only %d of the %d actors of %s are compared, since it also has sets", len(s.actors), beside.TotalSets, s.Record.ID)
			c.note("Of the actors, " + check.unknown + ".")
		}
	}
}

// check looks for a result that has lost more than the tolerance and its error together.
type check struct {
	scale     *scale
	tolerance float64
	checked   int
	// worst describes the largest such loss, and excess is by how much it is too large, as a fraction of A's mean.
	worst  string
	excess float64
	// unknown says why some result could not be checked.
	unknown string
}

func (c *check) add(subject string, a, b entry) {
	c.checked++
	lead, leadError := c.scale.lead(a, b)
	excess := -lead - leadError - c.tolerance/100*math.Abs(a.mean)
	switch {
	case a.results != 1 || b.results != 1:
		c.unknown = subject + " has failed in one of the sims, or shares its name with another"
	case math.IsInf(leadError, 0):
		c.unknown = "the error of the change in " + subject + " is unknown: give both sims more iterations"
	case a.mean == 0 && b.mean == 0:
		c.checked-- // The metric says nothing about it, as hps does about a mage.
	case excess > 0 && excess/math.Abs(a.mean) > c.excess:
		c.excess = excess / math.Abs(a.mean)
		c.worst = subject + " is worse: " + amount(c.scale.change("", "", a, b, api.Worse), c.scale.metric)
	}
}

func (c *check) answer(ofActors bool) api.DiffCheck {
	answer := func(result api.CheckResult, format string, args ...any) api.DiffCheck {
		return api.DiffCheck{Tolerance: c.tolerance, Result: result, Reason: fmt.Sprintf(format, args...)}
	}
	switch {
	case c.worst != "":
		return answer(api.CheckWorse, "%s, and the tolerance is %g%%.", c.worst, c.tolerance)
	case c.unknown != "":
		return answer(api.CheckUnknown, "The sims cannot be compared: %s.", c.unknown)
	case c.checked == 0 && ofActors:
		return answer(api.CheckUnknown, "The sims cannot be compared: they have no actor with %s in common.", c.scale.metric)
	case c.checked == 0:
		return answer(api.CheckUnknown, "The sims cannot be compared: SimC reports no %s for a baseline.", c.scale.metric)
	case ofActors:
		return answer(api.CheckPassed, "No common actor has lost more than its error and the tolerance of %g%%.", c.tolerance)
	}
	return answer(api.CheckPassed, "B's baseline has not lost more than its error and the tolerance of %g%%.", c.tolerance)
}
