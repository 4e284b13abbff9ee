package schedule

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// A sim in which no set has worked yet is probed after probeAfter bad ones.
	probeAfter = 3
	// It is given up once minProbes sets have failed alone, and no stretch of
	// untried sets is longer than the round over finestProbe.
	minProbes   = 24
	finestProbe = 16
)

// probing reports whether the sim may be one in which every set is bad. It
// then tries single sets from all over the input, since bad ones cluster. A
// retry asks for every set to be tried.
func (l *live) probing() bool {
	return l.Life == 0 && !l.Tally.Proven && l.Tally.Bad >= probeAfter
}

// hopeless reports whether no further probe is worth a dispatch. Those in
// flight may still prove otherwise, or come back untried: good sets take longer
// than bad ones, and so meet more notices.
func (l *live) hopeless() bool {
	if !l.probing() || l.Tally.BadAlone < minProbes || l.grounded() != nil || slices.ContainsFunc(l.Todo, struck) {
		return false
	}
	lo, hi := l.longestUntried()
	return hi-lo <= l.Round.Pieces()/finestProbe
}

func struck(w sim.Work) bool { return w.Strikes > 0 }

// longestUntried is the longest stretch of positions that the spans in Todo
// cover between them, holes and all.
func (l *live) longestUntried() (lo, hi int) {
	spans := make([]sim.Span, len(l.Todo))
	for i, w := range l.Todo {
		spans[i] = w.Span
	}
	slices.SortFunc(spans, func(a, b sim.Span) int { return a.Lo - b.Lo })
	var from, to int
	for _, span := range spans {
		if span.Lo > to {
			from = span.Lo
		}
		if to = max(to, span.Hi); to-from > hi-lo {
			lo, hi = from, to
		}
	}
	return lo, hi
}

// pickProbe moves a single piece to the front of Todo: one that has begun to
// fail, since only a verdict brings the end nearer, or else the middle one of
// the longest untried stretch.
func (l *live) pickProbe() {
	lo, hi := l.longestUntried()
	middle := (lo + hi) / 2
	i := slices.IndexFunc(l.Todo, struck)
	if i < 0 {
		i = slices.IndexFunc(l.Todo, func(w sim.Work) bool { return w.Span.Lo <= middle && middle < w.Span.Hi })
	}
	w := l.Todo[i]
	l.Todo = slices.Delete(l.Todo, i, i+1)
	probe, before, after := w, w, w
	before.Span = w.Span.Without(sim.Span{Lo: min(middle, w.Span.Hi-1), Hi: w.Span.Hi})
	_, after.Span = w.Span.Cut(before.Span.Len())
	probe.Span, after.Span = after.Span.Cut(1)
	l.requeue(probe, before, after)
}
