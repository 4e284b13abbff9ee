package strategy

import (
	"fmt"
	"slices"

	"github.com/simfleet/simfleet/dispatcher/internal/search"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/merger"
)

func (s searching) Report(plan *Plan) merger.Sim {
	state, space := plan.Search, s.Input.Space()
	s.Input = WithSets(s.Input, plan)
	about := s.racing.Report(plan)
	about.Search = &merger.Search{
		Space: space, Combinations: state.combinations(), Whole: state.Whole, FirstRound: state.firstRound,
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

func rejectionNotice(space *choice.Space, r search.Rejection) string {
	first, second := r.Cause[0], r.Cause[1]
	what := fmt.Sprintf("%q", space.Label(first.Group, first.Pick))
	if !r.Cause.Single() {
		what = fmt.Sprintf("both %s and %q", what, space.Label(second.Group, second.Pick))
	}
	return fmt.Sprintf("SimC could run no combination with %s, so the search went on without that. The failed sets have SimC's reason.", what)
}
