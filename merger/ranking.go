package merger

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/simc/report"
)

// sidegradeWidth is how far from the winner's mean a sidegrade may be, as a multiple of the race's final
// error.
const sidegradeWidth = 2

// standing is how a set fared in a race. It is zero in a plain sim.
type standing struct {
	// Round is the last round that the set was in.
	Round      int  `json:"round,omitzero"`
	Eliminated bool `json:"eliminated,omitzero"`
	Sidegrade  bool `json:"sidegrade,omitzero"`
}

// round is the work of one round of a race.
type round struct {
	Round      int `json:"round"`
	Chunks     int `json:"chunks"`
	Sets       int `json:"sets"`
	Iterations int `json:"iterations"`
	Eliminated int `json:"eliminated"`
}

// direction is the factor that makes a better mean a larger one.
func direction(metric string) float64 {
	if report.LowerIsBetter(metric) {
		return -1
	}
	return 1
}

// rank sorts the sets best first and fills in their standing. An eliminated set has a mean of few samples, which
// may be high by luck, so it stays behind every set that ran to the end. Ties keep the order of the input.
func rank(sim Sim, sets []*rankedSet) {
	if sim.Race != nil {
		for _, s := range sets {
			dropped := sim.Race.Eliminated[s.index]
			s.standing = standing{Round: cmp.Or(dropped, sim.Race.Rounds), Eliminated: dropped > 0}
		}
	}
	sign := direction(sim.Metric)
	slices.SortFunc(sets, func(a, b *rankedSet) int {
		switch {
		case a.Eliminated == b.Eliminated:
			return cmp.Or(cmp.Compare(sign*b.set.Sample.Mean, sign*a.set.Sample.Mean), cmp.Compare(a.index, b.index))
		case a.Eliminated:
			return 1
		default:
			return -1
		}
	})
	if sim.Race != nil && len(sets) > 0 {
		markSidegrades(sets, sim.TargetError)
	}
}

// markSidegrades marks the sets whose means are so close to the winner's that they count as equally good. A
// set whose own error is wider than that band may be close by chance, and is not marked.
func markSidegrades(ranked []*rankedSet, targetError float64) {
	best := ranked[0].set.Sample
	finalError := cmp.Or(math.Abs(best.Mean)*targetError/100, best.Error())
	band := sidegradeWidth * finalError
	for _, s := range ranked[1:] {
		sample := s.set.Sample
		s.Sidegrade = math.Abs(sample.Mean-best.Mean) <= band && sample.N > 1 && sample.Error() <= band
	}
}

// rounds sums up the work of each round of a race, including that on sets which later failed. It returns nil
// for a sim that is not a race.
func (m *Merger) rounds() []round {
	if m.sim.Race == nil {
		return nil
	}
	rounds := make([]round, m.sim.Race.Rounds)
	for i := range rounds {
		rounds[i].Round = i + 1
	}
	roundNumbered := func(n int) *round {
		if n < 1 || n > len(rounds) {
			return &round{} // Work outside the race, such as a baseline on its own.
		}
		return &rounds[n-1]
	}
	for id := range m.chunks {
		roundNumbered(id.round).Chunks++
	}
	for index, pieces := range m.pieces {
		roundNumbered(m.sim.Race.Eliminated[index]).Eliminated++
		var seen []int
		for _, p := range pieces {
			n := p.at.chunk.id.round
			roundNumbered(n).Iterations += p.set.Iterations
			if !slices.Contains(seen, n) {
				seen = append(seen, n)
				roundNumbered(n).Sets++
			}
		}
	}
	return rounds
}
