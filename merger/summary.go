package merger

import (
	"io"
	"math"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// maxSummaryFailures is how many failed sets a Summary lists.
const maxSummaryFailures = 20

// minDeaths is the fewest deaths of the baseline against which an equal set is unlikely to have none, by 1 in 64.
const minDeaths = 6

// maxSecondRanking is how many actors a Summary lists beside its sets.
const maxSecondRanking = 100

// Summary is the top of a ranking with its totals, small enough for a status response.
type Summary struct {
	Metric        string `json:"metric"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// Baseline has the actor's name. It is nil if SimC did not report the metric for that actor.
	Baseline *Row `json:"baseline,omitempty"`
	// Top holds the best sets, best first.
	Top []Row `json:"top"`
	// TotalSets counts the sets of the input, the failed ones too.
	TotalSets   int `json:"total_sets"`
	FailedCount int `json:"failed_count"`
	// Failed lists the first few failed sets. FailedCount counts them all.
	Failed   []FailedSet `json:"failed_sets"`
	Warnings []string    `json:"warnings"`
}

// Row is one line of the ranking.
type Row ranking.Row

// FailedSet is a set without a result, and why.
type FailedSet ranking.FailedSet

// Write prints the ranking for a terminal, then the failed sets and the warnings.
func (s Summary) Write(w io.Writer) error { return s.toRanking().Write(w) }

// toRanking converts to the type that the API and the terminal use. Summary is
// not an alias of it, because released types must stay declared in this package.
func (s Summary) toRanking() ranking.Summary {
	out := ranking.Summary{
		Metric: s.Metric, LowerIsBetter: s.LowerIsBetter, Baseline: (*ranking.Row)(s.Baseline),
		TotalSets: s.TotalSets, FailedCount: s.FailedCount, Warnings: s.Warnings,
	}
	for _, row := range s.Top {
		out.Top = append(out.Top, ranking.Row(row))
	}
	for _, failed := range s.Failed {
		out.Failed = append(out.Failed, ranking.FailedSet(failed))
	}
	return out
}

// releasedSummary is the inverse of toRanking, for the fields that Summary has.
func releasedSummary(s ranking.Summary) Summary {
	out := Summary{
		Metric: s.Metric, LowerIsBetter: s.LowerIsBetter, Baseline: (*Row)(s.Baseline), Top: []Row{},
		TotalSets: s.TotalSets, FailedCount: s.FailedCount, Failed: []FailedSet{}, Warnings: s.Warnings,
	}
	for _, row := range s.Top {
		out.Top = append(out.Top, Row(row))
	}
	for _, failed := range s.Failed {
		out.Failed = append(out.Failed, FailedSet(failed))
	}
	return out
}

// Summary returns the result with at most top rows, and with very long names and errors cut short.
// If the Spill cannot be read, rows are missing: a caller that gave one should use ReadSummary.
func (r *Result) Summary(top int) Summary {
	s, _ := r.ReadSummary(top)
	return s
}

// ReadSummary is like Summary, and also returns an error of the Spill.
func (r *Result) ReadSummary(top int) (Summary, error) {
	s, err := r.Ranking(top)
	return releasedSummary(s), err
}

// Ranking is like ReadSummary, and also has what Summary has no fields for.
func (r *Result) Ranking(top int) (ranking.Summary, error) {
	var readErr error
	s := r.emptySummary()
	for set := range r.rankedSets(&readErr) {
		if len(s.Top) >= top {
			break
		}
		row := r.row(set, s.Baseline)
		row.Name = truncate(row.Name)
		s.Top = append(s.Top, row)
	}
	for f := range r.failedSets(&readErr) {
		if len(s.Failed) == maxSummaryFailures {
			break
		}
		s.Failed = append(s.Failed, ranking.FailedSet{Name: truncate(f.Name), Error: truncate(f.Error)})
	}
	if r.actors != nil && readErr == nil {
		s.Actors = new(ranking.Summary)
		*s.Actors, readErr = r.actors.Ranking(maxSecondRanking)
	}
	return s, readErr
}

// emptySummary is a Summary with no rows and no failed sets listed.
func (r *Result) emptySummary() ranking.Summary {
	s := ranking.Summary{
		Metric:        r.sim.Metric,
		LowerIsBetter: report.LowerIsBetter(r.sim.Metric),
		Top:           []ranking.Row{},
		TotalSets:     r.ranking.records + r.failed.records,
		FailedCount:   r.failed.records,
		Failed:        []ranking.FailedSet{},
		Warnings:      r.warnings,
		Details:       r.summaryDetails(),
		OfActors:      r.ofActors(),
		Search:        r.shortSearch(),
		Scenarios:     r.sim.Scenarios,
		Baseline:      r.baselineRow(),
		Reuse:         r.reuse(),
		StandIn:       r.ranOnStandIn(),
	}
	r.decide(&s)
	return s
}

// baselineRow is nil if SimC did not report the metric for the baseline.
func (r *Result) baselineRow() *ranking.Row {
	if r.ofActors() {
		row := r.row(*r.reference, nil)
		row.Name = truncate(row.Name)
		return &row
	}
	base := r.baseline.Report
	if r.scoring != nil {
		return new(r.scoreRow(ranking.Row{Name: truncate(base.Actor())}, r.scoring.baselines, false))
	}
	sample, known := base.Baseline(r.sim.Metric)
	if !known {
		return nil
	}
	figures, _ := base.BaselineFigures(r.sim.Metric)
	row := ranking.Row{Name: truncate(base.Actor()), Mean: sample.Mean, Iterations: base.Iterations}
	row.ErrorUnknown = !figures.HasDeviation(r.sim.Metric, base.Iterations)
	if r.sim.Metric == "deaths" && sample.N > 0 { // Unlike a set's, the baseline's deaths are counted.
		row.ErrorUnknown = sample.N < minDeaths
	}
	if !row.ErrorUnknown {
		row.Error = math.Hypot(sample.StudentError(), stats.Z95*r.baselineRuns.OffsetStdDev(r.offset))
	}
	return &row
}

// row is a set's line of the ranking. It has no gain if base is nil.
func (r *Result) row(s rankedSet, base *ranking.Row) ranking.Row {
	row := ranking.Row{
		Name: s.name, Mean: s.set.Sample.Mean, Iterations: s.set.Iterations, Winner: s.winner,
		Round: s.Round, Eliminated: s.Eliminated, Sidegrade: s.Sidegrade, OptionIgnored: s.OptionIgnored,
	}
	if r.scoring != nil {
		return r.scoreRow(row, s.inScenarios, base != nil && !r.isReference(s))
	}
	if row.ErrorUnknown = !s.set.Figures.HasDeviation(r.sim.Metric, s.set.Iterations); !row.ErrorUnknown {
		row.Error = s.set.MeanError()
	}
	if !ranking.HasGains(base) || r.isReference(s) {
		return row
	}
	percent := 100 / math.Abs(base.Mean)
	lead, _ := row.Lead(*base, report.LowerIsBetter(r.sim.Metric))
	row.Gain = lead * percent
	if row.GainErrorUnknown = row.ErrorUnknown || base.ErrorUnknown; !row.GainErrorUnknown {
		// The error of a ratio of independent means, to first order.
		row.GainError = math.Hypot(row.Error, base.Error*row.Mean/base.Mean) * percent
	}
	return row
}
