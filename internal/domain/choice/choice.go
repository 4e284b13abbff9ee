// Package choice describes the space that a search explores: groups of choices that exclude each other, and
// limits on what a combination of them may cost. It knows nothing of the options behind a choice.
package choice

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// Space is all combinations of an input's choices.
type Space struct {
	Groups []Group
	Limits []Limit
	// HasStart says that every combination begins with options of its own, so that taking no choice is not the base.
	HasStart bool
}

// Group holds choices of which a combination takes one at most.
type Group struct {
	Name    string
	Choices []Choice
}

// Choice is one alternative of a group.
type Choice struct {
	Name  string
	Costs []Cost
	// Parts has a hash of each of its options. Choices that share a part, such as two pairs of rings
	// with one ring in common, are expected to do alike.
	Parts []uint64
}

// Cost is what a choice takes of the limit with that index.
type Cost struct{ Limit, Amount int }

// Limit is the most that a combination may cost in one currency.
type Limit struct {
	Name string
	Most int
}

// Pick is what a combination takes from one group: None, or the number of a choice, from 1.
type Pick uint16

// None leaves a group as the base has it.
const None Pick = 0

// Combination has a pick for each group. A nil Combination is the base, without even the options that start every other.
type Combination []Pick

// Key identifies a combination in a map.
func (c Combination) Key() string {
	key := make([]byte, 0, 2*len(c))
	for _, pick := range c {
		key = binary.BigEndian.AppendUint16(key, uint16(pick))
	}
	return string(key)
}

// With returns a copy that has another pick in one group.
func (c Combination) With(group int, pick Pick) Combination {
	c = slices.Clone(c)
	c[group] = pick
	return c
}

// Picks is the number of ways to pick from the group, None included.
func (g Group) Picks() int { return len(g.Choices) + 1 }

// Costs returns what a pick costs.
func (g Group) Costs(pick Pick) []Cost {
	if pick == None {
		return nil
	}
	return g.Choices[pick-1].Costs
}

// Empty returns the combination that takes no choice.
func (s *Space) Empty() Combination { return make(Combination, len(s.Groups)) }

// Base returns the combination that equals the base.
func (s *Space) Base() Combination {
	if s.HasStart {
		return nil
	}
	return s.Empty()
}

// Choices is the number of choices in all groups.
func (s *Space) Choices() (n int) {
	for _, g := range s.Groups {
		n += len(g.Choices)
	}
	return n
}

// Budget is what is left of each limit. An amount is negative if the limit is exceeded.
type Budget []int

// Left returns the budget that a combination leaves.
func (s *Space) Left(c Combination) Budget {
	left := make(Budget, len(s.Limits))
	for i, limit := range s.Limits {
		left[i] = limit.Most
	}
	for group, pick := range c {
		left.Exchange(nil, s.Groups[group].Costs(pick))
	}
	return left
}

// Exchange refunds some costs and pays others.
func (b Budget) Exchange(refunded, paid []Cost) {
	for _, cost := range refunded {
		b[cost.Limit] += cost.Amount
	}
	for _, cost := range paid {
		b[cost.Limit] -= cost.Amount
	}
}

// Exceeded returns the index of a limit that is exceeded, or -1.
func (b Budget) Exceeded() int { return slices.IndexFunc(b, func(left int) bool { return left < 0 }) }

// Legal reports whether a combination is within all limits.
func (s *Space) Legal(c Combination) bool { return s.Left(c).Exceeded() < 0 }

// All yields every legal combination, the empty one first.
func (s *Space) All() iter.Seq[Combination] {
	return func(yield func(Combination) bool) {
		c, left := s.Empty(), s.Left(nil)
		var from func(group int) bool
		from = func(group int) bool {
			if group == len(c) {
				return yield(slices.Clone(c))
			}
			for pick := range Pick(s.Groups[group].Picks()) {
				costs := s.Groups[group].Costs(pick)
				c[group] = pick
				left.Exchange(nil, costs)
				if left.Exceeded() < 0 && !from(group+1) {
					return false
				}
				left.Exchange(costs, nil)
			}
			return true
		}
		from(0)
	}
}

// Label names a pick as an input does, by group and choice. A group of one is a switch, and its name is enough.
func (s *Space) Label(group int, pick Pick) string {
	switch g := s.Groups[group]; {
	case pick == None:
		return "no choice of " + g.Name
	case len(g.Choices) == 1 && g.Choices[0].Name == "on":
		return g.Name
	default:
		return g.Name + "." + g.Choices[pick-1].Name
	}
}

// Describe lists the choices that a combination takes.
func (s *Space) Describe(c Combination) string {
	var labels []string
	for group, pick := range c {
		if pick != None {
			labels = append(labels, s.Label(group, pick))
		}
	}
	return strings.Join(labels, ", ")
}
