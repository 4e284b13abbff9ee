package race

import (
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// chooseRunLength returns the iterations of the short runs in which the next
// round's pieces are to run, or 0 if each is one run.
//
// While no offset is known, the runs are long enough to cost little, and yet many
// enough to show one. Once one is known, they are as short as pays.
func (f *field) chooseRunLength() int {
	if !f.ShortRuns {
		return 0
	}
	best := f.frontRunners[0]
	length := f.finalSamples(best.score, best.deviation) * float64(len(f.frontRunners)) / winnersRuns
	length = min(length, stats.CheapestRunLength(f.tallies[best.set].Sample, f.Offset, sim.StartCost+1), maxRunLength)
	shortest := max(minRunLength, f.MinRunLength, minThreadIterations*f.Threads)
	if slices.ContainsFunc(f.tallies, func(t Tally) bool { return !t.Failed && t.Sample.M2 == 0 }) {
		shortest = max(shortest, minConstantRun) // or Record would never believe that a metric is constant
	}
	return max(int(length), shortest)
}

// RunLength is the Round.RunLength that a race among those sets would choose.
func (r Rules) RunLength(tallies []Tally) int { return r.assess(tallies).runLength }

// samplesForFinalError is how many samples in all take a set to the final error.
func (f *field) samplesForFinalError(e estimate) float64 {
	if f.Offset == 0 || f.runLength == 0 || e.score == 0 {
		return f.finalSamples(e.score, e.deviation)
	}
	perThread := float64(f.runLength) / float64(max(f.Threads, 1))
	samples := f.tallies[e.set].runs().SamplesFor(f.finalError(e.score), e.deviation, f.Offset, perThread)
	return min(max(samples, minFinalSamples), math.MaxInt32)
}

// spread is the deviation of one sample that, without an offset, would make a set's mean as uncertain as it is.
func (f *field) spread(e estimate) float64 {
	t := f.tallies[e.set]
	return math.Hypot(e.deviation, t.runs().OffsetStdDev(f.Offset)*math.Sqrt(float64(t.Sample.N)))
}

// discardedByShortRuns is the iterations that a piece loses because each of its further runs discards one on each thread.
func (f *field) discardedByShortRuns(iterations float64) float64 {
	if f.runLength == 0 {
		return 0
	}
	return max(math.Floor(iterations/float64(f.runLength))-1, 0) * float64(max(f.Threads, 1))
}

// offsetCheck returns a piece of the best set that would show an offset, if the race
// is about to end without having compared enough runs. A loose final error does that.
func (f *field) offsetCheck() []Piece {
	if f.runLength == 0 || f.Comparisons >= minComparisons {
		return nil
	}
	best, iterations := f.frontRunners[0].set, (minComparisons-f.Comparisons+1)*f.runLength
	// A set that has run this long without giving the comparisons will not give them now.
	futile := 2 * minComparisons * f.runLength
	if t := f.tallies[best]; t.Sample.M2 == 0 || t.Iterations >= futile || f.iterationsLeft(t) < iterations {
		return nil
	}
	return []Piece{{Set: best, Iterations: iterations}}
}

// Missing returns the iterations that a set lacks for the final error, offset included, if they come
// in runs of that length. It is 0 for a set that has reached the error or the cap, or has failed.
func (r Rules) Missing(t Tally, runLength int) int {
	if t.Failed || r.done(t) {
		return 0
	}
	needed, threads := float64(minFinalSamples), float64(max(r.Threads, 1))
	if s := t.Sample; s.Mean != 0 && s.N > 0 {
		perThread := float64(runLength) / threads
		// One standard error of the variance, and a little for the offset's, usually saves a further round.
		margin := 1.02 + math.Sqrt(2/float64(s.N))
		needed = max(needed, margin*t.runs().SamplesFor(r.finalError(s.Mean), s.StdDev(), r.Offset, perThread))
	}
	missing := max(needed-float64(t.Sample.N), minFinalSamples)
	discarded := threads * math.Ceil(missing/float64(runLength))
	return int(min(missing+discarded, float64(r.MaxIterations-t.Iterations)))
}
