package standin

import (
	"math"
	"slices"
	"strings"
)

// confidenceEstimator turns a standard error into a 95% half-width.
const confidenceEstimator = 1.9599639854088815

// tankBudget is the constant product of a tank's damage done and damage taken, so that better gear takes less
// damage.
const tankBudget = 1e7

// iteration is the outcome of one fight.
type iteration struct{ dps, dtps, seconds float64 }

// metric is something to rank sets by.
type metric struct {
	key, title string
	of         func(iteration) float64
}

var metrics = func() map[string]metric {
	dps := func(i iteration) float64 { return i.dps }
	zero := func(iteration) float64 { return 0 }
	byKey := map[string]metric{}
	for _, m := range []metric{
		{"dps", "Damage per Second", dps},
		{"dpse", "Damage per Second (effective)", dps},
		{"prioritydps", "Damage per Second to Priority Target/Boss", dps},
		{"raid_dps", "Raid Damage per Second", dps},
		{"dtps", "Damage Taken per Second", func(i iteration) float64 { return i.dtps }},
		{"dmg_taken", "Damage Taken", func(i iteration) float64 { return i.dtps * i.seconds }},
		{"time", "Fight Length", func(i iteration) float64 { return i.seconds }},
		{"hps", "Healing per Second", zero},
		{"hpse", "Healing per Second (effective)", zero},
		{"aps", "Absorb per Second", zero},
		{"haps", "Healing/Absorb per Second", zero},
		{"htps", "Healing Taken per Second", zero},
		{"deaths", "Deaths", zero},
	} {
		byKey[m.key] = m
	}
	return byKey
}()

func parseMetrics(text string) ([]metric, error) {
	var list []metric
	for _, key := range splitList(text) {
		m, ok := metrics[strings.ToLower(key)]
		if !ok {
			return nil, simcErrorf("Invalid profileset metric '%s'", key)
		}
		list = append(list, m)
	}
	if len(list) == 0 {
		return nil, simcErrorf("Invalid profileset metric '%s'", text)
	}
	return list, nil
}

// summary describes the samples of one metric, with the keys of SimC's collected data.
type summary struct {
	Sum          float64 `json:"sum"`
	Count        int     `json:"count"`
	Mean         float64 `json:"mean"`
	Min          float64 `json:"min"`
	Max          float64 `json:"max"`
	Median       float64 `json:"median"`
	Variance     float64 `json:"variance"`
	StdDev       float64 `json:"std_dev"`
	MeanVariance float64 `json:"mean_variance"`
	MeanStdDev   float64 `json:"mean_std_dev"`

	firstQuartile, thirdQuartile float64
}

// summarize needs at least one sample. Like SimC, it divides the variance by n.
func summarize(samples []iteration, m metric) summary {
	values := make([]float64, len(samples))
	s, n := summary{Count: len(samples)}, float64(len(samples))
	for i, sample := range samples {
		values[i] = m.of(sample)
		s.Sum += values[i]
	}
	s.Mean = s.Sum / n
	for _, v := range values {
		s.Variance += (v - s.Mean) * (v - s.Mean) / n
	}
	s.MeanVariance = s.Variance / n
	s.StdDev, s.MeanStdDev = math.Sqrt(s.Variance), math.Sqrt(s.MeanVariance)

	slices.Sort(values)
	at := func(share float64) float64 { return values[int(share*(n-1))] }
	s.Min, s.firstQuartile, s.Median, s.thirdQuartile, s.Max = at(0), at(0.25), at(0.5), at(0.75), at(1)
	return s
}
