package blame

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// probeAfter is how many sets must be bad, with none good, before probing starts.
	probeAfter = 3
	// Probing ends once minProbes sets have failed alone, and the longest stretch
	// of untried sets is at most the round's length divided by probeResolution.
	minProbes       = 24
	probeResolution = 16
)

// Prober limits the cost of a sim in which every set may be bad. Rather than
// let thousands of sets fail one by one, it tries single sets (probes) from all
// over the input, because bad sets tend to be neighbours. One good set ends the
// probing, and enough bad ones end the sim.
type Prober struct {
	Record *sim.Record
}

// Active reports whether the sim is being probed. A sim that was retried never
// is: a retry asks for every set to be tried.
func (p Prober) Active() bool {
	r := p.Record
	return r.Life == 0 && !r.Tally.Proven && r.Tally.Bad >= probeAfter
}

// Exhausted reports whether no further probe is worth a dispatch. That can
// change while probes still run: one may succeed, or be interrupted and return
// to Todo. Good sets run longer than bad ones, and so are interrupted more often.
func (p Prober) Exhausted() bool {
	r := p.Record
	if !p.Active() || r.Tally.BadAlone < minProbes || r.ChunkWithoutAttempt() != nil || slices.ContainsFunc(r.Todo, hasStrikes) {
		return false
	}
	lo, hi := p.longestUntried()
	return hi-lo <= r.Round.Pieces()/probeResolution
}

// AllSetsBad reports whether the sim should fail because no set has worked:
// either all were tried, or probing is exhausted and no probe still runs.
func (p Prober) AllSetsBad(liveAttempts int) bool {
	r := p.Record
	if r.Tally.Proven || r.Tally.Bad == 0 {
		return false
	}
	untried, _ := r.Outstanding()
	return !untried || p.Exhausted() && liveAttempts == 0
}

// AwaitsBaseline reports whether SimC has only ever failed for the sim, and the
// baseline now runs alone to show whether the base actor is the cause. Until it
// has, further chunks would probably all fail too.
func (p Prober) AwaitsBaseline() bool {
	r := p.Record
	onlyBaseline := func(c *sim.Chunk) bool { return c.Work.Baseline != nil && c.Work.Span.Len() == 0 }
	return !r.Tally.Proven && len(r.Todo) > 0 && r.Todo[0].Careful && slices.ContainsFunc(r.Chunks, onlyBaseline)
}

// MoveProbeToFront makes a single piece the first item of Todo, which must hold
// pieces and no baseline. It prefers a piece that already has strikes, because
// only a set that has failed for good counts toward minProbes. Otherwise it
// takes the middle of the longest untried stretch.
func (p Prober) MoveProbeToFront() {
	r := p.Record
	lo, hi := p.longestUntried()
	middle := (lo + hi) / 2
	i := slices.IndexFunc(r.Todo, hasStrikes)
	if i < 0 {
		i = slices.IndexFunc(r.Todo, func(w sim.Work) bool { return w.Span.Lo <= middle && middle < w.Span.Hi })
	}
	w := r.Todo[i]
	r.Todo = slices.Delete(r.Todo, i, i+1)
	probe, before, after := w, w, w
	before.Span = w.Span.Without(sim.Span{Lo: min(middle, w.Span.Hi-1), Hi: w.Span.Hi})
	_, after.Span = w.Span.Cut(before.Span.Len())
	probe.Span, after.Span = after.Span.Cut(1)
	r.Requeue(probe, before, after)
}

func hasStrikes(w sim.Work) bool { return w.Strikes > 0 }

// longestUntried is the longest stretch of positions that adjoining spans in
// Todo cover. Holes within a span do not end a stretch.
func (p Prober) longestUntried() (lo, hi int) {
	spans := make([]sim.Span, len(p.Record.Todo))
	for i, w := range p.Record.Todo {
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
