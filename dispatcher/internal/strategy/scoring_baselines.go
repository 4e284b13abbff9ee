package strategy

import (
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// A scenario's baseline runs as a set that has only the scenario's options. So it
// is measured exactly as the sets are, and one process can do many short runs of it.
const (
	// pilotRuns of scenarioRunLength give each scenario's deviation to about 5%.
	pilotRuns = 4
	// maxBaselineRunLength keeps the runs many enough to average out an offset that is too small to show.
	maxBaselineRunLength = 400
	// threadIterations keeps the iterations that a run's threads discard at 3%.
	threadIterations = 32
)

func (s scoring) reference() int { return s.Input.ReferenceAmong(s.Input.ActorNames()) }

// pilot returns round 0 and its work.
func (s scoring) pilot() (sim.Round, []sim.Work) {
	n := len(s.weights)
	each := min(max(s.Precision().Iterations/n, minScenarioRun), pilotRuns*scenarioRunLength)
	if s.ofActors() {
		return sim.Round{Groups: slices.Repeat([]sim.Group{{Pieces: 1, Iterations: each}}, n)}, []sim.Work{{Span: sim.Span{Hi: n}}}
	}
	units := s.reportIterations() + n*(each+pilotRuns*sim.StartCost)
	return sim.Round{RunLength: scenarioRunLength, Shares: stats.Shares(make([]float64, n))},
		[]sim.Work{{Baseline: &sim.Baseline{Units: float64(units), Iterations: n * each}}}
}

// reportIterations are those of the base without any scenario. It is there for SimC's full report, and is in no score.
func (s scoring) reportIterations() int {
	return min(s.Precision().Iterations, pilotRuns*scenarioRunLength)
}

// baselineChunk divides a part of the baseline's iterations among the scenarios, in short runs.
func (s scoring) baselineChunk(round sim.Round, baseline *sim.Baseline) input.Chunk {
	c := input.Chunk{Baseline: round.Number == 0, Precision: input.Precision{Iterations: s.reportIterations()}}
	for scenario, share := range round.Shares {
		if share == 0 {
			continue
		}
		iterations := shareOf(baseline.Slices.ShareOf(baseline.Iterations), share)
		runs := round.Runs(iterations)
		run := input.Piece{Set: input.Unchanged, Scenario: scenario, Precision: input.Precision{Iterations: (iterations + runs - 1) / runs}}
		c.Pieces = append(c.Pieces, slices.Repeat([]input.Piece{run}, runs)...)
	}
	return c
}

// afterPilot shares the iterations in proportion to weight × deviation ÷ mean, which
// gives the score the smallest error that they can (Neyman allocation).
func (s scoring) afterPilot(round sim.Round, read ReadResults) (Step, error) {
	samples := make([]stats.Sample, len(s.weights))
	err := read(func(chunk Results) {
		for _, run := range chunk.Baselines {
			samples[run.Scenario] = samples[run.Scenario].Add(run.Sample)
		}
		for _, run := range chunk.Runs { // of the reference actor
			samples[run.Scenario] = samples[run.Scenario].Add(run.Sample)
		}
	})
	if err != nil {
		return Step{}, err
	}
	means, spreads := make([]float64, len(samples)), make([]float64, len(samples))
	for scenario, sample := range samples {
		if sample.Mean == 0 {
			return finish(round, &Plan{}), nil // There can be no gains, and the merger says why.
		}
		means[scenario], spreads[scenario] = sample.Mean, s.weights[scenario]*sample.StdDev()/math.Abs(sample.Mean)
	}
	shares := stats.Shares(spreads)
	for scenario := range shares {
		shares[scenario] = max(shares[scenario], minShare)
	}
	return s.firstStep(&Scoring{
		Blend: stats.NewBlend(s.weights, means, means[0]), Shares: stats.Shares(shares), Scatters: make([]stats.Scatter, len(means)),
	}), nil
}

// scenarioBaseline is all runs of the baseline in one scenario.
type scenarioBaseline struct {
	stats.Runs
	iterations int
	offset     float64
}

// topUpBaselines follows a round that had no pieces. read must give all runs of the baselines so far.
func (s scoring) topUpBaselines(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	state, threads := plan.Scoring, 1
	baselines, compared := make([]scenarioBaseline, len(s.weights)), state.comparers()
	err := read(func(chunk Results) {
		for _, run := range chunk.Baselines {
			b, one := &baselines[run.Scenario], stats.RunOn(run.Threads, run.Sample)
			compared[run.Scenario].Add(stats.BaselineGroup, one)
			b.Runs, b.iterations, threads = b.Add(one), b.iterations+run.Iterations, max(threads, run.Threads)
		}
	})
	if err != nil {
		return Step{}, err
	}
	cheapest := float64(maxBaselineRunLength)
	for scenario := range baselines {
		b := &baselines[scenario]
		b.offset = compared[scenario].Scatter.Offset()
		cheapest = min(cheapest, stats.CheapestRunLength(b.Sample, b.offset, sim.StartCost+1))
	}
	percent := stats.Blend(s.weights).Error(func(scenario int) float64 {
		b := baselines[scenario]
		return 100 * b.ErrorWith(b.offset) / b.Mean
	})
	next := sim.Round{Number: round.Number + 1, RunLength: max(int(cheapest), scenarioRunLength, threadIterations*threads)}
	missing, total := make([]float64, len(baselines)), 0
	for scenario, b := range baselines {
		n := s.missingIn(scenario, state.Shares[scenario], b, next.RunLength, threads)
		missing[scenario], total = float64(n), total+n
	}
	if target := s.Precision().TargetError; total == 0 || target > 0 && percent <= target || state.TopUps == maxBaselineTopUps {
		return finish(round, plan), nil
	}
	state.TopUps, next.Shares = state.TopUps+1, stats.Shares(missing)
	n := max(total/(next.RunLength*len(baselines)), 1)
	return Step{Round: next, Plan: plan, Baseline: &sim.Baseline{
		Units: float64(total + n*len(baselines)*sim.StartCost), Iterations: total,
		Slices: sim.Slices{To: n, Of: n, MaxPerChunk: maxRunsPerChunk / len(baselines) / 2},
	}}, nil
}

// missingIn returns the iterations that a scenario's baseline lacks for its part of the sim's precision, if they come in runs of that length.
func (s scoring) missingIn(scenario int, share float64, b scenarioBaseline, runLength, threads int) int {
	precision := s.Precision()
	allowed := shareOf(precision.Iterations, share) - b.iterations
	target := math.Abs(b.Mean) * s.errorIn(scenario, share, precision.TargetError) / 100
	switch {
	case allowed < minScenarioRun:
		return 0
	case target == 0:
		return allowed
	case b.ErrorWith(b.offset) <= target:
		return 0
	}
	// One standard error of the variance, and a little for the offset's, usually saves a further round.
	margin := 1.02 + math.Sqrt(2/float64(b.N))
	samples := margin*b.SamplesFor(target, b.StdDev(), b.offset, float64(runLength)/float64(threads)) - float64(b.N)
	withDiscarded := samples * (1 + float64(threads)/float64(runLength))
	return int(min(max(withDiscarded, scenarioRunLength), float64(allowed)))
}
