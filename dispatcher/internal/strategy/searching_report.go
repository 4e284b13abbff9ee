package strategy

import (
	"fmt"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/search"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/simc/samples"
	"github.com/simfleet/simfleet/merger"
)

func (s searching) Report(plan *Plan) merger.Sim {
	state, space := plan.Search, s.Input.Space()
	s.Input = WithSets(s.Input, plan)
	about := s.racing.Report(plan)
	about.Search = &merger.Search{
		Space: space, Combinations: state.combinations(), Whole: state.Whole, FirstRound: state.firstRound,
		Purpose: state.purpose, LastPurpose: state.lastPurpose,
	}
	for _, swap := range state.Swaps {
		about.Search.Swaps = append(about.Search.Swaps, merger.Swap{
			Combination: swap.Apply(state.Trials[state.Best].Combination), Difference: swap.Difference, Error: swap.Error, Measured: swap.Measured,
		})
	}
	for _, r := range search.Rejected(state.Trials) {
		about.Search.Notices = append(about.Search.Notices, rejectionNotice(space, r))
	}
	return about
}

// firstRound is the round from which a set's samples count in the result.
func (s *Search) firstRound(set int) int {
	switch {
	case slices.Contains(s.Winners, set):
		return s.FinalFrom
	case slices.Contains(s.Contenders, set):
		return s.RaceFrom
	}
	return 0
}

// purpose says why a round ran.
func (s *Search) purpose(round int) samples.Purpose {
	switch {
	case s.FinalFrom > 0 && round >= s.FinalFrom:
		return samples.Final
	case s.RaceFrom > 0 && round >= s.RaceFrom:
		return samples.Contending
	}
	return samples.Selecting
}

// lastPurpose is that of the last phase that a contender has entered.
func (s *Search) lastPurpose(contender int) samples.Purpose {
	if slices.Contains(s.Winners, contender) {
		return samples.Final
	}
	return samples.Contending
}

func rejectionNotice(space *choice.Space, r search.Rejection) string {
	first, second := r.Cause[0], r.Cause[1]
	what := fmt.Sprintf("%q", space.Label(first.Group, first.Pick))
	if !r.Cause.Single() {
		what = fmt.Sprintf("both %s and %q", what, space.Label(second.Group, second.Pick))
	}
	return fmt.Sprintf("SimC could run no combination with %s, so the search went on without that. The failed sets have SimC's reason.", what)
}
