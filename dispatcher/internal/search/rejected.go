package search

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

const (
	// failuresAlone is how often a pick must fail, in different company, before it is given up.
	failuresAlone = 9
	// failuresTogether is how often two picks must fail together before they are kept apart.
	failuresTogether = 3
	// maxExamined bounds the time for finding causes: only the newest failures are searched for pairs.
	maxExamined = 256
	// maxProbes bounds the combinations in a round that test a suspect, since each failure costs a dispatch.
	maxProbes = 32
)

// Taken is a pick from a group.
type Taken struct {
	Group int         `json:"group"`
	Pick  choice.Pick `json:"pick"`
}

func (t Taken) in(c choice.Combination) bool { return c[t.Group] == t.Pick }

func (t Taken) compare(other Taken) int {
	return cmp.Or(cmp.Compare(t.Group, other.Group), cmp.Compare(t.Pick, other.Pick))
}

// Cause is a pick, or a pair of picks, with which no combination has worked. For a single pick, both are the same.
type Cause [2]Taken

// Single reports whether the cause is one pick.
func (c Cause) Single() bool { return c[0] == c[1] }

func (c Cause) in(combination choice.Combination) bool {
	return c[0].in(combination) && c[1].in(combination)
}

// Rejection is a cause, and the trials whose failure it explains.
type Rejection struct {
	Cause  Cause `json:"cause"`
	Trials []int `json:"trials"`
}

// certain reports whether the search has stopped trying the cause.
func (r Rejection) certain() bool {
	return len(r.Trials) >= failuresAlone || !r.Cause.Single() && len(r.Trials) >= failuresTogether
}

type rejections []Rejection

// Rejected returns the causes of the trials' failures, which the search has avoided.
func Rejected(trials []Trial) []Rejection { return findRejections(trials) }

func (all rejections) hasAlone(t Taken) bool {
	return slices.ContainsFunc(all, func(r Rejection) bool { return r.Cause == Cause{t, t} })
}

// allow reports whether a combination is worth trying.
func (all rejections) allow(c choice.Combination) bool {
	return !slices.ContainsFunc(all, func(r Rejection) bool { return (r.Cause.Single() || r.certain()) && r.Cause.in(c) })
}

// findRejections explains the failed trials by few causes. It takes the cause that explains most, and then goes
// on with the rest. Every round does this afresh, so a cause that was blamed by chance is cleared again.
func findRejections(trials []Trial) (found rejections) {
	// worked has, for each pick, a bit for each trial that has worked with it.
	worked := map[Taken]*big.Int{}
	var failed []int
	for i, t := range trials {
		switch {
		case t.Combination == nil:
		case t.Failed:
			failed = append(failed, i)
		case t.Runs.N > 0:
			for group, pick := range t.Combination {
				bits := cmp.Or(worked[Taken{group, pick}], new(big.Int))
				worked[Taken{group, pick}] = bits.SetBit(bits, i, 1)
			}
		}
	}
	explains := map[Cause][]int{}
	for age, trial := range failed {
		for _, cause := range possibleCauses(trials[trial].Combination, worked, len(failed)-age <= maxExamined) {
			explains[cause] = append(explains[cause], trial)
		}
	}
	causes := slices.SortedFunc(maps.Keys(explains), func(a, b Cause) int {
		return cmp.Or(cmp.Compare(len(explains[b]), len(explains[a])), a[0].compare(b[0]), a[1].compare(b[1]))
	})
	explained := make([]bool, len(trials))
	for _, cause := range causes {
		left := slices.DeleteFunc(explains[cause], func(trial int) bool { return explained[trial] })
		if len(left) == 0 || !cause.Single() && len(left) < failuresTogether {
			continue
		}
		for _, trial := range left {
			explained[trial] = true
		}
		found = append(found, Rejection{Cause: cause, Trials: left})
	}
	return found
}

// possibleCauses lists a failed combination's picks that have never worked. If all have, and withPairs is
// set, it lists the pairs of them that have never worked together.
func possibleCauses(c choice.Combination, worked map[Taken]*big.Int, withPairs bool) (causes []Cause) {
	bits := make([]*big.Int, len(c))
	for group, pick := range c {
		if bits[group] = worked[Taken{group, pick}]; bits[group] == nil {
			causes = append(causes, Cause{{group, pick}, {group, pick}})
		}
	}
	if len(causes) > 0 || !withPairs {
		return causes
	}
	const maxPairs = 512
	var both big.Int
	for a := range c {
		for b := range a {
			if len(causes) < maxPairs && both.And(bits[a], bits[b]).Sign() == 0 {
				causes = append(causes, Cause{{b, c[b]}, {a, c[a]}})
			}
		}
	}
	return causes
}

// probes returns combinations that test the picks which have failed, but not often enough to be given up. Such a
// pick may only need another beside it, as an off-hand needs a one-handed weapon. So its probes go through
// the picks of all other groups in turn.
func (m *mover) probes(rejected rejections) (probes []choice.Combination) {
	const perRound = failuresAlone / 2
	for _, r := range rejected {
		if r.certain() || !r.Cause.Single() {
			continue
		}
		for turn := len(r.Trials); turn < min(len(r.Trials)+perRound, failuresAlone) && len(probes) < maxProbes; turn++ {
			suspect, d := r.Cause[0], m.draft(m.space.Empty())
			d.set(suspect.Group, suspect.Pick)
			for _, group := range m.random.Perm(len(d.picks)) {
				usable := m.usable[group]
				pick := usable[turn%len(usable)]
				// Small groups would repeat each other's pattern, and so give few different probes.
				if turn >= len(usable) {
					pick = m.anyPick(group)
				}
				if group != suspect.Group {
					d.try(group, pick)
				}
			}
			probes = append(probes, d.picks)
		}
	}
	return probes
}
