package strategy

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// A top-up is a round that runs only more of the baseline, until its error in the
// sim's metric, offset included, is the target error.
const (
	// maxBaselineTopUps bounds those rounds.
	maxBaselineTopUps = 4
	// Each run of the baseline takes a dispatch, which costs about as much as dispatchIterations.
	dispatchIterations = 500
	// A baseline has at least minBaselineRuns, if it is long enough, so that an offset
	// is averaged out and can show. One top-up has at most maxTopUpRuns.
	minBaselineRuns, maxTopUpRuns = 8, 256
	// minBaselineRun is the fewest iterations that are worth a run of their own.
	minBaselineRun = 200
)

// topsUp reports whether the baseline can be taken to the target error in further
// rounds. Stat weights and plots cannot, since their precision is not the baseline's error.
func (s Spec) topsUp() bool {
	return s.canRepeat() && s.Precision().TargetError > 0 && !s.Input.ExtraBaselines()
}

// baselinePilot is a race's first run of the baseline. It is short, because all
// samples of one run share its offset, and nothing is known of that yet.
func (s Spec) baselinePilot() *sim.Baseline {
	return s.baselineInRuns(min(max(s.expectedIterations()/4, minPlainRun), pilotIterations, s.Precision().Iterations), 1)
}

// baselineInRuns is so many iterations of the baseline, in at least that many processes.
func (s Spec) baselineInRuns(iterations, runs int) *sim.Baseline {
	slicesPerRun := max(iterations/runs/sliceIterations, 1)
	units := float64(iterations + runs*sim.StartCost)
	if s.Input.RunsBaselineAsSet() {
		units *= 2
	}
	return &sim.Baseline{
		Units: units, Iterations: iterations,
		Slices: sim.Slices{To: runs * slicesPerRun, Of: runs * slicesPerRun, MaxPerChunk: slicesPerRun},
	}
}

// topUpBaseline follows a round that had no pieces. read must give all runs of the baseline so far.
func (s Spec) topUpBaseline(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	var all stats.Runs
	iterations, threads := 0, 1
	compared := stats.Comparer{Scatter: plan.Measured.Scatter.Clone()}
	err := read(func(chunk Results) {
		for _, run := range chunk.Baselines {
			one := stats.RunOn(run.Threads, run.Sample)
			compared.Add(stats.BaselineGroup, one)
			all, iterations, threads = all.Add(one), iterations+run.Iterations, max(threads, run.Threads)
		}
	})
	if err != nil {
		return Step{}, err
	}
	precision, offset := s.Precision(), compared.Scatter.Offset()
	target := math.Abs(all.Mean) * precision.TargetError / 100
	allowed := precision.Iterations - iterations
	if target == 0 || all.ErrorWith(offset) <= target || allowed < sliceIterations || round.Number-plan.Rounds > maxBaselineTopUps {
		return finish(round, plan), nil
	}
	more, runs := sizeTopUp(all, target, offset, threads)
	more = min(more, allowed)
	runs = max(min(runs, more/minBaselineRun), 1)
	return Step{Round: sim.Round{Number: round.Number + 1}, Plan: plan, Baseline: s.baselineInRuns(more, runs)}, nil
}

// sizeTopUp returns the iterations that should bring a baseline's error down to target, and in how many runs.
func sizeTopUp(all stats.Runs, target, offset float64, threads int) (iterations, runs int) {
	missing := func(runLength float64) float64 {
		// One standard error of the variance, and a little for the offset's, usually saves a further round.
		margin := 1.02 + math.Sqrt(2/float64(all.N))
		needed := margin * all.SamplesFor(target, all.StdDev(), offset, runLength/float64(threads))
		return min(max(needed-float64(all.N), sliceIterations), maxIterations)
	}
	// A run on several threads has as many offsets, so it may be longer.
	cheapest := stats.CheapestRunLength(all.Sample, offset, float64(dispatchIterations*threads))
	runLength := max(min(cheapest, missing(0)/minBaselineRuns), minBaselineRun)
	more := missing(runLength)
	runs = min(int(math.Ceil(more/runLength)), maxTopUpRuns)
	return int(more) + runs*threads, runs
}
