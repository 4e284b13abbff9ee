package strategy

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

const threeActors = "single_actor_batch=1\nrime=Weak\ncopy=Steady\ncopy=Wild\n"

func TestOnlyIndependentActorsAreSplit(t *testing.T) {
	assert.Equal(t, actorsName, specOf(t, threeActors, sim.Options{}).Name)
	for _, option := range []string{"single_actor_batch=0", "deterministic=1", "profileset.a=level=1", "calculate_scale_factors=1", "dps_plot_stat=haste"} {
		assert.Equal(t, plainName, specOf(t, threeActors+option, sim.Options{}).Name, option)
	}
}

// actorsPlay is a sim of threeActors whose runs are off by the given fraction, up and down in turn.
type actorsPlay struct {
	offset float64
	runs   [3]stats.Runs
}

func (p *actorsPlay) run(actor, iterations int) Run {
	means, deviations := []float64{500, 1000, 900}, []float64{20, 20, 90}
	mean := means[actor] * (1 + p.offset)
	if p.runs[actor].Mean > means[actor] {
		mean = means[actor] * (1 - p.offset)
	}
	sample := stats.FromStdDev(iterations-1, mean, deviations[actor])
	p.runs[actor] = p.runs[actor].Add(stats.RunOn(1, sample))
	return Run{Set: actor, Iterations: iterations, Sample: sample}
}

// play runs the sim to its end, in chunks as large as the scheduler allows, and returns its last plan.
func (p *actorsPlay) play(t *testing.T, spec Spec) *Plan {
	t.Helper()
	s := For(spec)
	start := s.Start()
	round, plan := start.Round, &Plan{}
	for round.Pieces() > 0 {
		var results Results
		sizer := sizing.Sizer{Round: round, Rules: sim.CutRules{PiecesPerChunk: 100, OnePrecision: start.OnePrecision}}
		for record := (sim.Record{Todo: []sim.Work{{Span: sim.Span{Hi: round.Pieces()}}}}); len(record.Todo) > 0; {
			work, rest := sizer.Cut(record.Todo[0], 1)
			record.Todo = record.Todo[1:]
			record.Requeue(rest...)
			var planned []Piece
			for position := range work.Span.All() {
				if round.Plan != "" {
					planned = append(planned, Piece{Set: plan.Sets[position], Iterations: plan.Iterations[position]})
				}
			}
			chunk := s.Chunk(round, planned, work)
			require.Zero(t, chunk.Precision.TargetError, "a sleeping actor would never reach it")
			for _, piece := range planned {
				require.InDelta(t, float64(piece.Iterations)*work.Share(), chunk.Precision.Iterations, 1)
			}
			for _, actor := range chunk.Actors {
				results.Runs = append(results.Runs, p.run(actor, chunk.Precision.Iterations))
			}
		}
		if round.Last {
			break
		}
		step, err := s.Next(round, plan, func(visit func(Results)) error { visit(results); return nil })
		require.NoError(t, err)
		round, plan = step.Round, step.Plan
		round.Plan = "stored"
	}
	return plan
}

func runActors(t *testing.T, spec Spec) *Plan { return new(actorsPlay).play(t, spec) }

func percentError(s stats.Sample) float64 { return 100 * s.Error() / s.Mean }

func TestEachActorGetsTheIterationsThatItsTargetErrorTakes(t *testing.T) {
	tallies := runActors(t, specOf(t, threeActors+"target_error=0.1", sim.Options{})).Tallies
	for actor, tally := range tallies {
		assert.InDelta(t, 0.085, percentError(tally.Sample), 0.015, actor)
	}
	capped := runActors(t, specOf(t, threeActors+"target_error=0.1\niterations=3000", sim.Options{})).Tallies
	assert.InDelta(t, 3000, capped[2].Iterations, 5, "equal parts are rounded up")
}

func TestARaceOfActorsTakesTheWinnerAndTheReferenceToTheFinalError(t *testing.T) {
	spec := specOf(t, threeActors, sim.Options{Smart: true, TargetError: 0.1})
	plan := runActors(t, spec)
	assert.LessOrEqual(t, percentError(plan.Tallies[0].Sample), 0.1)
	assert.LessOrEqual(t, percentError(plan.Tallies[1].Sample), 0.1)
	assert.Greater(t, percentError(plan.Tallies[2].Sample), 0.5)
	assert.Equal(t, []int{1, 0, 1}, For(spec).Report(plan).Race.Eliminated)
}

func TestActorsReachTheirErrorWithTheOffsetIncluded(t *testing.T) {
	const offset = 0.005
	for name, options := range map[string]sim.Options{"plain": {TargetError: 0.2}, "smart": {Smart: true, TargetError: 0.2}} {
		p := actorsPlay{offset: offset}
		plan := p.play(t, specOf(t, threeActors, options))
		assert.InEpsilon(t, offset, plan.Measured.Scatter.Offset(), 0.5, name)
		for _, runs := range p.runs[:2] { // the reference and the winner
			assert.InDelta(t, 0.16, 100*runs.ErrorWith(offset)/runs.Mean, 0.05, name)
		}
	}
}

func TestFixedIterationsOfActorsAreDividedIntoRunsThatAreWorthAChunk(t *testing.T) {
	for iterations, runs := range map[int]float64{900: 1, 2000: 4, 120_000: 12} {
		var p actorsPlay
		p.play(t, specOf(t, threeActors, sim.Options{Iterations: iterations}))
		for _, got := range p.runs {
			assert.InDelta(t, runs, got.Effective, 0.01)
			assert.Equal(t, iterations, got.N+int(runs))
		}
	}
}
