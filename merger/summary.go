package merger

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// maxSummaryFailures is how many failed sets a Summary lists.
const maxSummaryFailures = 20

// Summary is the top of a ranking with its totals, small enough for a status response.
type Summary = ranking.Summary

// Row is one line of the ranking.
type Row = ranking.Row

// FailedSet is a set without a result, and why.
type FailedSet = ranking.FailedSet

// Summary returns the result with at most top rows, and with very long names and errors cut short.
func (r *Result) Summary(top int) Summary {
	s := r.emptySummary()
	if s.Baseline != nil {
		s.Baseline.Name = truncate(s.Baseline.Name)
	}
	for _, set := range r.ranking[:min(max(top, 0), len(r.ranking))] {
		row := r.row(set, s.Baseline)
		row.Name = truncate(row.Name)
		s.Top = append(s.Top, row)
	}
	for _, f := range r.failed[:min(maxSummaryFailures, len(r.failed))] {
		s.Failed = append(s.Failed, FailedSet{Name: truncate(f.Name), Error: truncate(f.Error)})
	}
	return s
}

// emptySummary is a Summary with no rows and no failed sets listed.
func (r *Result) emptySummary() Summary {
	s := Summary{
		Metric:        r.sim.Metric,
		LowerIsBetter: report.LowerIsBetter(r.sim.Metric),
		Top:           []Row{},
		TotalSets:     len(r.ranking) + len(r.failed),
		FailedCount:   len(r.failed),
		Failed:        []FailedSet{},
		Warnings:      r.warnings,
	}
	base := r.baseline.Report
	if sample, known := base.Baseline(r.sim.Metric); known {
		row := newRow(base.Actor(), sample, base.Iterations)
		s.Baseline = &row
	}
	return s
}

func newRow(name string, sample stats.Sample, iterations int) Row {
	return Row{Name: name, Mean: sample.Mean, Error: sample.Error(), Iterations: iterations}
}

func (r *Result) row(s *rankedSet, base *Row) Row {
	row := newRow(s.name, s.set.Sample, s.set.Iterations)
	row.Round, row.Eliminated, row.Sidegrade = s.Round, s.Eliminated, s.Sidegrade
	if !ranking.HasGains(base) {
		return row
	}
	percent := 100 / math.Abs(base.Mean)
	if row.Mean != base.Mean { // Otherwise a negative direction would give -0.
		row.Gain = direction(r.sim.Metric) * (row.Mean - base.Mean) * percent
	}
	// The error of a ratio of independent means, to first order.
	row.GainError = math.Hypot(row.Error, base.Error*row.Mean/base.Mean) * percent
	return row
}
