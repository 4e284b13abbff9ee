package search

import (
	"cmp"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// candidates are combinations without repeats.
type candidates struct {
	list []choice.Combination
	seen map[string]bool
}

func (c *candidates) add(combination choice.Combination) bool {
	key := combination.Key()
	if c.seen[key] {
		return false
	}
	if c.seen == nil {
		c.seen = map[string]bool{}
	}
	c.seen[key], c.list = true, append(c.list, combination)
	return true
}

// bestPoints returns the indexes of the model's points, the highest prediction first.
func (m *model) bestPoints() []int {
	order := make([]int, len(m.points))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(m.fitted(b), m.fitted(a)) })
	return order
}

// explorer looks for promising combinations on a model.
type explorer struct {
	*mover
	walker   *walker
	rejected rejections
	// boldness falls from 1 in the first round to 0 in the last.
	boldness float64
	// kept is a pick that all candidates must have, or nil.
	kept *Taken
}

// propose returns a round's combinations, each of which is to be measured with that noise. Some are for the rivals.
func (e *explorer) propose(count int, noise float64) (batch []choice.Combination) {
	m, optimism := e.walker.model, minOptimism+(maxOptimism-minOptimism)*e.boldness
	if e.boldness > minRivalBoldness {
		each := int(rivalShare*float64(count)) / rivalsPerRound
		for _, rival := range e.rivals(rivalsPerRound) {
			if found := e.keeping(rival).candidates(max(minRivalCandidates, candidatesPerPlace*each)); len(found) > 0 {
				batch = append(batch, m.predict(found).choose(each, optimism, noise)...)
			}
		}
	}
	count -= len(batch)
	return append(batch, m.predict(e.candidates(max(minCandidates, candidatesPerPlace*count))).choose(count, optimism, noise)...)
}

// candidates returns about that many combinations among which the best are likely: the best that have been
// tried, and where climbs on the model end. Some climbs start at good combinations, and others anywhere.
func (e *explorer) candidates(count int) []choice.Combination {
	var found candidates
	best := e.walker.bestPoints()
	suitable := slices.DeleteFunc(slices.Clone(best), func(i int) bool { return !e.suits(e.walker.points[i].combination) })
	for _, i := range suitable[:min(len(suitable), count/10)] {
		found.add(e.walker.points[i].combination)
	}
	for range count / perClimb {
		start := e.anywhere()
		steps := longClimb * len(start)
		if e.random.Float64() > freshStarts*e.boldness {
			from := suitable
			if len(from) == 0 || e.random.IntN(2) == 0 {
				from = best
			}
			rank := math.Pow(e.random.Float64(), 2) * (1 + e.boldness) * startingShare * float64(len(from))
			start, steps = e.walker.points[from[int(rank)]].combination, shortClimb*len(start)
		}
		if !e.suits(start) {
			start = e.with(start, *e.kept, true)
		}
		visited, taken := e.climb(start, min(max(steps, minClimb), maxClimb)), 0
		for _, v := range visited {
			if found.add(v.combination) {
				if taken++; taken == perClimb {
					break
				}
			}
		}
	}
	return found.list
}

type scored struct {
	combination choice.Combination
	score       float64
}

// climb walks uphill on the model, and returns what it has seen, best first. Each climb adds random amounts
// to the picks' effects, so that climbs end in different places.
func (e *explorer) climb(start choice.Combination, steps int) (visited []scored) {
	deviation := (minJitter + maxJitter*e.boldness) * e.random.Float64()
	jitter := make([][]float64, len(start))
	for g := range jitter {
		for range e.space.Groups[g].Picks() {
			jitter[g] = append(jitter[g], deviation*e.random.NormFloat64())
		}
	}
	luck := func(c choice.Combination) (sum float64) {
		for g, pick := range c {
			sum += jitter[g][pick]
		}
		return sum
	}
	here := e.walker.jump(start) + luck(start)
	for range steps {
		next := e.near(e.walker.at)
		if slices.Equal(next, e.walker.at) || !e.suits(next) || !e.rejected.allow(next) {
			continue
		}
		score := e.walker.peek(next) + luck(next)
		visited = append(visited, scored{next, score})
		if score > here {
			here = score
			e.walker.step(next)
		}
	}
	slices.SortStableFunc(visited, func(a, b scored) int { return cmp.Compare(b.score, a.score) })
	return visited
}

// choose picks a batch from the predicted combinations, each time the one whose score could be highest: its
// mean plus optimism times its deviation. A chosen one counts as measured with that noise, which makes those
// like it less uncertain, and so spreads the batch (GP-BUCB, Desautels, Krause and Burdick 2014).
// Those of which one more run would teach little come last.
func (p *prediction) choose(count int, optimism, noise float64) (batch []choice.Combination) {
	variance, chosen := slices.Clone(p.variance), make([]bool, len(p.means))
	// gains has, for each chosen one, what measuring it tells of every combination.
	var gains [][]float64
	for range min(count, len(chosen)) {
		best, highest := -1, math.Inf(-1)
		for i, mean := range p.means {
			bound := mean + optimism*math.Sqrt(max(variance[i], 0))
			if variance[i] < settledVariance*noise {
				bound -= settledPenalty
			}
			if !chosen[i] && (best < 0 || bound > highest) {
				best, highest = i, bound
			}
		}
		chosen[best], batch = true, append(batch, p.combinations[best])
		gain := p.covariances(best)
		for _, earlier := range gains {
			for i := range gain {
				gain[i] -= earlier[i] * earlier[best]
			}
		}
		deviation := math.Sqrt(max(gain[best], 0) + noise)
		for i := range gain {
			gain[i] /= deviation
			variance[i] -= gain[i] * gain[i]
		}
		gains = append(gains, gain)
	}
	return batch
}
