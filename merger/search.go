package merger

import (
	"io"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

const (
	maxRunnersUp = 5
	// maxSummarySwaps keeps a Summary small. The result files have all swaps.
	maxSummarySwaps = 10
)

// Search is what the merger must know of a sim whose sets are combinations of choices. Its first set is the base.
type Search struct {
	Space *choice.Space
	// Combinations has one for each set. Whole says that they are all there are.
	Combinations []choice.Combination
	Whole        bool
	// FirstRound gives the round from which a set's pieces count. It is above 0 for a set that was
	// chosen for a race by its earlier pieces, which are therefore likely to be lucky ones.
	FirstRound func(set int) int
	// Purpose says why a round ran, and LastPurpose which reused samples count for a set whose FirstRound is above 0.
	Purpose     func(round int) samples.Purpose
	LastPurpose func(set int) samples.Purpose
	// Swaps are best first.
	Swaps []Swap
	// Notices go before the sim's other warnings.
	Notices []string
}

// Swap is a combination that differs from the best in one group, and in what must give way for that.
// Its other fields are as in ranking.Alternative.
type Swap struct {
	Combination       choice.Combination
	Difference, Error float64
	Measured          bool
}

// firstRound is FirstRound, and 0 if s is nil.
func (s *Search) firstRound(set int) int {
	if s == nil {
		return 0
	}
	return s.FirstRound(set)
}

func (s *Search) notices() []string {
	if s == nil {
		return nil
	}
	return s.Notices
}

// summariseSearch fills in r.search from the finished ranking, if the sim is a search.
func (r *Result) summariseSearch() (err error) {
	s := r.sim.Search
	if s == nil || r.ranking.records == 0 {
		return nil
	}
	best, count := r.finishers.best, s.Space.Count()
	simulated := r.ranking.records
	if s.Space.HasStart {
		simulated-- // The base is then no combination.
	}
	r.search = &ranking.Search{
		Scope: ranking.SearchScope(simulated, count.Int, count.AtMost, s.Whole), Simulated: simulated, Possible: count.String(),
		Best: s.difference(s.Combinations[best.index], nil), RunnersUp: []ranking.Alternative{}, Swaps: []ranking.Alternative{}, TotalSwaps: len(s.Swaps),
	}
	bestRow := r.row(best, nil)
	for set := range r.rankedSets(&err) {
		if len(r.search.RunnersUp) == maxRunnersUp || bestRow.Mean == 0 || !s.Whole && s.firstRound(set.index) == 0 {
			break
		}
		lead, leadError := r.row(set, nil).Lead(bestRow, report.LowerIsBetter(r.sim.Metric))
		// The base has its own line in every output.
		if percent := 100 / math.Abs(bestRow.Mean); set.index != best.index && set.index != 0 && !math.IsInf(leadError, 0) {
			runnerUp := s.alternative(Swap{s.Combinations[set.index], lead * percent, leadError * percent, true}, best.index)
			runnerUp.Set = set.name
			r.search.RunnersUp = append(r.search.RunnersUp, runnerUp)
		}
	}
	for _, swap := range s.Swaps {
		r.search.Swaps = append(r.search.Swaps, s.alternative(swap, best.index))
	}
	return err
}

func (s *Search) alternative(swap Swap, best int) ranking.Alternative {
	return ranking.Alternative{
		Takes: s.difference(swap.Combination, s.Combinations[best]), Drops: s.difference(s.Combinations[best], swap.Combination),
		Difference: swap.Difference, Error: swap.Error, Measured: swap.Measured,
	}
}

// difference names the choices that c takes and other does not. Either may be nil.
func (s *Search) difference(c, other choice.Combination) []string {
	names := []string{}
	for group, pick := range c {
		if pick != choice.None && (other == nil || other[group] != pick) {
			names = append(names, s.Space.Label(group, pick))
		}
	}
	return names
}

// shortSearch is r.search with only the best swaps. It is nil if the sim is no search.
func (r *Result) shortSearch() *ranking.Search {
	if r.search == nil {
		return nil
	}
	short := *r.search
	short.Swaps = slices.Clone(short.Swaps[:min(len(short.Swaps), maxSummarySwaps)])
	return &short
}

// IsSearch reports whether the sim has a best.simc.
func (r *Result) IsSearch() bool { return r.search != nil }

// WriteBest writes best.simc: the base with the winner's options, or as it is if nothing clearly beats it.
// in must have the search's combinations as its sets.
func (r *Result) WriteBest(w io.Writer, in *input.Input) error {
	set := r.finishers.best.index
	if r.emptySummary().KeepBaseline {
		set = 0
	}
	return in.WriteApplied(w, set, r.playerNames())
}
