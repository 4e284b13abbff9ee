package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

const (
	// repairTries is how many ways of making room for a swap are compared.
	repairTries = 16
	// swapsAtOnce bounds the memory for predicting them.
	swapsAtOnce = 256
	// measuredAllowance is how many times the estimate's error a measurement may have and still be preferred.
	measuredAllowance = 2.0
)

// Swap is the winner with one group changed, and with whatever must then go to keep the limits.
type Swap struct {
	// Changes starts with that group.
	Changes []Taken `json:"changes"`
	// Difference is in percent of the winner's mean, and negative for the worse. Error is the half-width of its 95% interval.
	Difference float64 `json:"difference"`
	Error      float64 `json:"error"`
	Measured   bool    `json:"measured,omitempty"`
}

// Apply returns the combination that the swap makes of the winner's.
func (s Swap) Apply(winner choice.Combination) choice.Combination {
	c := slices.Clone(winner)
	for _, t := range s.Changes {
		c[t.Group] = t.Pick
	}
	return c
}

// Swaps says for every other pick of every group what it would do in the winning trial, best first. It leaves out
// those that SimC rejects, and gives none for a base that is no combination. If the whole space has run, all are measured.
func (r Rules) Swaps(s *State, winner int, whole bool) (swaps []Swap) {
	best, points := s.Trials[winner], r.points(s)
	if best.Combination == nil || best.Runs.Mean == 0 {
		return nil
	}
	m := r.learn(s, points)
	swaps = r.listSwaps(s, m, best.Combination)
	known, deviation := s.index(), s.deviation()
	for part := range slices.Chunk(swaps, swapsAtOnce) {
		combinations := []choice.Combination{best.Combination}
		for _, swap := range part {
			combinations = append(combinations, swap.Apply(best.Combination))
		}
		predicted := m.predict(combinations)
		shared := predicted.covariances(0)
		for i := range part {
			swap, at := &part[i], i+1
			gap := predicted.means[at] - predicted.means[0]
			variance := predicted.variance[0] + predicted.variance[at] - 2*shared[at] + 2*m.unexplained
			ratio := math.Exp(r.direction() * gap)
			if trial, tried := known[combinations[at].Key()]; tried && s.Trials[trial].Runs.N > 0 {
				runs := s.Trials[trial].Runs
				if own := r.noise(runs, deviation) + r.noise(best.Runs, deviation); whole || own <= measuredAllowance*measuredAllowance*variance {
					ratio, variance, swap.Measured = runs.Mean/best.Runs.Mean, own, true
				}
			}
			swap.Difference, swap.Error = 100*r.direction()*(ratio-1), 100*stats.Z95*ratio*math.Sqrt(max(variance, 0))
		}
	}
	slices.SortStableFunc(swaps, func(a, b Swap) int { return cmp.Compare(b.Difference, a.Difference) })
	return swaps
}

// listSwaps returns the swaps with only their Changes. Of several ways to make room, it takes the one that the model likes best.
func (r Rules) listSwaps(s *State, m *model, winner choice.Combination) (swaps []Swap) {
	rejected, walker, known := findRejections(s.Trials), newWalker(m), s.index()
	moves := newMover(r.Space, rand.New(rand.NewPCG(r.Seed, 0)), rejected)
	walker.jump(winner)
	for group, usable := range moves.usable {
		for _, pick := range usable {
			if pick == winner[group] {
				continue
			}
			swapped := winner.With(group, pick)
			if !r.Space.Legal(swapped) {
				highest := math.Inf(-1)
				for range repairTries {
					repaired := moves.with(winner, Taken{group, pick}, false)
					if score := walker.peek(repaired); score > highest {
						swapped, highest = repaired, score
					}
				}
			}
			if trial, tried := known[swapped.Key()]; tried && s.Trials[trial].Failed || !rejected.allow(swapped) {
				continue
			}
			swap := Swap{Changes: []Taken{{group, pick}}}
			for other, now := range swapped {
				if other != group && now != winner[other] {
					swap.Changes = append(swap.Changes, Taken{other, now})
				}
			}
			swaps = append(swaps, swap)
		}
	}
	return swaps
}
