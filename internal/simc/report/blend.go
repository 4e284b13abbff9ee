package report

import (
	"strconv"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Blend combines a set's results, one for each scenario, into one entry. That has
// no quartiles and no further metrics, since those are of a single kind of fight.
func Blend(each []Set, blend stats.Blend) (Set, error) {
	entry, err := parseObject(each[0].raw)
	if err != nil {
		return Set{}, err
	}
	for _, key := range []string{"median", "first_quartile", "third_quartile", "additional_metrics"} {
		entry = entry.without(key)
	}
	var all pool
	runs, iterations := make([]stats.Runs, len(each)), 0
	for i, s := range each {
		runs[i].Sample, iterations = s.Sample, iterations+s.Iterations
		all.min, all.max = all.min+blend[i]*s.Figures.Min, all.max+blend[i]*s.Figures.Max
	}
	all.sample = blend.Runs(runs).Sample
	all.store(&entry, each[0].confidence)
	entry.set("iterations", strconv.AppendInt(nil, int64(iterations), 10))
	blended, _, err := parseSet(entry.bytes())
	if err != nil {
		return Set{}, err
	}
	blended.Sample, blended.confidence = all.sample, each[0].confidence
	if offset := blend.Error(func(i int) float64 { return each[i].offsetStdDev }); offset > 0 {
		return blended.WithOffset(offset)
	}
	return blended, nil
}
