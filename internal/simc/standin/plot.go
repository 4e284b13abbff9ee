package standin

import (
	"context"
	"fmt"
	"strings"
)

// SimC's defaults. It derives the step from the actors' level.
const (
	defaultPlotPoints = 20
	defaultPlotStep   = 330
)

// plotSettings are the dps_plot_* options.
type plotSettings struct {
	stats []stat
	// starts has the amounts of dps_plot_stat=haste:500, which replace the actor's own.
	starts             map[stat]float64
	points, iterations int
	step, targetError  float64
	positive, negative bool
}

func defaultPlot() plotSettings {
	return plotSettings{points: defaultPlotPoints, step: defaultPlotStep}
}

func (s *plotSettings) setter(name string) func(string) error {
	switch name {
	case "dps_plot_stat":
		return s.setStats
	case "dps_plot_points":
		return into(&s.points, parseCount)
	case "dps_plot_iterations":
		return into(&s.iterations, parseCount)
	case "dps_plot_step":
		return into(&s.step, parseAmount)
	case "dps_plot_target_error":
		return into(&s.targetError, parseAmount)
	case "dps_plot_positive":
		return into(&s.positive, parseSwitch)
	case "dps_plot_negative":
		return into(&s.negative, parseSwitch)
	}
	return nil
}

func (s *plotSettings) setStats(text string) (err error) {
	s.starts = map[stat]float64{}
	if s.stats, err = parseStats(text); err != nil {
		return err
	}
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;/|", r) }) {
		word, amount, hasStart := strings.Cut(entry, ":")
		for _, of := range s.stats {
			if hasStart && of.isCalled(word) {
				if s.starts[of], err = parseAmount(amount); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// span gives the first and the last point, in steps.
func (s plotSettings) span() (first, last int) {
	switch {
	case s.positive:
		return 0, s.points
	case s.negative:
		return -s.points, 0
	}
	return -s.points / 2, s.points / 2
}

// runs is the number of runs that SimC announces. For an odd number of points around zero it makes one fewer.
func (s plotSettings) runs() int { return len(s.stats)*s.points + len(s.starts) }

type plotPoint struct {
	Rating float64 `json:"rating"`
	Value  float64 `json:"dps"`
	Margin float64 `json:"dps-error"`
}

// runPlots runs each point but zero, which is the baseline unless the stat has a start of its own. As in SimC,
// a point that is interrupted stays in the plot, with a larger error.
func (r baseRunner) runPlots(ctx context.Context) {
	plot := r.base.plot
	first, last := plot.span()
	for _, s := range plot.stats {
		start, hasStart := plot.starts[s]
		for step := first; step <= last && ctx.Err() == nil; step++ {
			rating := float64(step) * plot.step
			gain := func(a actor) float64 {
				if hasStart {
					return (start - s.amount(a) + rating) * s.weight()
				}
				return rating * s.weight()
			}
			var outs []outcome
			if step != 0 || hasStart {
				outs = r.run(ctx, variant{fmt.Sprintf("%.0f %s", rating, s.abbreviation), gain, plot.iterations, plot.targetError})
			}
			r.recordPoint(s, rating, outs)
		}
	}
}

// recordPoint takes the baseline's samples if outs is nil.
func (r baseRunner) recordPoint(s stat, rating float64, outs []outcome) {
	for i, a := range r.base.actors {
		result := &r.baseline[i]
		samples := result.samples
		if outs != nil {
			samples = outs[i].samples
		}
		if result.plots == nil {
			result.plots = map[stat][]plotPoint{}
		}
		point := r.base.estimateOf(a, samples, r.base.scaling.over)
		result.plots[s] = append(result.plots[s], plotPoint{rating, point.value, point.margin})
	}
}

// reportPlots is one actor's plots. Each element of Data has one key, the stat.
type reportPlots struct {
	Name string                   `json:"name"`
	Data []map[string][]plotPoint `json:"data"`
}

func (e *engine) reportPlots() []reportPlots {
	var all []reportPlots
	for i, result := range e.baseline {
		plots := reportPlots{Name: e.base.actors[i].name}
		for _, s := range stats {
			if points := result.plots[s]; points != nil {
				plots.Data = append(plots.Data, map[string][]plotPoint{s.abbreviation: points})
			}
		}
		if plots.Data != nil {
			all = append(all, plots)
		}
	}
	return all
}
