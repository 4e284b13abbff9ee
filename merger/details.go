package merger

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// How much of the details a summary has. The result files have all weights and plots.
const (
	topAbilities      = 10
	maxSummaryWeights = 50 // actors
	maxSummaryPoints  = 1000
)

// primaryStats are SimC's abbreviations for the stats of which one is an actor's main stat.
var primaryStats = []string{"Str", "Agi", "Int"}

// addDetails gives a result that has its baseline the stat weights, the plots and the top abilities.
func (m *Merger) addDetails(r *Result) error {
	base := r.baseline.Report
	metric, players := truncate(base.ScalingMetric()), base.Players(m.sim.Metric)
	runs := map[string][]report.PlayerWeights{}
	for _, piece := range r.baselinePieces {
		for _, w := range piece.Weights {
			runs[w.Name] = append(runs[w.Name], w)
		}
	}
	for _, player := range players {
		if w := poolWeights(runs[player.Name], metric); len(w.Stats) > 0 {
			r.details.Weights = append(r.details.Weights, w)
		} else if slices.ContainsFunc(runs[player.Name], func(w report.PlayerWeights) bool { return w.Normalized }) {
			m.warnings.add([]string{fmt.Sprintf("%s has no stat weights: normalize_scale_factors=1 divides them by the main stat's, which was 0 or not measured. "+
				"Remove that option: simfleet shows relative weights without it.", player.Name)})
		}
		delete(runs, player.Name)
	}
	plots, err := base.Plots()
	if err != nil {
		return fmt.Errorf("reading the plots: %w", err)
	}
	for _, plot := range plots {
		r.details.Plots = append(r.details.Plots, newPlot(plot, metric))
	}
	if m.sim.Sets == 0 && len(players) == 1 && base.Source != nil {
		breakdown, err := base.Breakdown()
		if err != nil {
			return fmt.Errorf("reading the abilities: %w", err)
		}
		r.details.Abilities = largestAbilities(breakdown, topAbilities)
	}
	return nil
}

// poolWeights pools one player's weights. They are pooled before any is divided by
// the main stat's, because a mean of ratios is biased where the pieces are short.
func poolWeights(runs []report.PlayerWeights, metric string) ranking.Weights {
	if undone := slices.DeleteFunc(slices.Clone(runs), func(w report.PlayerWeights) bool { return w.Normalized }); len(undone) > 0 {
		runs = undone
	}
	pooled := ranking.Weights{Metric: metric}
	var names []string
	for _, run := range runs {
		pooled.Actor, pooled.Normalized, pooled.MainStat = run.Name, run.Normalized, cmp.Or(pooled.MainStat, run.MainStat)
		for _, w := range run.Stats {
			if !slices.Contains(names, w.Stat) {
				names = append(names, w.Stat)
			}
		}
	}
	for _, name := range names {
		var e stats.Estimates
		for _, run := range runs {
			var w report.StatWeight // A run that does not list the stat measured exactly 0.
			if i := slices.IndexFunc(run.Stats, func(w report.StatWeight) bool { return w.Stat == name }); i >= 0 {
				w = run.Stats[i]
			}
			e.Add(w.Value, w.StandardError, float64(max(run.Samples, 1)))
		}
		pooled.Stats = append(pooled.Stats, ranking.Weight{Stat: name, Value: e.Mean(), Error: knownError(e.Error())})
	}
	slices.SortStableFunc(pooled.Stats, func(a, b ranking.Weight) int { return cmp.Compare(math.Abs(b.Value), math.Abs(a.Value)) })
	relateToMainStat(&pooled)
	pooled.Pawn = pooled.PawnString(report.LowerIsBetter(metric))
	return pooled
}

// relateToMainStat takes the stat that SimC normalized by, or else the primary stat with the largest weight.
func relateToMainStat(w *ranking.Weights) {
	main := slices.IndexFunc(w.Stats, func(s ranking.Weight) bool {
		return s.Value != 0 && (s.Stat == w.MainStat || w.MainStat == "" && slices.Contains(primaryStats, s.Stat))
	})
	if w.MainStat = ""; main < 0 {
		return
	}
	w.MainStat = w.Stats[main].Stat
	for i := range w.Stats {
		w.Stats[i].Relative = new(w.Stats[i].Value / w.Stats[main].Value)
	}
}

// knownError is nil for 0, which SimC writes where it measured no deviation.
func knownError(e float64) *float64 {
	if e == 0 {
		return nil
	}
	return &e
}

func newPlot(p report.Plot, metric string) ranking.Plot {
	plot := ranking.Plot{Actor: p.Player, Metric: metric, Stats: p.Stats}
	for _, point := range p.Points {
		plot.Points = append(plot.Points, ranking.PlotPoint{Amounts: point.Amounts, Mean: point.Mean, Error: knownError(stats.Z95 * point.StandardError)})
	}
	return plot
}

// summaryDetails is as much of the details as fits a status response, or nil if there are none.
func (r *Result) summaryDetails() *ranking.Details {
	all := r.details
	if len(all.Abilities)+len(all.Weights)+len(all.Plots) == 0 {
		return nil
	}
	d := &ranking.Details{Abilities: all.Abilities}
	for _, w := range all.Weights[:min(len(all.Weights), maxSummaryWeights)] {
		w.Actor = truncate(w.Actor)
		w.Pawn = w.PawnString(report.LowerIsBetter(w.Metric))
		d.Weights = append(d.Weights, w)
	}
	points := 0
	for _, plot := range all.Plots {
		if points += len(plot.Points); points > maxSummaryPoints {
			break
		}
		plot.Actor = truncate(plot.Actor)
		d.Plots = append(d.Plots, plot)
	}
	d.Partial = len(d.Weights) < len(all.Weights) || len(d.Plots) < len(all.Plots)
	return d
}
