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

// runActors plays a sim of threeActors to its end, in chunks as large as the scheduler allows, and returns its last plan.
func runActors(t *testing.T, spec Spec) *Plan {
	t.Helper()
	means, deviations := []float64{500, 1000, 900}, []float64{20, 20, 90}
	s := For(spec)
	start := s.Start()
	round, plan := start.Round, &Plan{}
	for round.Pieces() > 0 {
		var results Results
		sizer := sizing.Sizer{Round: round, Rules: sim.CutRules{PiecesPerChunk: 100, OnePrecision: start.OnePrecision}}
		for todo := (sim.Work{Span: sim.Span{Hi: round.Pieces()}}); !todo.Empty(); {
			work, rest := sizer.Cut(todo, 1)
			var planned []Piece
			for position := range work.Span.All() {
				if round.Plan != "" {
					planned = append(planned, Piece{Set: plan.Sets[position], Iterations: plan.Iterations[position]})
				}
			}
			chunk := s.Chunk(round, planned, work)
			require.Zero(t, chunk.Precision.TargetError, "a sleeping actor would never reach it")
			n := chunk.Precision.Iterations
			for _, piece := range planned {
				require.Equal(t, piece.Iterations, n)
			}
			for _, actor := range chunk.Actors {
				results.Runs = append(results.Runs, Run{Set: actor, Iterations: n, Sample: stats.FromStdDev(n-1, means[actor], deviations[actor])})
			}
			todo = rest[0]
		}
		step, err := s.Next(round, plan, func(visit func(Results)) error { visit(results); return nil })
		require.NoError(t, err)
		round, plan = step.Round, step.Plan
		round.Plan = "stored"
	}
	return plan
}

func percentError(s stats.Sample) float64 { return 100 * s.Error() / s.Mean }

func TestEachActorGetsTheIterationsThatItsTargetErrorTakes(t *testing.T) {
	tallies := runActors(t, specOf(t, threeActors+"target_error=0.1", sim.Options{})).Tallies
	for actor, tally := range tallies {
		assert.InDelta(t, 0.085, percentError(tally.Sample), 0.015, actor)
	}
	capped := runActors(t, specOf(t, threeActors+"target_error=0.1\niterations=3000", sim.Options{})).Tallies
	assert.Equal(t, 3000, capped[2].Iterations)
}

func TestARaceOfActorsTakesTheWinnerAndTheReferenceToTheFinalError(t *testing.T) {
	spec := specOf(t, threeActors, sim.Options{Smart: true, TargetError: 0.1})
	plan := runActors(t, spec)
	assert.LessOrEqual(t, percentError(plan.Tallies[0].Sample), 0.1)
	assert.LessOrEqual(t, percentError(plan.Tallies[1].Sample), 0.1)
	assert.Greater(t, percentError(plan.Tallies[2].Sample), 0.5)
	assert.Equal(t, []int{1, 0, 1}, For(spec).Report(plan).Race.Eliminated)
}
