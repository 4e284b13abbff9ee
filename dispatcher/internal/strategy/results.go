package strategy

import (
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// ReadResults gives visit the results of each chunk of a round, in the order of the
// chunks' numbers, because a sum of floats depends on its order. After an error some are missing.
type ReadResults func(visit func(Results)) error

// Results are what one chunk has measured.
type Results struct {
	Runs []Run
	// Failed are the sets that SimC could not simulate.
	Failed []int
	// Baselines are the full runs of the baseline that have the sim's metric. Outside a
	// deterministic sim, DPS stands in for a metric that the baseline's report lacks.
	// With scenarios, they are the runs of input.Unchanged instead.
	Baselines []BaselineRun
}

// Run is the result of a piece, or of one part of a piece that was divided.
type Run struct {
	Set, Iterations int
	Sample          stats.Sample
	// Scenario is 0 in a sim without any.
	Scenario int
}

// BaselineRun is the result of one run of the baseline.
type BaselineRun struct {
	Iterations, Threads int
	Sample              stats.Sample
	Scenario            int
}

// RunOf converts a set's entry in a report. If SimC has computed no deviation, as
// in a chunk from before statistics_level was raised, half the range stands in, which no deviation can exceed.
func RunOf(set int, reported report.Set) Run {
	run := Run{Set: set, Iterations: reported.Iterations, Sample: reported.Sample}
	if f := reported.Figures; f.StdDev == 0 {
		run.Sample = stats.FromStdDev(reported.Sample.N, f.Mean, (f.Max-f.Min)/2)
	}
	return run
}
