package task

import (
	"slices"

	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// countedIterations sums up the iterations of the results in a report that a verdict accepts. rep may be nil.
func countedIterations(rep *report.Report, chunk input.Chunk, v bundle.Verdict) (iterations int64) {
	if rep == nil {
		return 0
	}
	runs := rep.Sets
	if len(chunk.Actors) > 0 {
		runs = rep.Actors("dps")
	}
	for _, run := range runs {
		if _, counts := v.Sets[run.Name]; counts || slices.Contains(v.Unchanged, run.Name) {
			iterations += int64(run.Iterations)
		}
	}
	if v.Baseline {
		iterations += int64(rep.Iterations)
		if rep.Unchanged != nil {
			iterations += int64(rep.Unchanged.Iterations)
		}
	}
	return iterations
}
