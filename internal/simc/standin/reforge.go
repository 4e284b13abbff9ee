package standin

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// SimC's defaults.
const (
	defaultReforgeAmount = 200
	defaultReforgeStep   = 20
)

// reforgeSettings are the reforge_plot_* options. A reforge plot moves points between stats, and keeps their sum.
type reforgeSettings struct {
	stats                    []stat
	amount, step, iterations int
	// targetError is read and, as in SimC, not used.
	targetError float64
}

func defaultReforge() reforgeSettings {
	return reforgeSettings{amount: defaultReforgeAmount, step: defaultReforgeStep}
}

func (s *reforgeSettings) setter(name string) func(string) error {
	switch name {
	case "reforge_plot_stat":
		return into(&s.stats, parseStats)
	case "reforge_plot_amount":
		return into(&s.amount, parseCount)
	case "reforge_plot_step":
		return into(&s.step, parseCount)
	case "reforge_plot_iterations":
		return into(&s.iterations, parseCount)
	case "reforge_plot_target_error":
		return into(&s.targetError, parseAmount)
	}
	return nil
}

// reforgeShifts lists the plot's points: a shift for each stat, such that they add up to zero and no actor is
// left with less than none of a stat.
func (s *sim) reforgeShifts() [][]int {
	plot := s.reforge
	if len(plot.stats) == 0 {
		return nil
	}
	var points [][]int
	var extend func(shifts []int, sum int)
	extend = func(shifts []int, sum int) {
		of := plot.stats[len(shifts)]
		possible := func(shift int) bool {
			return !slices.ContainsFunc(s.actors, func(a actor) bool { return of.amount(a)+float64(shift) < 0 })
		}
		if len(shifts) == len(plot.stats)-1 {
			if max(sum, -sum) <= plot.amount && possible(-sum) {
				points = append(points, append(slices.Clone(shifts), -sum))
			}
			return
		}
		for shift := -plot.amount; shift <= plot.amount; shift += max(plot.step, 1) {
			if possible(shift) {
				extend(append(shifts, shift), sum+shift)
			}
		}
	}
	extend(nil, 0)
	return points
}

// reforgePoint has the shift of each stat, and then "dps" and "dps-error".
type reforgePoint = numbers

func (r baseRunner) runReforgePlot(ctx context.Context) {
	for _, shifts := range r.base.reforgeShifts() {
		if ctx.Err() != nil {
			return
		}
		var (
			labels []string
			point  reforgePoint
			gain   float64
		)
		for i, s := range r.base.reforge.stats {
			labels = append(labels, fmt.Sprintf("%d %s", shifts[i], s.abbreviation))
			point = append(point, number{s.abbreviation, float64(shifts[i])})
			gain += float64(shifts[i]) * s.weight()
		}
		v := variant{label: strings.Join(labels, ", "), gain: func(actor) float64 { return gain }, iterations: r.base.reforge.iterations}
		for i, out := range r.run(ctx, v) {
			found := r.base.estimateOf(r.base.actors[i], out.samples, r.base.scaling.over)
			r.baseline[i].reforge = append(r.baseline[i].reforge, slices.Concat(point, numbers{{"dps", found.value}, {"dps-error", found.margin}}))
		}
	}
}

type reportReforge struct {
	Name string         `json:"name"`
	Data []reforgePoint `json:"data"`
}

func (e *engine) reportReforge() []reportReforge {
	var all []reportReforge
	for i, result := range e.baseline {
		if result.reforge != nil {
			all = append(all, reportReforge{e.base.actors[i].name, result.reforge})
		}
	}
	return all
}
