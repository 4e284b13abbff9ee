package race

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// allot plans the round that follows the given number of finished ones: it gives each front-runner and rival
// its iterations.
func (f *field) allot(finished int) Round {
	// A race that drags on takes ever larger steps, so that it ends by itself.
	speedUp := math.Pow(2, float64(max(finished-speedUpAfterRounds, 0)))
	next := Round{Pieces: make([]Piece, 0, len(f.rivals)+len(f.frontRunners))}
	mostRivalSamples := 0.0
	for _, e := range f.rivals {
		samples := f.rivalSamples(e, speedUp)
		mostRivalSamples = max(mostRivalSamples, samples)
		piece := f.piece(e, samples, speedUp)
		next.Pieces = append(next.Pieces, piece)
		// The number of rivals shrinks about as fast as their runs grow, so expect as much work again.
		next.Beyond += float64(piece.Iterations + sim.StartCost)
	}
	for _, e := range f.frontRunners {
		t := f.tallies[e.set]
		if f.done(t) {
			continue
		}
		piece := f.piece(e, f.frontRunnerSamples(e, mostRivalSamples, speedUp), speedUp)
		next.Pieces = append(next.Pieces, piece)
		final := min(f.samplesForFinalError(e), float64(f.MaxIterations))
		next.Beyond += max(final-float64(t.Sample.N+piece.Iterations), 0)
	}
	return next
}

// rivalSamples is how many samples a rival should have after the round: enough to drop it if its gap to the
// bar stays as it is. A gap measured from few samples is unreliable, so the growth in one round is bounded.
func (f *field) rivalSamples(e estimate, speedUp float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	most := max(n*maxRivalGrowth, n+earlyRivalStep) * speedUp
	least := max(n*minRivalGrowth, n+sim.StartCost) * speedUp
	if f.Deterministic {
		least, most = 2*least, 2*most // each run repeats the earlier samples, so take fewer, larger steps
	}
	gap := f.bar - e.score
	if gap <= 0 {
		return most
	}
	return min(max(gapDiscount*square(confidence*f.spread(e)/gap), least), most)
}

// frontRunnerSamples is how many samples a front-runner should have after the round. It stays ahead of every
// rival, because a more precise bar drops rivals sooner and a winner needs those samples anyway. With no rival
// left, it heads for the final error in large steps.
func (f *field) frontRunnerSamples(e estimate, mostRivalSamples, speedUp float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	if len(f.rivals) == 0 {
		return max(n*unrivalledGrowth, minFinalSamples) * speedUp
	}
	return max(frontRunnerLead*mostRivalSamples, n*minFrontRunnerGrowth*speedUp)
}

// piece is the run that brings a set to that many samples, or to the final
// error if that comes first.
func (f *field) piece(e estimate, samples, speedUp float64) Piece {
	t := f.tallies[e.set]
	iterations := minFrontRunnerGrowth * float64(t.Iterations) // for a set whose runs were too short to give a deviation
	if e.known {
		// SimC discards one iteration on each thread, so add as many as it has discarded so far.
		iterations = min(samples, f.sampleLimit(e, speedUp)) + float64(max(t.Iterations-t.Sample.N, 1))
		if !f.Deterministic {
			iterations -= float64(t.Sample.N)
			iterations += f.discardedByShortRuns(iterations)
		}
	}
	if t.Sample.N > 1 && t.Sample.M2 == 0 {
		iterations = max(iterations, minConstantRun)
	}
	return Piece{Set: e.set, Iterations: int(min(math.Ceil(iterations), float64(f.iterationsLeft(t))))}
}

// sampleLimit is the most samples that a set should have after its next run. The number that reaches the final
// error depends on the set's deviation, which is itself an estimate. While that number is very uncertain the
// run stops short of it, to waste no iterations. Once it is nearly certain the run goes a little past it, to
// save a round.
func (f *field) sampleLimit(e estimate, speedUp float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	final := max(f.samplesForFinalError(e), n+1)
	missing := final - n
	// Two standard errors of the number of missing samples.
	uncertainty := 2 * math.Sqrt(2*missing*(1+missing/n))
	if f.Deterministic || uncertainty <= max(maxOvershoot*final, minFinalSamples)*speedUp {
		return final + uncertainty*speedUp
	}
	return n + max(missing-uncertainty, missing/2)
}

// iterationsLeft is the most iterations that a set's next run may have.
func (r Rules) iterationsLeft(t Tally) int {
	if r.Deterministic {
		return r.MaxIterations
	}
	return r.MaxIterations - t.Iterations
}
