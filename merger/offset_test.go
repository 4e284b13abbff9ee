package merger_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

// mergeRuns merges a baseline of one run, and a set of 100 runs that are alternately that far above and below 1000.
// Each of those claims a deviation of 2 for its mean.
func mergeRuns(t *testing.T, gap float64) *merger.Result {
	var runs []entry
	sets := map[string]int{}
	for i := range 100 {
		run := set(fmt.Sprint(i), 1000+gap*float64(1-2*(i%2)), 20)
		run.MeanError = confidence * run.MeanStdDev
		runs, sets[run.Name] = append(runs, run), 0
	}
	return merge(t, merger.Sim{Names: []string{"a"}}, merger.Chunk{Report: parse(t, synthetic(t, runs...)), Baseline: true, Sets: sets})
}

func TestEveryFileHasTheOffsetInItsErrors(t *testing.T) {
	result := mergeRuns(t, 10)
	summary, text := result.Summary(1), written(t, result.WriteJSON)
	assert.InEpsilon(t, 1.96*10, summary.Baseline.Error, 0.05, "one run has all of the offset")
	assert.InEpsilon(t, 1.96*10/math.Sqrt(100), summary.Top[0].Error, 0.05)
	assert.Contains(t, summary.Warnings[0], "±1.9%")

	got := decode[entry](t, entries(t, text)[0])
	assert.InEpsilon(t, summary.Top[0].Error/1.96, got.MeanStdDev, 0.001)
	assert.InEpsilon(t, confidence*got.MeanStdDev, got.MeanError, 1e-9)
	rows := strings.Split(strings.TrimSpace(written(t, result.WriteCSV)), "\n")
	require.Len(t, rows, 3)
	lastCell := func(row string) string { return row[strings.LastIndex(row, ",")+1:] }
	assert.InEpsilon(t, summary.Baseline.Error/1.96, decode[float64](t, lastCell(rows[1])), 0.001)
	assert.InEpsilon(t, got.MeanStdDev, decode[float64](t, lastCell(rows[2])), 1e-9)
	assert.Contains(t, text, `"mean_std_dev":`+lastCell(rows[1]))
}

func TestRunsThatAgreeKeepSimCsErrors(t *testing.T) {
	result := mergeRuns(t, 2)
	assert.InEpsilon(t, 1.96*2, result.Summary(1).Baseline.Error, 0.01)
	assert.Empty(t, result.Summary(1).Warnings)
	assert.Contains(t, written(t, result.WriteJSON), `"offset":{"percent":0,"comparisons":99}`)
}
