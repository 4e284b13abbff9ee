package report

import (
	"slices"

	"github.com/go-json-experiment/json"
)

// A chunk's input works around two gaps in SimC's report. This file undoes both, so that no other package sees them.
const (
	// LeadingMetrics go before the user's profileset_metric where lower is better. SimC leaves out a set whose
	// first metric is 0, which would be the best one, and a fight's length never is. Naming it twice marks the report.
	LeadingMetrics = "time,time,"
	leadingTitle   = "Fight Length"

	// BaselineSet names a set that changes nothing. It gives the baseline's dtps, which SimC reports for sets only.
	BaselineSet = "simfleet#baseline"
)

// withoutLeadingMetrics returns a set as SimC would have written it without LeadingMetrics, and the title
// of its first metric. title is that of the set as it is. A set without them is returned unchanged.
func (s Set) withoutLeadingMetrics(title string) (Set, string, error) {
	if title != leadingTitle || len(s.additional) < 2 || s.additional[0].Metric != leadingTitle {
		return s, title, nil
	}
	entry, err := parseObject(s.raw)
	if err != nil {
		return Set{}, "", err
	}
	var metrics []object
	if err := json.Unmarshal(entry.get("additional_metrics"), &metrics, lenientJSON); err != nil {
		return Set{}, "", err
	}
	// The repeated metric has the same keys as the entry's own figures.
	entry = slices.DeleteFunc(entry, func(m member) bool { return metrics[0].index(m.key) >= 0 })
	entry = slices.Insert(entry, entry.index("name")+1, metrics[1].without("metric")...)
	if further := metrics[2:]; len(further) > 0 {
		entry.set("additional_metrics", array(further))
	} else {
		entry = entry.without("additional_metrics")
	}
	set, _, err := parseSet(entry.bytes())
	return set, s.additional[1].Metric, err
}

// baselineMetric is the Player's metric, from the BaselineSet if the report has one.
func (r *Report) baselineMetric(name string) *collected {
	s := r.Unchanged
	if s == nil || name != "dtps" {
		return r.metric(name)
	}
	f := s.Figures
	return &collected{s.Sample.N, f.Mean, f.Min, f.Max, f.StdDev, f.MeanStdDev}
}

// Lacks reports whether SimC has left a metric out for any of the players.
func (r *Report) Lacks(metric string) bool {
	of := *r
	for of.Player = range r.players {
		if of.metric(metric) == nil {
			return true
		}
	}
	return false
}
