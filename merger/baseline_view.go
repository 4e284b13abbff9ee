package merger

import (
	"fmt"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// How much of the baseline's breakdown the page has.
const (
	maxPageAbilities = 100
	maxPageBuffs     = 100
	maxTimelineSteps = 60
)

// baselineMetrics are those that the page lists for the baseline, where SimC has them.
var baselineMetrics = []string{"dps", "prioritydps", "hps", "aps", "dtps", "deaths", "time"}

// baselineView is what the page shows of the baseline's fight, beyond the figure that the sets are compared with.
type baselineView struct {
	Fight     report.Fight         `json:"fight"`
	Metrics   []metricView         `json:"metrics"`
	Abilities []ranking.Ability    `json:"abilities"`
	Buffs     []report.Buff        `json:"buffs"`
	DPS       *report.Distribution `json:"dps,omitzero"`
	// Timeline has the mean DPS in each stretch of TimelineStep seconds.
	Timeline     []float64 `json:"timeline"`
	TimelineStep int       `json:"timeline_step"`
}

// metricView is a result in another metric than the ranking's. Error is nil if it is unknown.
type metricView struct {
	Name  string   `json:"name"`
	Mean  float64  `json:"mean"`
	Error *float64 `json:"error,omitzero"`
}

func newMetricView(name string, f report.Figures) metricView {
	return metricView{Name: truncate(name), Mean: f.Mean, Error: knownError(stats.Z95 * f.MeanStdDev)}
}

func (r *Result) baselineView() (view baselineView, err error) {
	base := r.baseline.Report
	dps, _ := base.BaselineFigures("dps")
	for _, metric := range baselineMetrics {
		figures, known := base.BaselineFigures(metric)
		repeatsDPS := metric == "prioritydps" && figures == dps
		if known && figures.Mean != 0 && metric != r.sim.Metric && !repeatsDPS {
			view.Metrics = append(view.Metrics, newMetricView(metric, figures))
		}
	}
	if base.Source == nil {
		return view, nil
	}
	all, err := base.Breakdown()
	if err != nil {
		return view, fmt.Errorf("reading the abilities and buffs: %w", err)
	}
	view.Fight, view.DPS, view.Abilities = all.Fight, all.DPS, largestAbilities(all, maxPageAbilities)
	view.Fight.Style = truncate(view.Fight.Style)
	for _, buff := range all.Buffs[:min(len(all.Buffs), maxPageBuffs)] {
		buff.Name = truncate(buff.Name)
		view.Buffs = append(view.Buffs, buff)
	}
	view.TimelineStep = max(1, (len(all.Timeline)+maxTimelineSteps-1)/maxTimelineSteps)
	for seconds := range slices.Chunk(all.Timeline, view.TimelineStep) {
		mean := 0.0
		for _, damage := range seconds {
			mean += damage / float64(len(seconds))
		}
		view.Timeline = append(view.Timeline, mean)
	}
	return view, nil
}

func largestAbilities(b report.Breakdown, limit int) (top []ranking.Ability) {
	for _, a := range b.Abilities[:min(len(b.Abilities), limit)] {
		top = append(top, ranking.Ability{Name: truncate(a.Name), Pet: truncate(a.Pet), Percent: 100 * a.Portion, Executes: a.Executes})
	}
	return top
}
