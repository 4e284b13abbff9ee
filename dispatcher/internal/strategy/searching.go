package strategy

import (
	"cmp"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/dispatcher/internal/search"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

const (
	// extraContenders is how many more combinations race than are to win.
	extraContenders = 7
	// raceLooseness is the race's error as a multiple of the final one. The best combinations are often
	// all but tied, and telling them apart at the final error would cost several times the whole search.
	raceLooseness = 3
	// raceOpening is each contender's iterations in the race's first round.
	raceOpening = 200
	// With the search's own rounds and the baseline's top-ups, these make at most 30.
	maxRaceRounds, maxFinalRounds = 5, 4
	// firstFinalShare is the part of a winner's expected iterations that its first round runs. The second then knows how many are missing.
	firstFinalShare = 0.8
)

// searching is a search: its sets are combinations of the input's choices, which it invents round by round.
// A piece is some iterations of one set, as in a race. It has three phases:
//
//  1. Package search proposes combinations, until its budget is spent.
//  2. The best of them and the base race, on fresh samples.
//  3. The winners run to the final error, on fresh samples again, so that the luck which chose them is not in their figures.
//
// A space that is small enough to list is one ordinary race instead.
type searching struct{ racing }

// Search is the part of a Plan that only a search has.
type Search struct {
	search.State
	// Whole says that the trials are all combinations.
	Whole bool `json:"whole,omitempty"`
	// RaceFrom and FinalFrom are the first rounds of the second and the third phase, or 0 before those.
	RaceFrom  int `json:"race_from,omitempty"`
	FinalFrom int `json:"final_from,omitempty"`
	// Contenders and Winners are the sets of those phases, ascending. Contenders that are
	// there from the start are an earlier search's, and take the place of the first phase.
	Contenders []int `json:"contenders,omitempty"`
	Winners    []int `json:"winners,omitempty"`
	// Waiting are reused samples for those phases.
	Waiting []Waiting `json:"waiting,omitempty"`
	// Swaps are set at the end, and are those of the set Best.
	Best  int           `json:"best,omitempty"`
	Swaps []search.Swap `json:"swaps,omitempty"`
}

func openSearch(space *choice.Space) *Search {
	state, whole := search.Open(space)
	return &Search{State: *state, Whole: whole}
}

func (s *Search) combinations() []choice.Combination {
	all := make([]choice.Combination, len(s.Trials))
	for set, t := range s.Trials {
		all[set] = t.Combination
	}
	return all
}

// WithSets returns a sim's input with the sets that it has under a plan. That is in itself, unless it is a search.
func WithSets(in *input.Input, plan *Plan) *input.Input {
	switch {
	case in.Space() == nil:
		return in
	case plan.Search == nil:
		return in.WithCombinations(openSearch(in.Space()).combinations())
	}
	return in.WithCombinations(plan.Search.combinations())
}

// MaxSets is the most sets that a sim of the input can come to have.
func MaxSets(in *input.Input) int {
	if in.Space() == nil {
		return in.Len()
	}
	return search.MaxTrials(in.Space())
}

// ModelMemory is the bytes that planning a round holds apart from the sets' tallies.
func ModelMemory(in *input.Input) int64 {
	if in.Space() == nil {
		return 0
	}
	return search.Memory(in.Space())
}

func newSearching(spec Spec) searching {
	if spec.Stages = nil; spec.Input.Len() == 0 {
		spec.Input = WithSets(spec.Input, &Plan{})
	}
	rules := spec.RaceRules()
	rules.ShortRuns = spec.canRepeat()
	return searching{racing{Spec: spec, rules: rules}}
}

func (s searching) Start() Start {
	start := s.racing.Start()
	if !openSearch(s.Input.Space()).Whole {
		start.Round.Groups[0].Iterations = min(search.Iterations, s.rules.MaxIterations)
		start.Round.Beyond += search.Budget(s.Input.Space(), float64(s.expectedIterations()))
	}
	return start
}

func (s searching) Next(round sim.Round, plan *Plan, read ReadResults) (Step, error) {
	if round.Pieces() == 0 {
		return s.topUpBaseline(round, plan, read)
	}
	state, measured := plan.Search, plan.Measured
	if state == nil {
		state = openSearch(s.Input.Space())
	}
	if s.rules.ShortRuns {
		read = measured.measuring(read)
	}
	s.Input = s.Input.WithCombinations(state.combinations())
	tallies, err := s.addResults(round, plan, state.recording(read))
	if err != nil {
		return Step{}, err
	}
	return s.advance(round, state, tallies, measured), nil
}

// advance returns what follows a round that has ended with those tallies.
func (s searching) advance(round sim.Round, state *Search, tallies race.Tallies, measured Measured) Step {
	s.rules = measured.inform(s.rules)
	var next race.Round
	switch {
	case state.Whole:
		next = s.rules.Next(tallies, round.Number)
	case state.RaceFrom == 0:
		next, tallies = s.explore(round.Number, state, tallies)
	case state.FinalFrom == 0:
		next = s.race(round.Number, state, tallies)
	default:
		next = s.final(round.Number, state, tallies)
	}
	if len(next.Pieces) == 0 && len(next.Finalists) > 0 {
		state.Best = s.best(next.Finalists, tallies)[0]
		state.Swaps = s.searchRules().Swaps(&state.State, state.Best, state.Whole)
	}
	step := s.thenBaseline(round, s.stepFor(round, tallies, next))
	step.Plan.Search, step.Plan.Measured = state, measured
	return step
}

// recording returns a ReadResults that also adds the results to the trials. Those keep the samples of all phases.
func (s *Search) recording(read ReadResults) ReadResults {
	return func(visit func(Results)) error {
		return read(func(chunk Results) {
			for _, run := range chunk.Runs {
				s.Trials[run.Set].Runs = s.Trials[run.Set].Runs.Add(stats.RunOf(run.Iterations, run.Sample))
			}
			for _, set := range chunk.Failed {
				s.Trials[set].Failed = true
			}
			visit(chunk)
		})
	}
}

func (s searching) searchRules() search.Rules {
	return search.Rules{
		Space: s.Input.Space(), TargetError: s.rules.TargetError, MaxIterations: s.rules.MaxIterations,
		LowerIsBetter: s.rules.LowerIsBetter, Offset: s.rules.Offset, Seed: s.Seed,
	}
}

// explore plans a round of the first phase, or the first of the race. It returns the tallies with room for the new sets.
func (s searching) explore(finished int, state *Search, tallies race.Tallies) (race.Round, race.Tallies) {
	if len(state.Contenders) == 0 {
		rules := s.searchRules()
		batch := rules.Next(&state.State, finished)
		tallies = append(tallies, make(race.Tallies, len(state.Trials)-len(tallies))...)
		if len(batch.Trials) > 0 {
			return s.roundOf(batch), tallies
		}
		state.Contenders = rules.Contenders(&state.State, s.rules.Top+extraContenders)
	}
	state.RaceFrom = finished + 1
	if state.Contenders = alive(state.Contenders, tallies); len(state.Contenders) == 0 {
		return race.Round{}, tallies
	}
	state.enterPhase(samples.Contending, state.Contenders, tallies)
	unmeasured := slices.DeleteFunc(slices.Clone(state.Contenders), func(set int) bool { return tallies[set].Iterations > 0 })
	if len(unmeasured) == 0 {
		return s.race(finished, state, tallies), tallies
	}
	next := s.roundOf(search.Batch{Trials: unmeasured, Iterations: min(raceOpening, s.rules.MaxIterations)})
	if s.rules.ShortRuns {
		next.RunLength = raceOpening / 2
	}
	return next, tallies
}

// roundOf returns a round that runs a batch.
func (s searching) roundOf(batch search.Batch) race.Round {
	next := race.Round{Beyond: batch.Beyond + float64(s.rules.Top*s.expectedIterations())}
	for _, set := range batch.Trials {
		next.Pieces = append(next.Pieces, race.Piece{Set: set, Iterations: batch.Iterations})
	}
	return next
}

// race plans a round of the second phase, or the first of the third.
func (s searching) race(finished int, state *Search, tallies race.Tallies) race.Round {
	rules, field := s.rules, pick(state.Contenders, tallies)
	rules.TargetError *= raceLooseness
	raced := finished - state.RaceFrom + 1
	if next := rules.Next(field, raced); len(next.Pieces) > 0 && raced < maxRaceRounds {
		for i := range next.Pieces {
			next.Pieces[i].Set = state.Contenders[next.Pieces[i].Set]
		}
		next.Beyond += float64(s.rules.Top * s.expectedIterations())
		return next
	}
	ranked := s.best(alive(state.Contenders, tallies), tallies)
	state.FinalFrom, state.Winners = finished+1, slices.Sorted(slices.Values(ranked[:min(len(ranked), s.rules.Top)]))
	next := s.missing(state.Winners, tallies, func(t race.Tally, missing int) int {
		return max(int(firstFinalShare*float64(t.Iterations+missing)), min(raceOpening, s.rules.MaxIterations))
	})
	state.enterPhase(samples.Final, state.Winners, tallies)
	// A winner with reused samples of this phase gets only what it lacks, once the others have caught up.
	next.Pieces = slices.DeleteFunc(next.Pieces, func(p race.Piece) bool { return tallies[p.Set].Iterations > 0 })
	if len(next.Pieces) == 0 {
		return s.final(finished, state, tallies)
	}
	return next
}

// final plans a further round of the third phase, or ends it.
func (s searching) final(finished int, state *Search, tallies race.Tallies) race.Round {
	winners := alive(state.Winners, tallies)
	next := s.missing(winners, tallies, func(_ race.Tally, missing int) int { return missing })
	if len(next.Pieces) > 0 && finished-state.FinalFrom+1 < maxFinalRounds {
		return next
	}
	if len(winners) == 0 { // The winners have failed after all, so the race's other sets stand in.
		winners = alive(state.Contenders, tallies)
	}
	return race.Round{Finalists: winners}
}

// missing returns a round for those of the sets to which iterations gives any. That is told what a set lacks for the final error.
func (s searching) missing(sets []int, tallies race.Tallies, iterations func(t race.Tally, missing int) int) race.Round {
	next := race.Round{RunLength: s.rules.RunLength(pick(sets, tallies))}
	for _, set := range sets {
		if n := iterations(tallies[set], s.rules.Missing(tallies[set], cmp.Or(next.RunLength, s.rules.MaxIterations))); n > 0 {
			next.Pieces = append(next.Pieces, race.Piece{Set: set, Iterations: n})
		}
	}
	slices.SortStableFunc(next.Pieces, func(a, b race.Piece) int { return cmp.Compare(b.Iterations, a.Iterations) })
	return next
}

// best returns the sets in the order of their means, best first.
func (s searching) best(sets []int, tallies race.Tallies) []int {
	return slices.SortedStableFunc(slices.Values(sets), func(a, b int) int {
		if s.rules.LowerIsBetter {
			a, b = b, a
		}
		return cmp.Compare(tallies[b].Sample.Mean, tallies[a].Sample.Mean)
	})
}

func alive(sets []int, tallies race.Tallies) []int {
	return slices.DeleteFunc(slices.Clone(sets), func(set int) bool { return tallies[set].Failed })
}

func pick(sets []int, tallies race.Tallies) (picked race.Tallies) {
	for _, set := range sets {
		picked = append(picked, tallies[set])
	}
	return picked
}
