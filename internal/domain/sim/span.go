package sim

import (
	"iter"
	"math/bits"
	"slices"
)

// Span is a set of a round's pieces, by position: those from Lo up to Hi,
// less the ones whose bit is set in Skip. SimC finishes sets in no particular
// order, so the rest of an interrupted chunk has holes; a bitmap keeps that
// small enough for Consul. Spans are immutable.
type Span struct {
	Lo   int    `json:"lo"`
	Hi   int    `json:"hi"`
	Skip []byte `json:"skip,omitempty"`
}

// SpanOf returns the span of the given ascending positions.
func SpanOf(positions ...int) Span {
	if len(positions) == 0 {
		return Span{}
	}
	s := Span{Lo: positions[0], Hi: positions[len(positions)-1] + 1}
	if s.Hi-s.Lo == len(positions) {
		return s
	}
	s.Skip = make([]byte, (s.Hi-s.Lo+7)/8)
	for i := 1; i < len(positions); i++ {
		for hole := positions[i-1] + 1 - s.Lo; hole < positions[i]-s.Lo; hole++ {
			s.Skip[hole/8] |= 1 << (hole % 8)
		}
	}
	return s
}

// Len is the number of pieces.
func (s Span) Len() int {
	n := s.Hi - s.Lo
	for _, b := range s.Skip {
		n -= bits.OnesCount8(b)
	}
	return n
}

// Has reports whether the piece at position p belongs to the span.
func (s Span) Has(p int) bool {
	i := p - s.Lo
	return p >= s.Lo && p < s.Hi && (s.Skip == nil || s.Skip[i/8]&(1<<(i%8)) == 0)
}

// All yields the positions in ascending order.
func (s Span) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for p := s.Lo; p < s.Hi; p++ {
			if s.Has(p) && !yield(p) {
				return
			}
		}
	}
}

// Cut returns the first n pieces and the others.
func (s Span) Cut(n int) (head, rest Span) {
	switch {
	case n <= 0:
		return Span{}, s
	case n >= s.Len():
		return s, Span{}
	case s.Skip == nil:
		return Span{Lo: s.Lo, Hi: s.Lo + n}, Span{Lo: s.Lo + n, Hi: s.Hi}
	}
	all := slices.Collect(s.All())
	return SpanOf(all[:n]...), SpanOf(all[n:]...)
}

// Without returns the pieces of s that are not in t.
func (s Span) Without(t Span) Span {
	switch {
	case t.Hi <= s.Lo || t.Lo >= s.Hi:
		return s
	case t.Skip == nil && t.Lo <= s.Lo && t.Hi >= s.Hi:
		return Span{}
	}
	var kept []int
	for p := range s.All() {
		if !t.Has(p) {
			kept = append(kept, p)
		}
	}
	return SpanOf(kept...)
}
