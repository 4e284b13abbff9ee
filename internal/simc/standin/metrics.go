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

func (i iteration) damage() float64 { return i.dps * i.seconds }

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

func parseMetric(text string) (metric, error) {
	list, err := parseMetrics(text)
	if err != nil {
		return metric{}, err
	}
	return list[0], nil
}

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

// total is what SimC keeps of every figure.
type total struct {
	Sum   float64 `json:"sum"`
	Count int     `json:"count"`
	Mean  float64 `json:"mean"`
}

// summary describes the samples of one figure, with the keys of SimC's collected data.
type summary struct {
	total
	Min float64 `json:"min"`
	Max float64 `json:"max"`
	// spread is nil for a figure whose samples SimC does not keep.
	*spread
}

type spread struct {
	Median       float64 `json:"median"`
	Variance     float64 `json:"variance"`
	StdDev       float64 `json:"std_dev"`
	MeanVariance float64 `json:"mean_variance"`
	MeanStdDev   float64 `json:"mean_std_dev"`

	firstQuartile, thirdQuartile float64
}

// tally summarizes a figure without its spread. It needs at least one sample.
func tally(samples []iteration, of func(iteration) float64) summary {
	s := summary{total: total{Count: len(samples)}, Min: math.Inf(1), Max: math.Inf(-1)}
	for _, sample := range samples {
		v := of(sample)
		s.Sum, s.Min, s.Max = s.Sum+v, min(s.Min, v), max(s.Max, v)
	}
	s.Mean = s.Sum / float64(s.Count)
	return s
}

// summarize needs at least one sample. Like SimC, it divides the variance by n.
func summarize(samples []iteration, m metric) summary {
	s, n := tally(samples, m.of), float64(len(samples))
	s.spread = &spread{}
	values := make([]float64, len(samples))
	for i, sample := range samples {
		values[i] = m.of(sample)
		s.Variance += (values[i] - s.Mean) * (values[i] - s.Mean) / n
	}
	s.MeanVariance = s.Variance / n
	s.StdDev, s.MeanStdDev = math.Sqrt(s.Variance), math.Sqrt(s.MeanVariance)

	slices.Sort(values)
	at := func(share float64) float64 { return values[int(share*(n-1))] }
	s.firstQuartile, s.Median, s.thirdQuartile = at(0.25), at(0.5), at(0.75)
	return s
}

// collect summarizes one of an actor's metrics, with the spread only where SimC keeps the samples.
func (s *settings) collect(a actor, samples []iteration, m metric) summary {
	kept := a.statisticsLevel >= 2
	switch m.key {
	case "dtps":
		kept = kept || a.tank
	case "time":
		kept = kept || s.singleActorBatch
	case "dmg_taken", "dpse":
	default:
		kept = true
	}
	if kept {
		return summarize(samples, m)
	}
	return tally(samples, m.of)
}

// estimate is a figure with its 95% half-width.
type estimate struct{ value, margin float64 }

// estimateOf is zero for an actor that did not fight.
func (s *settings) estimateOf(a actor, samples []iteration, m metric) estimate {
	if len(samples) == 0 {
		return estimate{}
	}
	collected := s.collect(a, samples, m)
	if collected.spread == nil {
		return estimate{value: collected.Mean}
	}
	return estimate{collected.Mean, confidenceEstimator * collected.MeanStdDev}
}
