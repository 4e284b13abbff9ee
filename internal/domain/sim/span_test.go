package sim_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const positions = 100

// naiveSet draws ascending positions: a range, with or without holes.
func naiveSet(t *rapid.T, label string) []int {
	lo := rapid.IntRange(0, positions).Draw(t, label+" from")
	hi := rapid.IntRange(lo, positions).Draw(t, label+" to")
	holes := rapid.SliceOf(rapid.IntRange(lo, hi)).Draw(t, label+" holes")
	var set []int
	for p := lo; p < hi; p++ {
		if !slices.Contains(holes, p) {
			set = append(set, p)
		}
	}
	return set
}

func requireSame(t *rapid.T, want []int, s sim.Span) {
	require.True(t, slices.Equal(want, slices.Collect(s.All())), "%+v is not %v", s, want)
	require.Equal(t, len(want), s.Len())
	for p := -1; p <= positions; p++ {
		require.Equal(t, slices.Contains(want, p), s.Has(p), "position %d", p)
	}
	if len(want) > 0 {
		require.Equal(t, [2]int{want[0], want[len(want)-1] + 1}, [2]int{s.Lo, s.Hi}, "the bounds are not tight")
	}
}

func TestASpanBehavesAsANaiveSet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := naiveSet(t, "set")
		span := sim.SpanOf(want...)
		for range 4 {
			before, was := span, slices.Clone(want)
			switch rapid.SampledFrom([]string{"without", "head", "rest", "store"}).Draw(t, "operation") {
			case "without":
				other := naiveSet(t, "other")
				span = span.Without(sim.SpanOf(other...))
				want = slices.DeleteFunc(want, func(p int) bool { return slices.Contains(other, p) })
			case "head":
				n := rapid.IntRange(-1, len(want)+1).Draw(t, "n")
				span, _ = span.Cut(n)
				want = want[:min(max(n, 0), len(want))]
			case "rest":
				n := rapid.IntRange(-1, len(want)+1).Draw(t, "n")
				_, span = span.Cut(n)
				want = want[min(max(n, 0), len(want)):]
			case "store":
				data, err := json.Marshal(span)
				require.NoError(t, err)
				span = sim.Span{}
				require.NoError(t, json.Unmarshal(data, &span))
			}
			requireSame(t, want, span)
			requireSame(t, was, before)
		}
	})
}

func TestASpansUnitsAreThoseOfItsPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var round sim.Round
		for round.Pieces() < positions {
			round.Groups = append(round.Groups, sim.Group{
				Pieces: rapid.IntRange(1, positions).Draw(t, "pieces"), Iterations: rapid.IntRange(1, 1_000_000).Draw(t, "iterations"),
			})
		}
		set, want := naiveSet(t, "set"), 0
		for _, p := range set {
			want += round.Iterations(p) + sim.StartCost
		}
		require.Equal(t, float64(want), round.Units(sim.SpanOf(set...)))
	})
}
