package standin

import (
	"context"
	"fmt"
	"math"
	"strings"
)

// scaleDelta is the amount of a stat that a scale factor's run adds.
const scaleDelta = 1000

// scalingSettings are the options for scale factors, which players call stat weights.
type scalingSettings struct {
	enabled, centered, normalized bool
	only                          string
	// over is the metric of the scale factors, and also of the plots.
	over       metric
	multiplier float64
}

func defaultScaling() scalingSettings { return scalingSettings{over: metrics["dps"], multiplier: 1} }

func (s *scalingSettings) setter(name string) func(string) error {
	switch name {
	case "calculate_scale_factors":
		return into(&s.enabled, parseSwitch)
	case "center_scale_delta":
		return into(&s.centered, parseSwitch)
	case "normalize_scale_factors":
		return into(&s.normalized, func(text string) (bool, error) { return text != "0", nil })
	case "scale_only":
		return into(&s.only, parseText)
	case "scale_over":
		return into(&s.over, parseMetric)
	case "scale_delta_multiplier":
		return into(&s.multiplier, parseAmount)
	}
	return nil
}

func (s scalingSettings) delta() float64 { return scaleDelta * s.multiplier }

func (s scalingSettings) stats() []stat {
	if !s.enabled || s.delta() == 0 {
		return nil
	}
	if s.only == "" {
		return stats
	}
	chosen, _ := parseStats(s.only) // It never fails.
	return chosen
}

// runs counts the runs of the base that the scale factors take.
func (s scalingSettings) runs() int { return len(s.stats()) * (1 + oneIf(s.centered)) }

// runScaleFactors compares a run with more of each stat to the baseline, or with center_scale_delta to a run with
// less. As in SimC, a stat whose run is interrupted still gets a factor, from the iterations so far.
func (r baseRunner) runScaleFactors(ctx context.Context) {
	scaling := r.base.scaling
	for _, s := range scaling.stats() {
		if ctx.Err() != nil {
			return
		}
		runWith := func(label string, amount float64) []outcome {
			return r.run(ctx, variant{label: label, gain: func(actor) float64 { return amount * s.weight() }})
		}
		if !scaling.centered {
			for i, more := range runWith(s.abbreviation, scaling.delta()) {
				r.recordWeights(i, s, more, r.baseline[i].outcome)
			}
			continue
		}
		more := runWith(s.abbreviation, scaling.delta()/2)
		for i, less := range runWith("Ref "+s.abbreviation, -scaling.delta()/2) {
			r.recordWeights(i, s, more[i], less)
		}
	}
}

func (r baseRunner) recordWeights(i int, s stat, more, less outcome) {
	a, result, delta := r.base.actors[i], &r.baseline[i], r.base.scaling.delta()
	if result.weights == nil {
		result.weights = map[string]map[stat]estimate{}
	}
	for key, m := range metrics {
		if result.weights[key] == nil {
			result.weights[key] = map[stat]estimate{}
		}
		high, low := r.base.estimateOf(a, more.samples, m), r.base.estimateOf(a, less.samples, m)
		result.weights[key][s] = estimate{(high.value - low.value) / delta, math.Hypot(high.margin, low.margin) / delta}
	}
}

// factor is what the reports show for a stat. SimC normalizes the value, and leaves the error as it is.
func (s scalingSettings) factor(result actorResult, metric string, of stat) estimate {
	factor := result.weights[metric][of]
	if !s.normalized {
		return factor
	}
	if main := result.weights[metric][intellect].value; main != 0 {
		return estimate{factor.value / main, factor.margin}
	}
	return estimate{margin: factor.margin}
}

// text lists an actor's factors with their errors, which only the text report has.
func (s scalingSettings) text(result actorResult, verb string) string {
	var b strings.Builder
	for _, of := range stats {
		factor := s.factor(result, s.over.key, of)
		fmt.Fprintf(&b, "  %s="+verb+"("+verb+")", of.abbreviation, factor.value, factor.margin)
	}
	if s.normalized {
		fmt.Fprintf(&b, "  DPS/%s="+verb, intellect.abbreviation, result.weights[s.over.key][intellect].value)
	}
	return b.String()
}

// byStat has a number for every stat, under its abbreviation and in SimC's order.
func byStat(value func(stat) float64) numbers {
	var list numbers
	for _, s := range stats {
		list = append(list, number{s.abbreviation, value(s)})
	}
	return list
}

// reportWeights is the part of a player's report that has the scale factors. Stats that were left out have 0.
type reportWeights struct {
	Factors  numbers            `json:"scale_factors,omitempty"`
	ByMetric map[string]numbers `json:"scale_factors_all,omitempty"`
	Deltas   numbers            `json:"scale_deltas,omitempty"`
}

func (s scalingSettings) reportWeights(result actorResult) reportWeights {
	if !s.enabled {
		return reportWeights{}
	}
	all := map[string]numbers{}
	for key := range metrics {
		all[key] = byStat(func(of stat) float64 { return s.factor(result, key, of).value })
	}
	return reportWeights{Factors: all[s.over.key], ByMetric: all, Deltas: byStat(func(stat) float64 { return s.delta() })}
}

type reportScaling struct {
	Enabled    int    `json:"calculate_scale_factors"`
	Normalized int    `json:"normalize_scale_factors"`
	Only       string `json:"scale_only,omitempty"`
	Over       string `json:"scale_over,omitempty"`
	Centered   int    `json:"center_scale_delta,omitempty"`
}

func (s scalingSettings) report() *reportScaling {
	if !s.enabled {
		return nil
	}
	r := &reportScaling{Enabled: 1, Normalized: oneIf(s.normalized), Only: s.only, Centered: oneIf(s.centered)}
	if s.over.key != "dps" {
		r.Over = s.over.key
	}
	return r
}
