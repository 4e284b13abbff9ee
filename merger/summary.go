package merger

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const maxSummaryFailures = 20

// Summary is the head of a result, small enough for a status response.
type Summary struct {
	Metric        string `json:"metric"`
	LowerIsBetter bool   `json:"lower_is_better"`
	// Baseline has the actor's name. It is nil if SimC did not report the metric for that actor.
	Baseline *Row `json:"baseline,omitempty"`
	// Top is the start of the ranking.
	Top []Row `json:"top"`
	// TotalSets counts the sets of the input, the failed ones too.
	TotalSets   int `json:"total_sets"`
	FailedCount int `json:"failed_count"`
	// Failed has the first 20.
	Failed   []FailedSet `json:"failed_sets"`
	Warnings []string    `json:"warnings"`
}

// Row is one line of the ranking. Errors are half-widths of 95% intervals.
type Row struct {
	Name  string  `json:"name"`
	Mean  float64 `json:"mean"`
	Error float64 `json:"error"`
	// Gain is how much better than the baseline the set is, in percent: positive is better in either direction.
	// Gain and GainError are 0 if the baseline is unknown or 0.
	Gain       float64 `json:"gain"`
	GainError  float64 `json:"gain_error"`
	Iterations int     `json:"iterations"`
	// Round is the last round of a race that the set was in, and 0 in a plain sim.
	Round      int  `json:"round,omitempty"`
	Eliminated bool `json:"eliminated,omitempty"`
	Sidegrade  bool `json:"sidegrade,omitempty"`
}

// Summary returns the result with at most top rows, and with very long names and errors cut short.
func (r *Result) Summary(top int) Summary {
	s := r.head()
	if s.Baseline != nil {
		s.Baseline.Name = clip(s.Baseline.Name)
	}
	for _, set := range r.ranking[:min(max(top, 0), len(r.ranking))] {
		row := r.row(set, s.Baseline)
		row.Name = clip(row.Name)
		s.Top = append(s.Top, row)
	}
	for _, f := range r.failed[:min(maxSummaryFailures, len(r.failed))] {
		s.Failed = append(s.Failed, FailedSet{Name: clip(f.Name), Error: clip(f.Error)})
	}
	return s
}

// head is a Summary with no rows and no failed sets listed.
func (r *Result) head() Summary {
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
		row := measured(base.Actor(), sample, base.Iterations)
		s.Baseline = &row
	}
	return s
}

func measured(name string, sample stats.Sample, iterations int) Row {
	return Row{Name: name, Mean: sample.Mean, Error: sample.Error(), Iterations: iterations}
}

func (r *Result) row(s *rankedSet, base *Row) Row {
	row := measured(s.name, s.set.Sample, s.set.Iterations)
	row.Round, row.Eliminated, row.Sidegrade = s.Round, s.Eliminated, s.Sidegrade
	if !hasGains(base) {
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

func hasGains(base *Row) bool {
	return base != nil && base.Mean != 0
}
