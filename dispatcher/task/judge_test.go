package task

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// reportOf is a report whose baseline and sets ran the given iterations.
func reportOf(baseline int, sets map[string]int) []byte {
	var results []string
	for name, iterations := range sets {
		results = append(results, fmt.Sprintf(`{"name":%q,"mean":100,"iterations":%d}`, name, iterations))
	}
	return fmt.Appendf(nil, `{"sim":{"options":{"iterations":%d,"threads":1},"players":[{"name":"Hero"}],"profilesets":{"results":[%s]}}}`,
		baseline, strings.Join(results, ","))
}

// judgeRun judges a chunk of 100 iterations with the baseline and the sets a, b
// and c, which are the pieces at positions 10 to 12 of their round.
func judgeRun(t *testing.T, run process.Result) (schedule.Outcome, bundle.Verdict) {
	t.Helper()
	in, err := input.Read(strings.NewReader("rime=Hero\niterations=100\nprofileset.a=level=1\nprofileset.b=level=2\nprofileset.c=level=3\n"), input.Policy{})
	require.NoError(t, err)
	order := schedule.Order{Work: sim.Work{Span: sim.Span{Lo: 10, Hi: 13}}}
	var parsed parsedReport
	if len(run.Report) > 0 {
		parsed.report, parsed.err = report.Parse(run.Report)
	}
	return judge(order, in, input.Chunk{Baseline: true, Pieces: []input.Piece{{Set: 0}, {Set: 1}, {Set: 2}}}, run, parsed)
}

func TestWhatCountsOfARun(t *testing.T) {
	all := map[string]int{"a": 100, "b": 100, "c": 100}
	for name, c := range map[string]struct {
		run                     process.Result
		ending                  schedule.Ending
		message                 string
		baseline                bool
		simulated, bad, suspect []int
	}{
		"a whole run": {
			run:    process.Result{Ending: process.Finished, Report: reportOf(100, all)},
			ending: schedule.Finished, baseline: true, simulated: []int{10, 11, 12},
		},
		"exit code 0 and no report": {
			run:    process.Result{Ending: process.Finished},
			ending: schedule.Crashed, message: "wrote no report",
		},
		"a report that is cut off": {
			run:    process.Result{Ending: process.Finished, Report: reportOf(100, all)[:60]},
			ending: schedule.Crashed, message: "report is unusable",
		},
		"a short set": {
			run:    process.Result{Ending: process.Finished, Report: reportOf(100, map[string]int{"a": 100, "b": 40, "c": 100})},
			ending: schedule.Crashed, message: "a set has fewer iterations", baseline: true, simulated: []int{10, 12},
		},
		"a short baseline": {
			run:    process.Result{Ending: process.Finished, Report: reportOf(40, all)},
			ending: schedule.Crashed, message: "the baseline has fewer iterations", simulated: []int{10, 11, 12},
		},
		"interrupted among the sets": {
			run:    process.Result{Ending: process.Interrupted, Current: "b", Report: reportOf(100, map[string]int{"c": 100})},
			ending: schedule.Interrupted, baseline: true, simulated: []int{12}, suspect: []int{11},
		},
		"interrupted in a baseline that looks whole": {
			run:    process.Result{Ending: process.Interrupted, Report: reportOf(100, nil)},
			ending: schedule.Interrupted,
		},
		"an error that names a set": {
			run:    process.Result{Ending: process.Rejected, Named: "b", Message: "invalid item"},
			ending: schedule.Rejected, message: "invalid item", bad: []int{11},
		},
		"a crash that names a set": {
			run:    process.Result{Ending: process.Crashed, Current: "c"},
			ending: schedule.Crashed, suspect: []int{12},
		},
		"a named set that threw in parallel mode": {
			run: process.Result{
				Ending: process.Rejected, Named: "b", Message: "Error: Profileset 'b' worker: stuck",
				Report: reportOf(100, map[string]int{"a": 100, "c": 100}),
			},
			ending: schedule.Rejected, message: "stuck", baseline: true, simulated: []int{10, 12}, bad: []int{11},
		},
		"a set that threw in parallel mode": {
			run: process.Result{
				Ending: process.Finished, Warnings: []string{"Error in profileset worker: no target"},
				Report: reportOf(100, map[string]int{"a": 100, "c": 100}),
			},
			ending: schedule.Crashed, message: "no target", baseline: true, simulated: []int{10, 12},
		},
	} {
		t.Run(name, func(t *testing.T) {
			outcome, verdict := judgeRun(t, c.run)
			assert.Equal(t, c.ending, outcome.Ending)
			assert.Contains(t, outcome.Message, c.message)
			assert.Equal(t, c.baseline, outcome.Baseline)
			assert.Equal(t, c.baseline, verdict.Baseline)
			assert.Equal(t, c.simulated, slices.Collect(outcome.Simulated.All()))
			assert.Len(t, verdict.Sets, len(c.simulated))
			assert.Equal(t, c.bad, slices.Collect(outcome.Bad.All()))
			assert.Len(t, verdict.Failed, len(c.bad))
			assert.Equal(t, c.suspect, slices.Collect(outcome.Suspect.All()))
		})
	}
}

func TestASetThatAWholeRunLeavesOutFailsAndIsNotRunAgain(t *testing.T) {
	outcome, verdict := judgeRun(t, process.Result{Ending: process.Finished, Report: reportOf(100, map[string]int{"a": 100, "c": 100})})
	assert.Equal(t, 3, outcome.Simulated.Len())
	require.Len(t, verdict.Failed, 1)
	assert.Equal(t, 1, verdict.Failed[0].Set)
	assert.Contains(t, verdict.Failed[0].Error, "left it out")
}

func TestTheSetsThatACrashLosesCountAsRuns(t *testing.T) {
	for begun, runs := range map[int]int{0: 0, 2: 2, 1000: 3} {
		outcome, _ := judgeRun(t, process.Result{Ending: process.Crashed, Begun: begun})
		assert.Equal(t, runs, outcome.Runs)
	}
}

func TestTheOnlyUnfinishedSetIsKeptWithItsReason(t *testing.T) {
	_, verdict := judgeRun(t, process.Result{Ending: process.Hung, Message: "no progress", Report: reportOf(100, map[string]int{"a": 100, "b": 100})})
	assert.Equal(t, &bundle.Failure{Set: 2, Error: "no progress"}, verdict.Alone)
}

func TestACutReportIsTriedOnceWithoutDetails(t *testing.T) {
	in, err := input.Read(strings.NewReader("report_details=1\nrime=Hero\niterations=100\n"), input.Policy{})
	require.NoError(t, err)
	_, cut := report.Parse(reportOf(100, nil)[:60])
	run, chunk := process.Result{Ending: process.Finished}, input.Chunk{Baseline: true}

	outcome, _ := judge(schedule.Order{}, in, chunk, run, parsedReport{err: cut})
	assert.Equal(t, schedule.Outcome{Ending: schedule.Interrupted, TryBrief: true}, outcome)

	chunk.Brief = true
	assert.Regexp(t, `(?s)report_details=1\n.*report_details=0\n`, string(in.Render(chunk)))
	outcome, _ = judge(schedule.Order{}, in, chunk, run, parsedReport{err: cut})
	assert.Equal(t, schedule.Crashed, outcome.Ending)
}
