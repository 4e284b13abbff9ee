package race

import (
	"cmp"
	"math"
	"slices"
)

// field is all the sets in the race, as they stand at the end of a round.
type field struct {
	Rules
	tallies []Tally
	prior   prior
	// frontRunners are the Top sets with the highest scores.
	frontRunners []estimate
	// rivals are the other sets that may yet beat a front-runner, and can still run.
	rivals []estimate
	// bar is the score that a rival must be able to reach: the lowest front-runner's
	// score plus the final error, within which sets count as tied.
	bar float64
	// runLength is that of the next round.
	runLength int
}

// estimate is what is believed about one set. Higher scores are better.
type estimate struct {
	set int
	// known is false while the set has no usable deviation. Such a set cannot be dropped.
	known            bool
	score, deviation float64
	// upperBound is the highest true score that is still plausible.
	upperBound float64
}

// maxCopiedFrontRunners is the largest Top for which picking the best is worth a copy of them. Beyond it, sorting
// all sets in place saves the memory.
const maxCopiedFrontRunners = 10_000

// assess estimates every set that has not failed, and picks the front-runners and their rivals.
func (r Rules) assess(tallies []Tally) *field {
	f := &field{Rules: r, tallies: tallies, prior: fitPrior(tallies), bar: math.Inf(-1)}
	all := make([]estimate, 0, len(tallies))
	for set, t := range tallies {
		if !t.Failed {
			all = append(all, f.estimate(set))
		}
	}
	if r.Top <= maxCopiedFrontRunners {
		f.frontRunners = best(all, r.Top)
	} else {
		slices.SortFunc(all, byScore)
		top := min(r.Top, len(all))
		f.frontRunners, all = all[:top], all[top:]
	}
	if len(f.frontRunners) == 0 {
		return f
	}
	f.runLength = f.chooseRunLength()
	last := f.frontRunners[len(f.frontRunners)-1]
	f.bar = last.score + r.finalError(last.score)
	f.rivals = slices.DeleteFunc(all, func(e estimate) bool {
		return e.upperBound <= f.bar || byScore(e, last) <= 0 || r.done(tallies[e.set])
	})
	return f
}

func (f *field) estimate(set int) estimate {
	s := f.tallies[set].Sample
	e := estimate{set: set, score: s.Mean, upperBound: math.Inf(1)}
	if f.LowerIsBetter {
		e.score = -s.Mean
	}
	var freedom float64
	if e.deviation, freedom, e.known = f.prior.deviation(s); !e.known {
		return e
	}
	root := math.Sqrt(float64(s.N))
	e.upperBound = e.score + (studentQuantile(confidence, freedom)+skewAllowance/root)*f.spread(e)/root
	return e
}

// byScore is a total order, best first.
func byScore(a, b estimate) int {
	return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.set, b.set))
}

// best returns the first n estimates in the order of byScore, without sorting them all.
func best(all []estimate, n int) []estimate {
	var kept []estimate
	trimmed := false
	trim := func() {
		slices.SortFunc(kept, byScore)
		kept, trimmed = kept[:min(n, len(kept))], true
	}
	for _, e := range all {
		if trimmed && byScore(e, kept[n-1]) > 0 {
			continue
		}
		if kept = append(kept, e); len(kept)/2 >= n {
			trim()
		}
	}
	trim()
	return kept
}

// finalists are the sets that ran to the end. The front-runners are among them even
// if the race was cut short.
func (f *field) finalists() []int {
	var sets []int
	for set, t := range f.tallies {
		if !t.Failed && f.done(t) {
			sets = append(sets, set)
		}
	}
	if len(sets) < f.Top {
		for _, e := range f.frontRunners {
			sets = append(sets, e.set)
		}
	}
	slices.Sort(sets)
	return slices.Compact(sets)
}
