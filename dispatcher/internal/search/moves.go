package search

import (
	"math/rand/v2"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// mover makes random combinations, and random changes to them, that keep the space's limits.
type mover struct {
	space  *choice.Space
	random *rand.Rand
	// payers lists, for each limit, the groups with a choice that costs some of it.
	payers [][]int
	// usable lists each group's picks, apart from those that SimC has only ever rejected.
	usable [][]choice.Pick
}

func newMover(space *choice.Space, random *rand.Rand, rejected rejections) *mover {
	m := &mover{space: space, random: random, payers: make([][]int, len(space.Limits)), usable: make([][]choice.Pick, len(space.Groups))}
	for group, g := range space.Groups {
		for pick := range choice.Pick(g.Picks()) {
			if !rejected.hasAlone(Taken{group, pick}) {
				m.usable[group] = append(m.usable[group], pick)
			}
			for _, cost := range g.Costs(pick) {
				if !slices.Contains(m.payers[cost.Limit], group) {
					m.payers[cost.Limit] = append(m.payers[cost.Limit], group)
				}
			}
		}
		if len(m.usable[group]) == 0 {
			m.usable[group] = []choice.Pick{choice.None}
		}
	}
	return m
}

// draft is a combination that is being changed, and the budget that it leaves.
type draft struct {
	*mover
	picks choice.Combination
	left  choice.Budget
}

func (m *mover) draft(c choice.Combination) draft { return draft{m, slices.Clone(c), m.space.Left(c)} }

func (d draft) set(group int, pick choice.Pick) {
	g := d.space.Groups[group]
	d.left.Exchange(g.Costs(d.picks[group]), g.Costs(pick))
	d.picks[group] = pick
}

// try is set, unless that would exceed a limit.
func (d draft) try(group int, pick choice.Pick) {
	before := d.picks[group]
	if d.set(group, pick); d.left.Exceeded() >= 0 {
		d.set(group, before)
	}
}

func (d draft) cost(group int, pick choice.Pick, limit int) int {
	for _, cost := range d.space.Groups[group].Costs(pick) {
		if cost.Limit == limit {
			return cost.Amount
		}
	}
	return 0
}

func (m *mover) anyPick(group int) choice.Pick {
	return m.usable[group][m.random.IntN(len(m.usable[group]))]
}

// makeRoom gives up random picks, other than that of one group, until the limits hold. It always
// succeeds, because no choice costs more than a limit by itself.
func (d draft) makeRoom(kept int) {
	for limit := d.left.Exceeded(); limit >= 0; limit = d.left.Exceeded() {
		group := d.payers[limit][d.random.IntN(len(d.payers[limit]))]
		paid := d.cost(group, d.picks[group], limit)
		if group == kept || paid == 0 {
			continue
		}
		pick := d.anyPick(group)
		if d.cost(group, pick, limit) >= paid {
			pick = choice.None
		}
		// A cheaper choice must not exceed another limit, or two limits could undo each other's repairs for ever.
		if slices.ContainsFunc(d.space.Groups[group].Costs(pick), func(c choice.Cost) bool { return c.Limit != limit }) {
			pick = choice.None
		}
		d.set(group, pick)
	}
}

// spend uses what is left of a limit on random picks, and leaves one group as it is.
func (d draft) spend(limit, kept int) {
	const triesPerGroup = 4
	payers := d.payers[limit]
	for tries := triesPerGroup * len(payers); tries > 0 && d.left[limit] > 0; tries-- {
		group := payers[d.random.IntN(len(payers))]
		if pick := d.anyPick(group); group != kept && d.cost(group, pick, limit) > d.cost(group, d.picks[group], limit) {
			d.try(group, pick)
		}
	}
}

// anywhere returns a random combination that spends its budget, as the best ones mostly do.
func (m *mover) anywhere() choice.Combination {
	d := m.draft(m.space.Empty())
	for _, group := range m.random.Perm(len(d.picks)) {
		d.try(group, m.anyPick(group))
	}
	for limit := range d.left {
		d.spend(limit, -1)
	}
	return d.picks
}

// with returns c with one pick changed, and as few others as make room for it. With respend, what that
// frees of a limit goes to other picks.
func (m *mover) with(c choice.Combination, t Taken, respend bool) choice.Combination {
	d := m.draft(c)
	before := slices.Clone(d.left)
	d.set(t.Group, t.Pick)
	d.makeRoom(t.Group)
	for limit := range d.left {
		if respend && d.left[limit] > before[limit] {
			d.spend(limit, t.Group)
		}
	}
	return d.picks
}

// near returns c with a random pick changed.
func (m *mover) near(c choice.Combination) choice.Combination {
	const respendShare = 0.9 // A choice can do harm, so the best combination need not spend all.
	group := m.random.IntN(len(c))
	pick := m.anyPick(group)
	if pick == c[group] {
		pick = m.anyPick(group)
	}
	return m.with(c, Taken{group, pick}, m.random.Float64() < respendShare)
}
