// Package search finds the best combinations of a space that is too large to list. It is pure: the same state
// gives the same next round.
//
// The opening tries each choice alone. Each further round fits a model to all results so far (model.go,
// prior.go), climbs on it to find candidates (walk.go, moves.go), and runs those that could be the best
// (propose.go, rivals.go). Picks that SimC rejects are found and avoided (rejected.go). The caller then races the
// contenders. docs/search.md has the measurements.
package search

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
)

// Trial is a combination that has been proposed, and all that has been measured of it.
type Trial struct {
	Combination choice.Combination `json:"picks,omitempty"`
	Runs        stats.Runs         `json:"runs,omitzero"`
	Failed      bool               `json:"failed,omitempty"`
}

// State is what a search remembers from round to round.
type State struct {
	// Trials only ever grows. The first is the base.
	Trials []Trial `json:"trials"`
	Prior  Prior   `json:"prior,omitempty"`
	// Rounds is how many come before the race. It is settled after the second.
	Rounds int `json:"rounds,omitempty"`
	// Inherited is the work that earlier searches have spent on enrolled trials, and Skipped the rounds that it replaces.
	Inherited float64 `json:"inherited,omitzero"`
	Skipped   int     `json:"skipped,omitzero"`
}

// Enrol adds trials of at most MaxEnrolled combinations, which an earlier search has tried and this one does not open with.
func (s *State) Enrol(combinations []choice.Combination) {
	for _, c := range combinations {
		s.Trials = append(s.Trials, Trial{Combination: c})
	}
}

// Rules are a search's settings, and what it has learned of its runs.
type Rules struct {
	Space *choice.Space
	// TargetError is the final error, in percent.
	TargetError   float64
	MaxIterations int
	LowerIsBetter bool
	// Offset is as in race.Rules.
	Offset float64
	Seed   uint64
}

// Batch is a round's work: that many iterations of each of the trials.
type Batch struct {
	Trials     []int
	Iterations int
	// Beyond is the work expected in the search's later rounds, in iterations.
	Beyond float64
}

// Open returns the state in which all trials are to run first. It also reports whether they are the
// whole space, which is then raced in full. Otherwise they are the base and each choice alone.
func Open(space *choice.Space) (_ *State, whole bool) {
	s := &State{}
	if space.HasStart {
		s.Trials = []Trial{{}}
	}
	base := len(s.Trials)
	for c := range space.All() {
		if s.Trials = append(s.Trials, Trial{Combination: c}); len(s.Trials)-base > MaxListed {
			break
		}
	}
	if len(s.Trials)-base <= MaxListed {
		return s, true
	}
	s.Trials = s.Trials[:base+1]
	for group, g := range space.Groups {
		for i := range g.Choices {
			s.Trials = append(s.Trials, Trial{Combination: space.Empty().With(group, choice.Pick(i+1))})
		}
	}
	return s, false
}

// Budget is the iterations that a search spends between its opening and its race, if a winner needs that many.
func Budget(space *choice.Space, winnersIterations float64) float64 {
	bits := float64(space.Count().BitLen())
	return winnersIterations * min(max(1+math.Log2(bits/unitBudgetBits), minBudget), maxBudget)
}

// Next adds to the state the trials of the round that follows that many finished ones. The batch is empty when the race is due.
func (r Rules) Next(s *State, finished int) Batch {
	// The budget follows the deviation, which is often larger in good combinations than in the opening's.
	budget := Budget(r.Space, min(math.Pow(stats.Z95*100*s.deviation()/r.TargetError, 2), float64(r.MaxIterations)))
	if finished <= 2 {
		s.Rounds = min(max(int(budget/costPerRound), minRounds), maxRounds)
	}
	if finished == 1 {
		// The earlier searches had other choices or less precision, so half of the rounds run in any case.
		s.Skipped = int(min(s.Inherited/budget, 0.5) * float64(s.Rounds-1))
	}
	if finished += s.Skipped; finished >= s.Rounds {
		return Batch{}
	}
	progress, cost := float64(finished-1)/float64(s.Rounds-2), budget/float64(s.Rounds-1)
	length := Iterations * math.Pow(lastIterations/Iterations, progress)
	count := min(max(int(cost/(length+sim.StartCost)), minBatch), maxBatch)
	batch := Batch{Iterations: min(max(int(cost)/count-sim.StartCost, Iterations), r.MaxIterations), Beyond: cost * float64(s.Rounds-finished-1)}

	rejected := findRejections(s.Trials)
	moves := newMover(r.Space, rand.New(rand.NewPCG(r.Seed, uint64(finished))), rejected)
	proposed := moves.probes(rejected)
	if points := r.points(s); finished == 1 || len(points) == 0 {
		// Single choices say little of how choices go together, so the second round is spread over the whole space.
		for range count {
			if c := moves.anywhere(); rejected.allow(c) {
				proposed = append(proposed, c)
			}
		}
	} else {
		m := r.learn(s, points)
		e := explorer{mover: moves, walker: newWalker(m), rejected: rejected, boldness: 1 - progress}
		noise := math.Pow(s.deviation(), 2)/float64(batch.Iterations) + r.Offset*r.Offset + m.unexplained
		proposed = append(proposed, e.propose(count, noise)...)
	}
	batch.Trials = s.add(proposed)
	return batch
}

// add returns the trials of the combinations, in ascending order and apart from those that have failed. It adds those that are new.
func (s *State) add(combinations []choice.Combination) (trials []int) {
	known := s.index()
	for _, c := range combinations {
		trial, found := known[c.Key()]
		if !found {
			trial, known[c.Key()] = len(s.Trials), len(s.Trials)
			s.Trials = append(s.Trials, Trial{Combination: c})
		}
		if !s.Trials[trial].Failed {
			trials = append(trials, trial)
		}
	}
	slices.Sort(trials)
	return slices.Compact(trials)
}

// index finds a trial by its combination's key.
func (s *State) index() map[string]int {
	index := make(map[string]int, len(s.Trials))
	for i, t := range s.Trials {
		index[t.Combination.Key()] = i
	}
	return index
}

// deviation is that of one sample as a share of its mean, over all trials. One trial has too few samples to tell its own.
func (s *State) deviation() float64 {
	var squares, freedom float64
	for _, t := range s.Trials {
		if t.Runs.N > 1 && t.Runs.Mean != 0 {
			squares, freedom = squares+t.Runs.M2/(t.Runs.Mean*t.Runs.Mean), freedom+float64(t.Runs.N-1)
		}
	}
	return math.Sqrt(squares / max(freedom, 1))
}

// direction is the factor that makes a better mean a larger one.
func (r Rules) direction() float64 {
	if r.LowerIsBetter {
		return -1
	}
	return 1
}

// noise is the variance of the logarithm of the runs' mean, if a sample has that relative deviation.
func (r Rules) noise(runs stats.Runs, deviation float64) float64 {
	return deviation*deviation/float64(runs.N) + r.Offset*r.Offset/max(runs.Effective, 1)
}

// points returns what the model is to see: at most maxPoints, the highest scores first.
func (r Rules) points(s *State) (points []point) {
	highest, deviation := math.SmallestNonzeroFloat32, s.deviation()
	for _, t := range s.Trials {
		highest = max(highest, t.Runs.Mean)
	}
	for i, t := range s.Trials {
		if t.Combination != nil && !t.Failed && t.Runs.N > 0 {
			score := r.direction() * math.Log(max(t.Runs.Mean, lowestShare*highest))
			points = append(points, point{trial: i, combination: t.Combination, score: score, noise: r.noise(t.Runs, deviation)})
		}
	}
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(b.score, a.score) })
	for i := range points {
		far := farNoise * (points[0].score - points[i].score)
		points[i].noise += far * far
	}
	return thinned(points, maxPoints)
}

// thinned returns at most that many points, which are sorted best first. It keeps the best, and an even sample
// of the rest, without which the model would forget what is bad.
func thinned(points []point, most int) []point {
	if len(points) <= most {
		return points
	}
	kept, rest := slices.Clone(points[:most/2]), points[most/2:]
	for i, n := 0, most-len(kept); i < n; i++ {
		kept = append(kept, rest[i*len(rest)/n])
	}
	return kept
}

// learn improves the state's prior by the points, and returns their model.
func (r Rules) learn(s *State, points []point) *model {
	groups := make([]likeness, len(r.Space.Groups))
	for i, g := range r.Space.Groups {
		groups[i] = newLikeness(g)
	}
	if s.Prior == nil {
		s.Prior = initialPrior(len(groups))
	}
	sample := thinned(points, maxLearnedPoints)
	steps := min(max(learningWork/(len(sample)*len(sample)), minLearningSteps), maxLearningSteps)
	s.Prior = s.Prior.improved(groups, sample, steps)
	return newModel(s.Prior.kernel(groups), points)
}

// Contenders returns the trials that are to race, in ascending order: the base, and up to that many with the best predictions.
func (r Rules) Contenders(s *State, count int) []int {
	trials := []int{0}
	if points := r.points(s); len(points) > 0 {
		best := r.learn(s, points).bestPoints()
		for _, i := range best[:min(count, len(best))] {
			trials = append(trials, points[i].trial)
		}
	}
	slices.Sort(trials)
	return slices.Compact(trials)
}

// MaxTrials is the most that a search of the space can have.
func MaxTrials(space *choice.Space) int {
	const baseAndEmpty = 2
	return baseAndEmpty + max(MaxListed, space.Choices()+MaxEnrolled+(maxRounds-1)*(maxBatch+maxProbes))
}

// Memory is about the most bytes that planning a round holds: the model's two matrices, and the tables that compare picks.
func Memory(space *choice.Space) int64 {
	const float, bytesPerPairOfPicks, others = 8, 16, 4 << 20
	size := int64(2*maxPoints*maxPoints*float + others)
	for _, g := range space.Groups {
		size += int64(g.Picks() * g.Picks() * bytesPerPairOfPicks)
	}
	return size
}
