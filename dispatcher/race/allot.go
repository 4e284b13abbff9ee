package race

import (
	"math"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// allot gives each leader and rival its iterations for the next round.
func (f *field) allot(finished int) Round {
	// A race that drags on takes ever larger steps, so that it ends by itself.
	haste := math.Pow(2, float64(max(finished-hasteAfter, 0)))
	var next Round
	deepest := 0.0
	for _, e := range f.rivals {
		samples := f.rivalSamples(e, haste)
		deepest = max(deepest, samples)
		piece := f.piece(e, samples, haste)
		next.Pieces = append(next.Pieces, piece)
		// Rivals thin out about as fast as their runs grow.
		next.Beyond += float64(piece.Iterations + sim.StartCost)
	}
	for _, e := range f.leaders {
		t := f.tallies[e.set]
		if f.done(t) {
			continue
		}
		piece := f.piece(e, f.leaderSamples(e, deepest, haste), haste)
		next.Pieces = append(next.Pieces, piece)
		final := min(f.finalSamples(e.score, e.deviation), float64(f.MaxIterations))
		next.Beyond += max(final-float64(t.Sample.N+piece.Iterations), 0)
	}
	return next
}

// rivalSamples is how many samples a rival should have after the round: enough
// to drop it if its gap stays as it is. A gap from few samples is too vague to
// stake much on, so growth is bounded.
func (f *field) rivalSamples(e estimate, haste float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	most := max(n*mostGrowth, n+firstStep) * haste
	least := max(n*leastGrowth, n+sim.StartCost) * haste
	if f.Deterministic {
		least, most = 2*least, 2*most // every run starts from nothing
	}
	gap := f.bar - e.score
	if gap <= 0 {
		return most
	}
	return min(max(aim*square(confidence*e.deviation/gap), least), most)
}

// leaderSamples keeps a leader ahead of its deepest rival: a sharper bar drops
// rivals sooner, and a winner needs those samples anyway. A leader that no
// rival can reach goes straight to the final error.
func (f *field) leaderSamples(e estimate, deepest, haste float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	if len(f.rivals) == 0 {
		return max(n*sprint, fewestFinal) * haste
	}
	return max(lead*deepest, n*leaderGrowth*haste)
}

// piece is the run that brings a set to that many samples, or to the final
// error if that comes first.
func (f *field) piece(e estimate, samples, haste float64) Piece {
	t := f.tallies[e.set]
	ask := leaderGrowth * float64(t.Iterations) // until a run is long enough to show a deviation
	if e.known {
		ask = min(samples, f.approach(e, haste)) + float64(max(t.Iterations-t.Sample.N, 1))
		if !f.Deterministic {
			ask -= float64(t.Sample.N)
		}
	}
	if t.Sample.N > 1 && t.Sample.M2 == 0 {
		ask = max(ask, constantAfter)
	}
	return Piece{Set: e.set, Iterations: int(min(math.Ceil(ask), float64(f.allowance(t))))}
}

// approach is the most samples that a set should have after its next run. How
// many reach the final error depends on a deviation that is still being
// measured. While that doubt is large the run stops short, and once it is small
// the run goes past, so that neither many iterations nor many rounds are lost.
func (f *field) approach(e estimate, haste float64) float64 {
	n := float64(f.tallies[e.set].Sample.N)
	final := max(f.finalSamples(e.score, e.deviation), n+1)
	missing := final - n
	doubt := 2 * math.Sqrt(2*missing*(1+missing/n))
	if f.Deterministic || doubt <= max(overshoot*final, fewestFinal)*haste {
		return final + doubt*haste
	}
	return n + max(missing-doubt, missing/2)
}

// allowance is the most iterations that a set's next run may have.
func (r Rules) allowance(t Tally) int {
	if r.Deterministic {
		return r.MaxIterations
	}
	return r.MaxIterations - t.Iterations
}
