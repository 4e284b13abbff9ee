package choice

import (
	"encoding/binary"
	"math/big"
)

// maxCountingSteps bounds the time and memory that Count takes. Only many limits that share their groups reach it.
const maxCountingSteps = 300_000

// Count is a number of combinations.
type Count struct {
	*big.Int
	// AtMost says that the limits were too entangled to count exactly, so that some are left out of account.
	AtMost bool
}

// Count returns the number of legal combinations.
//
// It goes through the groups, and keeps for each budget that can be left the number of ways to leave it.
func (s *Space) Count() Count {
	// After its last group a limit no longer matters, so budgets that differ only in it are merged.
	lastGroup := make([]int, len(s.Limits))
	for group, g := range s.Groups {
		for _, c := range g.Choices {
			for _, cost := range c.Costs {
				lastGroup[cost.Limit] = group
			}
		}
	}
	ways, steps := map[string]*big.Int{s.Left(nil).encode(): big.NewInt(1)}, 0
	for group, g := range s.Groups {
		if steps += len(ways) * g.Picks(); steps > maxCountingSteps {
			return s.countWithoutLimits(group, ways)
		}
		next := map[string]*big.Int{}
		for before, n := range ways {
			for pick := range Pick(g.Picks()) {
				left := decodeBudget(before)
				if left.Exchange(nil, g.Costs(pick)); left.Exceeded() >= 0 {
					continue
				}
				for limit, last := range lastGroup {
					if last == group {
						left[limit] = 0
					}
				}
				after := left.encode()
				if next[after] == nil {
					next[after] = new(big.Int)
				}
				next[after].Add(next[after], n)
			}
		}
		ways = next
	}
	return s.countWithoutLimits(len(s.Groups), ways)
}

// countWithoutLimits ends a count by taking every pick of the groups from the given one on as affordable.
func (s *Space) countWithoutLimits(from int, ways map[string]*big.Int) Count {
	count := Count{Int: new(big.Int), AtMost: from < len(s.Groups)}
	for _, n := range ways {
		count.Add(count.Int, n)
	}
	for _, g := range s.Groups[from:] {
		count.Mul(count.Int, big.NewInt(int64(g.Picks())))
	}
	return count
}

func (b Budget) encode() string {
	var text []byte
	for _, left := range b {
		text = binary.AppendUvarint(text, uint64(left))
	}
	return string(text)
}

func decodeBudget(text string) (b Budget) {
	for rest := []byte(text); len(rest) > 0; {
		left, size := binary.Uvarint(rest)
		b, rest = append(b, int(left)), rest[size:]
	}
	return b
}
