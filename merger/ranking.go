package merger

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"unique"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/support/packed"
)

// sidegradeWidth is how far from the winner's mean a sidegrade may be, as a multiple of the race's final
// error.
const sidegradeWidth = 2

// standing is how a set fared, beyond its figures. All but OptionIgnored is zero in a plain sim.
type standing struct {
	// Round is the last round that the set was in.
	Round      int  `json:"round,omitzero"`
	Eliminated bool `json:"eliminated,omitzero"`
	Sidegrade  bool `json:"sidegrade,omitzero"`
	// OptionIgnored says that SimC did not know one of the set's options.
	OptionIgnored bool `json:"option_ignored,omitzero"`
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

// score is what stays in memory of a set while the sets are ranked.
type score struct {
	mean float64
	// merged is the set's pooled piece in the spill.
	merged     extent
	index      int32
	eliminated bool
	// build is interned, since a million sets share a few.
	build unique.Handle[string]
}

// rank sorts the sets best first and writes them to the spill in that order, in which every result file reads them.
// An eliminated set has a mean of few samples, which may be high by luck, so it stays behind every set that ran to
// the end. Ties keep the order of the input.
func (m *Merger) rank(r *Result, scores []score) error {
	sign := direction(m.sim.Metric)
	// For the same reason, the combinations that a search raced come before those that it only tried.
	raced := func(s score) int { return min(m.sim.Search.firstRound(int(s.index)), 1) }
	slices.SortFunc(scores, func(a, b score) int {
		switch {
		case a.eliminated == b.eliminated:
			return cmp.Or(cmp.Compare(raced(b), raced(a)), cmp.Compare(sign*b.mean, sign*a.mean), cmp.Compare(a.index, b.index))
		case a.eliminated:
			return 1
		default:
			return -1
		}
	})
	r.ranking = m.spill.newSection()
	var best ranking.Row
	lowerIsBetter := report.LowerIsBetter(m.sim.Metric)
	var record []byte
	for place, score := range scores {
		set, inScenarios, err := m.readMerged(score.merged)
		if err != nil {
			return err
		}
		s := rankedSet{index: int(score.index), name: m.sim.Name(int(score.index)), set: set, inScenarios: inScenarios, build: score.build.Value()}
		row := r.row(s, nil)
		if s.winner = place == 0; s.winner {
			best = row
		}
		if !score.eliminated {
			behind, behindError := best.Lead(row, lowerIsBetter)
			r.addFinisher(row, behind, behindError)
		}
		if race := m.sim.Race; race != nil {
			s.standing = standing{
				Round: cmp.Or(race.Eliminated[s.index], race.Rounds), Eliminated: score.eliminated,
				Sidegrade: place > 0 && isSidegrade(row, best, lowerIsBetter, m.sim.TargetError),
			}
			s.winner = s.winner || place < race.Top && !score.eliminated
		}
		s.OptionIgnored = len(m.ignored.options) > 0 && m.ignored.trace(s.name, m.sim.Options(s.index))
		if s.Sidegrade {
			r.sidegrades++
		}
		if place == 0 {
			r.finishers.best = s
		}
		record = s.appendPacked(record[:0])
		m.spill.addTo(&r.ranking, record)
	}
	return m.spill.flush()
}

// isSidegrade reports whether a set counts as equally good as the winner. It must not be clearly behind, and its
// mean must be close to the winner's. A set whose own error is wider than that band may be close by chance, and does not count.
func isSidegrade(set, best ranking.Row, lowerIsBetter bool, targetError float64) bool {
	band := sidegradeWidth * cmp.Or(math.Abs(best.Mean)*targetError/100, best.Error)
	behind, behindError := best.Lead(set, lowerIsBetter)
	return !math.IsInf(behindError, 0) && behind <= behindError && math.Abs(behind) <= band && set.Error <= band
}

// rounds is the work of each round of a race, including that on sets which later failed.
type rounds []round

// newRounds counts each round's chunks. It returns nil for a sim that is not a race.
func (m *Merger) newRounds() rounds {
	if m.sim.Race == nil {
		return nil
	}
	all := make(rounds, m.sim.Race.Rounds)
	for i := range all {
		all[i].Round = i + 1
	}
	for id := range m.chunks {
		all.numbered(id.round).Chunks++
	}
	return all
}

func (all rounds) numbered(n int) *round {
	if n < 1 || n > len(all) {
		return &round{} // Work outside the race, such as a baseline on its own.
	}
	return &all[n-1]
}

// addSet counts the pieces of one set, which was dropped after the given round, or never if that is 0.
func (all rounds) addSet(pieces []piece, dropped int) {
	all.numbered(dropped).Eliminated++
	var seen []int
	for _, p := range pieces {
		n := p.at.chunk.id.round
		all.numbered(n).Iterations += p.set.Iterations
		if !slices.Contains(seen, n) {
			seen = append(seen, n)
			all.numbered(n).Sets++
		}
	}
}

// rankedSet is the final result of one set.
type rankedSet struct {
	index int
	name  string
	set   report.Set
	// inScenarios has the results of which set is the blend, if the sim has scenarios.
	inScenarios []report.Set
	// build names the SimC builds that ran the set. It is empty unless the sim ran on more than one.
	build string
	// winner marks the best set, or in a race as many as were asked for.
	winner bool
	standing
}

func (s standing) flags() int {
	flags := 0
	if s.Eliminated {
		flags |= flagEliminated
	}
	if s.Sidegrade {
		flags |= flagSidegrade
	}
	if s.OptionIgnored {
		flags |= flagOptionIgnored
	}
	return flags
}

func (s rankedSet) appendPacked(dst []byte) []byte {
	dst = packed.AppendText(packed.AppendText(dst, s.name), s.build)
	winner := 0
	if s.winner {
		winner = 1
	}
	dst = packed.AppendInts(s.set.AppendPacked(packed.AppendInts(dst, s.index, winner, s.Round, s.flags())), len(s.inScenarios))
	for _, set := range s.inScenarios {
		dst = set.AppendPacked(dst)
	}
	return dst
}

func unpackRankedSet(r *packed.Reader) rankedSet {
	s := rankedSet{name: r.Text(), build: r.Text(), index: r.Int(), winner: r.Int() == 1, standing: standing{Round: r.Int()}}
	flags := r.Int()
	s.Eliminated, s.Sidegrade = flags&flagEliminated != 0, flags&flagSidegrade != 0
	s.OptionIgnored = flags&flagOptionIgnored != 0
	s.set = report.UnpackSet(r)
	for range r.Int() {
		s.inScenarios = append(s.inScenarios, report.UnpackSet(r))
	}
	return s
}

// rankedSets yields the ranking, best first. Each set is valid until the next. An error ends it, and is stored in failure.
func (r *Result) rankedSets(failure *error) iter.Seq[rankedSet] {
	return readSection(r.ranking, unpackRankedSet, failure)
}
