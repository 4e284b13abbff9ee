package input

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	optMetric          = "profileset_metric"
	optStatisticsLevel = "statistics_level"
	metricSeparators   = "/:,"
	// maxMetricList is far more than the names of all of SimC's metrics take.
	maxMetricList = 1 << 10
)

// levelTwoMetrics are those whose samples SimC keeps only from statistics_level=2. Below that it gives them no deviation.
var levelTwoMetrics = []string{"dpse", "hpse", "htps", "dtps", "dmg_taken", "deaths", "time"}

// metricFacts is what the base says about its metrics.
type metricFacts struct {
	// first ranks the sets. It and list are in lower case, and empty without a profileset_metric.
	first, list string
	// needsLevelTwo says that one of the list is among levelTwoMetrics.
	needsLevelTwo bool
	// level is the base's own statistics_level, if it hasLevel.
	level    int
	hasLevel bool
}

func (f *metricFacts) note(name, value []byte) {
	switch string(name) {
	case optStatisticsLevel:
		level, err := strconv.Atoi(string(value))
		f.level, f.hasLevel = level, err == nil
	case optMetric:
		list := bytes.ToLower(value[:min(len(value), maxMetricList)])
		f.first, f.list, f.needsLevelTwo = "", string(list), false
		for metric := range bytes.FieldsFuncSeq(list, func(c rune) bool { return bytes.ContainsRune([]byte(metricSeparators), c) }) {
			if f.first == "" {
				f.first = string(metric)
			}
			f.needsLevelTwo = f.needsLevelTwo || slices.Contains(levelTwoMetrics, string(metric))
		}
	}
}

// statisticsLevel is the level that gives every metric a deviation, or 0 if the input may stay as it is.
func (f *metricFacts) statisticsLevel() int {
	switch {
	case f.needsLevelTwo:
		return max(f.level, 2)
	case f.hasLevel && f.level < 1: // at which not even DPS has one
		return 1
	}
	return 0
}

// levelOption must stand above the actors, since SimC reads the level as it creates each.
func (f *metricFacts) levelOption() []byte {
	if f.statisticsLevel() == 0 {
		return nil
	}
	return appendOption(nil, []byte(optStatisticsLevel), []byte(strconv.Itoa(f.statisticsLevel())))
}

// replaces reports whether levelOption takes the place of the base's options of that name.
func (f *metricFacts) replaces(name []byte) bool {
	return string(name) == optStatisticsLevel && f.statisticsLevel() > 0
}

// leadingOption follows the base in a chunk with sets, and keeps SimC from leaving out the best. See report.LeadingMetrics.
func (f *metricFacts) leadingOption() []byte {
	if !report.LowerIsBetter(f.first) {
		return nil
	}
	return appendOption(nil, []byte(optMetric), []byte(report.LeadingMetrics+f.list))
}

// RunsBaselineAsSet reports whether a chunk with the baseline also has a report.BaselineSet. SimC gives an actor only
// its damage taken in a whole fight. That over the mean length is no fair match for the sets' dtps, a mean of rates.
func (in *Input) RunsBaselineAsSet() bool {
	return in.Metric() == "dtps" && in.Len() > 0 && !in.Controlled() && !in.Logs()
}

// baselineSet returns the options of the report.BaselineSet.
func baselineSet(p Precision) []byte {
	prefix := appendSetPrefix(nil, report.BaselineSet, "+=")
	return appendTargetError(append(appendIterations(slices.Clone(prefix), p.Iterations), prefix...), p.TargetError)
}
