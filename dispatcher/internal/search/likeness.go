package search

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// The model describes each pick of a group by features, and expects picks with similar features to do alike.
// These are the variances of the features, relative to each other.
const (
	// ownVariance is that of the feature which only the pick itself has.
	ownVariance = 1.0
	// partsVariance is that of all options together which the pick shares with others of its group. It is the
	// larger, because a pair of trinkets is mostly the sum of its two.
	partsVariance = 4.0
	// costVariance is that of the pick's cost as a share of the group's highest: four ranks do about four times as much as one.
	costVariance = 4.0
)

// likeness compares the picks of one group. Both tables are indexed by two picks.
type likeness struct {
	// product is the dot product of their features.
	product [][]float32
	// distance is the squared distance between their features. Its mean over all pairs of picks is 1.
	distance [][]float32
}

func newLikeness(g choice.Group) likeness {
	n, parts, costs := g.Picks(), sharedParts(g), costShares(g)
	product := func(a, b int) float64 {
		sum := costVariance * costs[a] * costs[b]
		if a == b {
			sum += ownVariance
		}
		for _, part := range parts[a] {
			if _, shared := slices.BinarySearch(parts[b], part); shared {
				sum += partsVariance / 2
			}
		}
		return sum
	}
	own, total := make([]float64, n), 0.0
	for a := range n {
		own[a] = product(a, a)
	}
	l := likeness{product: make([][]float32, n), distance: make([][]float32, n)}
	for a := range n {
		l.product[a], l.distance[a] = make([]float32, n), make([]float32, n)
		for b := range n {
			p := product(a, b)
			l.product[a][b], l.distance[a][b] = float32(p), float32(own[a]+own[b]-2*p)
			total += float64(l.distance[a][b])
		}
	}
	scale := float32(float64(n*(n-1)) / total)
	for a := range n {
		for b := range n {
			l.product[a][b] *= scale
			l.distance[a][b] *= scale
		}
	}
	return l
}

// maxSharedParts bounds the time that comparing two picks takes.
const maxSharedParts = 8

// sharedParts returns, for each pick and in ascending order, the parts that it has in common with some choices but not with all.
func sharedParts(g choice.Group) [][]uint64 {
	parts, uses := make([][]uint64, g.Picks()), map[uint64]int{}
	for i, c := range g.Choices {
		parts[i+1] = slices.Compact(slices.Sorted(slices.Values(c.Parts)))
		for _, part := range parts[i+1] {
			uses[part]++
		}
	}
	for pick, all := range parts {
		shared := slices.DeleteFunc(all, func(part uint64) bool { return uses[part] == 1 || uses[part] == len(g.Choices) })
		parts[pick] = shared[:min(len(shared), maxSharedParts)]
	}
	return parts
}

// costShares returns each pick's cost as a share of the highest. All are 0 in a group that has a free choice,
// where a cost is a restriction, such as one weekly reward, and says nothing of what a choice is worth.
func costShares(g choice.Group) []float64 {
	shares := make([]float64, g.Picks())
	for i, c := range g.Choices {
		for _, cost := range c.Costs {
			shares[i+1] += float64(cost.Amount)
		}
		if shares[i+1] == 0 {
			return make([]float64, g.Picks())
		}
	}
	highest := slices.Max(shares)
	for pick := range shares {
		shares[pick] /= highest
	}
	return shares
}
