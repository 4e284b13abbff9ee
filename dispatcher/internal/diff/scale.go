package diff

import (
	"fmt"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
)

// scale is how the results of both sims are made comparable.
type scale struct {
	metric        string
	lowerIsBetter bool
	// factors is nil without scenarios. With them, each sim's own means are scaled by its own baseline, so they
	// cannot be compared. Both are blended anew: a scenario's factor is its weight in A over the mean of A's baseline.
	// The baseline's change is then the weighted mean of its changes in the scenarios.
	factors map[string]float64
}

// commonScale returns nil and the reason if the results cannot be compared.
func commonScale(a, b *side) (_ *scale, reason string) {
	for _, s := range []*side{a, b} {
		if s.Summary == nil {
			return nil, fmt.Sprintf("the sim %s has no result: it is %s", s.Record.ID, s.Record.State)
		}
	}
	first, second := a.Summary, b.Summary
	switch {
	case first.Metric != second.Metric:
		return nil, fmt.Sprintf("A measures %s, and B %s", first.Metric, second.Metric)
	case first.Metric == "deaths":
		return nil, "SimC's figure for deaths is the time of death, or 0 for none, so neither direction is the better one"
	case !slices.Equal(scenarioNames(first), scenarioNames(second)):
		return nil, "the sims do not have the same scenarios"
	}
	on := &scale{metric: first.Metric, lowerIsBetter: first.LowerIsBetter}
	if len(first.Scenarios) > 0 {
		on.factors = map[string]float64{}
		for i, base := range first.Baseline.InScenarios() { // A sim with scenarios fails unless each has a mean other than 0.
			on.factors[base.Scenario] = first.Scenarios[i].Weight / math.Abs(base.Mean)
		}
	}
	return on, ""
}

func scenarioNames(s *ranking.Summary) (names []string) {
	for _, scenario := range s.Scenarios {
		names = append(names, scenario.Name)
	}
	slices.Sort(names)
	return names
}

// measure enters a row of a ranking as the result of e.
func (s *scale) measure(e *entry, row ranking.Row) {
	if s.factors != nil {
		if row.Scenarios == nil { // data.csv has none.
			return
		}
		row.Mean, row.Error, row.ErrorUnknown = 0, 0, false
		for _, in := range row.InScenarios() {
			if factor := s.factors[in.Scenario]; factor > 0 {
				row.Mean, row.Error = row.Mean+factor*in.Mean, math.Hypot(row.Error, factor*in.Error)
				row.ErrorUnknown, row.Iterations = row.ErrorUnknown || in.ErrorUnknown, min(row.Iterations, in.Iterations)
			}
		}
	}
	e.mean, e.meanError, e.errorUnknown = row.Mean, float32(row.Error), row.ErrorUnknown
	e.iterations, e.eliminated, e.results = int32(min(row.Iterations, math.MaxInt32)), row.Eliminated, min(e.results+1, 2)
}

// lead is how much better b is than a in the unit of their means, and the 95% error of that, which is infinite if unknown.
func (s *scale) lead(a, b entry) (lead, leadError float64) {
	row := func(e entry) ranking.Row {
		return ranking.Row{Mean: e.mean, Error: float64(e.meanError), ErrorUnknown: e.errorUnknown}
	}
	return row(b).Lead(row(a), s.lowerIsBetter)
}

// outcome judges a change. To be clear, it must be beyond its error times widening.
func (s *scale) outcome(a, b entry, widening float64) api.Outcome {
	switch lead, leadError := s.lead(a, b); {
	case math.IsInf(leadError, 0):
		return api.UnknownError
	case math.Abs(lead) <= leadError:
		return api.WithinError
	case math.Abs(lead) <= leadError*widening:
		return api.MaybeLuck
	case lead > 0:
		return api.Better
	}
	return api.Worse
}

// change describes a result in both sims.
func (s *scale) change(name, was string, a, b entry, outcome api.Outcome) api.Change {
	c := api.Change{Name: name, A: s.figure(a), B: s.figure(b), Outcome: outcome, OptionsChanged: a.options != b.options}
	if was != name {
		c.Was = was
	}
	if lead, leadError := s.lead(a, b); a.mean != 0 {
		c.Percent = new(100 * lead / math.Abs(a.mean))
		if !math.IsInf(leadError, 0) {
			c.PercentError = new(100 * leadError / math.Abs(a.mean))
		}
	}
	return c
}

func (s *scale) figure(e entry) api.Figure {
	f := api.Figure{Iterations: int(e.iterations), Eliminated: e.eliminated}
	if s.factors == nil {
		f.Mean = new(e.mean)
		if !e.errorUnknown {
			f.Error = new(float64(e.meanError))
		}
	}
	return f
}

// gain is a set's gain over its own sim's baseline in percent, or nil if there is none to give.
func (s *scale) gain(set entry, baseline *ranking.Row) *float64 {
	if s.factors != nil || !ranking.HasGains(baseline) {
		return nil
	}
	lead, _ := s.lead(entry{mean: baseline.Mean}, set)
	return new(100 * lead / math.Abs(baseline.Mean))
}
