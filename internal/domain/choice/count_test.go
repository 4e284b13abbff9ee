package choice

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func randomSpace(random *rand.Rand, groups, limits, most int) *Space {
	s := &Space{Limits: slices.Repeat([]Limit{{Most: most}}, limits), Groups: make([]Group, groups)}
	for i := range s.Groups {
		for range 1 + random.IntN(3) {
			var c Choice
			for _, limit := range random.Perm(limits)[:random.IntN(limits+1)] {
				c.Costs = append(c.Costs, Cost{limit, random.IntN(most)})
			}
			s.Groups[i].Choices = append(s.Groups[i].Choices, c)
		}
	}
	return s
}

func TestCountAgreesWithListing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 100 {
		s := randomSpace(random, 6, random.IntN(4), 6)
		listed := map[string]bool{}
		for c := range s.All() {
			require.True(t, s.Legal(c))
			listed[c.Key()] = true
		}
		count := s.Count()
		assert.False(t, count.AtMost)
		assert.EqualValues(t, len(listed), count.Int64())
	}
}

func TestEntangledLimitsGiveAnUpperBound(t *testing.T) {
	count := randomSpace(rand.New(rand.NewPCG(1, 1)), 128, 4, 1_000_000).Count()
	assert.True(t, count.AtMost)
	assert.Positive(t, count.Sign())
}
