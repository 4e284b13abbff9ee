package sizing

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxPieces bounds a chunk, because SimC holds a copy of the base for each set.
	maxPieces = 4096
	// maxPiecesInOneRun is the same where the pieces are one run of SimC, whose report has a megabyte or so on each.
	maxPiecesInOneRun = 32
	// minPiecesInOneRun shares what such a run pays for each iteration, however many pieces it has: SimC also
	// takes an actor that is only there to be copied through every fight, at about a quarter of the cost.
	minPiecesInOneRun = 8
	// minPartIterations keeps each part of a split piece worth the cost of starting it.
	minPartIterations = 200
	// maxPartsAtOnce bounds one split, because each part is an item in the record.
	maxPartsAtOnce = 64
	// remainderAllowance is how many times too long a chunk may be if it then leaves
	// nothing over. A small remainder is not worth a dispatch of its own.
	remainderAllowance = 1.3
	// roundingAllowance is how many times too long a chunk may become by being rounded up to whole pieces or slices.
	roundingAllowance = 1.5
	// unevenAllowance is how many times longer than an even share of its round a piece may be without being split.
	unevenAllowance = 1.3
	// partAllowance is the share of a chunk's time by which pieces of one run may exceed it without a further part.
	partAllowance = 0.1
	// maxPartOfTarget is how much of the target one part of a split run may take. Stopping it might lose
	// all of it, so it should end by itself in time for a new sim to start within the target.
	maxPartOfTarget = 0.9
)

// Cut takes a chunk of about the given seconds from the front of w, as far as the
// rules allow. It also returns what is left, in which some items may be empty.
// The baseline, if w has one, comes first. Only a whole one shares its chunk with pieces.
func (s *Sizer) Cut(w sim.Work, seconds float64) (chunk sim.Work, rest []sim.Work) {
	// A size that the rules fix gives way to crashes, or the chunk might never finish.
	limit := s.crashLimit(w)
	if s.Rules.OneChunk && (!w.Careful || w.Span.Len() <= limit) {
		return w, nil
	}
	if scenarios := len(s.Round.Shares); scenarios > 1 && !s.Rules.OneChunk {
		limit = min(limit, maxPieces/scenarios)
	}
	if s.Rules.OnePrecision {
		if parts := s.shortRuns(w); len(parts) > 1 {
			chunk, rest = s.Cut(parts[0], seconds)
			return chunk, append(rest, parts[1:]...)
		}
		limit = min(limit, s.Round.InFirstGroup(w.Span), maxPiecesInOneRun)
	}
	chunk, others := w, w
	others.Baseline = nil
	if n := s.slicesThatFit(w.Baseline, seconds); w.Baseline != nil && n < w.Baseline.Slices.Len() {
		remainder := w
		chunk.Baseline, remainder.Baseline = w.Baseline.Cut(n)
		chunk.Span, remainder.Span = sim.Span{}, sim.Span{}
		return chunk, []sim.Work{remainder, others}
	}
	if !s.Rules.SizedByTime() {
		if !s.Rules.OneChunk {
			limit = min(limit, s.Rules.PiecesPerChunk)
		}
		chunk.Span, others.Span = w.Span.Cut(limit)
		return chunk, []sim.Work{others}
	}
	pieces, parts := s.shape(w, seconds, limit)
	chunk.Span, others.Span = w.Span.Cut(pieces)
	if parts > 1 {
		chunk.Parts = max(chunk.Parts, 1) * parts
		rest = slices.Repeat([]sim.Work{chunk}, parts-1)
	}
	return chunk, append(rest, others)
}

// shape returns how many of the work's pieces go into a chunk of about the given seconds, up to the limit,
// and into how many parts their iterations are split for that.
func (s *Sizer) shape(w sim.Work, seconds float64, limit int) (pieces, parts int) {
	head := w
	if s.Rules.OnePrecision {
		seconds = min(seconds, s.longestPart())
		pieces = min(max(s.piecesThatFit(w, seconds), minPiecesInOneRun), w.Span.Len(), limit)
		head.Span, _ = w.Span.Cut(pieces)
		whole := s.Seconds(head)
		// Rounding up keeps one part from running on while the other slots stand idle.
		needed := max(math.Ceil(whole/seconds-partAllowance), math.Ceil(whole/s.longestPart()))
		if needed <= float64(min(s.maxParts(head), maxPartsAtOnce)) {
			return pieces, max(int(needed), 1)
		}
	}
	first := func(n int) sim.Work {
		head.Span, _ = w.Span.Cut(n)
		return head
	}
	pieces = s.piecesThatFit(w, seconds)
	if pieces < min(w.Span.Len(), maxPieces) && s.roundsUp(s.Seconds(first(pieces)), s.Seconds(first(pieces+1)), seconds) {
		pieces++
	}
	pieces = min(pieces, limit)
	return pieces, s.parts(first(pieces), seconds)
}

// roundsUp reports whether a chunk that should take the wanted seconds had better take the longer time than the shorter.
// If every slot's chunk fell a little short, the rest would need a further chunk while most slots stand idle.
// That is no loss if other sims can use those slots, and a guessed pace is too rough to tell.
func (s *Sizer) roundsUp(shorter, longer, wanted float64) bool {
	const closeEnough = 0.99
	return s.Measured && s.Load.ActiveSims <= 1 && shorter < closeEnough*wanted && longer <= min(roundingAllowance*wanted, s.longestPart())
}

// longestPart is the most seconds that a part of a split run should take.
func (s *Sizer) longestPart() float64 { return max(maxPartOfTarget*s.Target-s.Startup, 3*s.Startup) }

// shortRuns divides the first group of the work's pieces into one part for each of the round's short runs,
// followed by the other pieces. It returns nil if they stay whole or are divided already.
func (s *Sizer) shortRuns(w sim.Work) []sim.Work {
	group := s.Round.GroupAt(w.Span.Lo)
	runs := min(cmp.Or(group.Runs, s.Round.Runs(group.Iterations)), maxPartsAtOnce)
	if runs == 1 || w.Parts > 1 || w.Careful || w.Baseline != nil {
		return nil
	}
	part, others := w, w
	part.Span, others.Span = w.Span.Cut(s.Round.InFirstGroup(w.Span))
	part.Parts = runs
	return append(slices.Repeat([]sim.Work{part}, runs), others)
}

// slicesThatFit is how many of a baseline's slices make a chunk of about the given seconds.
func (s *Sizer) slicesThatFit(b *sim.Baseline, seconds float64) int {
	if b == nil {
		return 0
	}
	n := b.Slices.Len()
	whole, longest := b.Units*s.Pace, s.longestPart()
	if s.Rules.SizedByTime() && b.Splittable() && whole > min(remainderAllowance*seconds, longest) {
		wanted, slice := min(seconds, whole/math.Ceil(whole/longest)), b.SmallestPart()*s.Pace
		n = max(int(wanted/slice), 1)
		if s.roundsUp(float64(n)*slice, float64(n+1)*slice, wanted) {
			n++
		}
	}
	if limit := b.Slices.MaxPerChunk; limit > 0 {
		return min(n, limit)
	}
	return n
}

// piecesThatFit is how many of the work's pieces make a chunk of about the given seconds.
func (s *Sizer) piecesThatFit(w sim.Work, seconds float64) int {
	all := w.Span.Len()
	if all <= maxPieces && s.Seconds(w) <= remainderAllowance*seconds {
		return all
	}
	n := sort.Search(min(all, maxPieces), func(i int) bool {
		head := w
		head.Span, _ = w.Span.Cut(i + 1)
		return s.Seconds(head) > seconds
	})
	if w.Baseline == nil {
		return max(n, 1)
	}
	return n
}

// parts is over how many chunks the iterations of a single piece are split. A
// split set loses its exact quartiles, so this is only done where slots would
// stand idle, or where the piece would keep its slot for longer than the target.
func (s *Sizer) parts(w sim.Work, seconds float64) int {
	if w.Baseline != nil || w.Span.Len() != 1 {
		return 1
	}
	whole := s.Seconds(w)
	// Slots stand idle if there are fewer pieces than slots, and also while one long piece outlasts all the others.
	slots, all := s.Load.share(), s.Round.Pieces()
	evenShare := s.Seconds(sim.Work{Span: sim.Span{Hi: all}}) / slots
	if float64(all) >= slots && whole <= min(unevenAllowance*evenShare, s.Target) {
		return 1
	}
	parts := max(math.Round(whole/seconds), math.Ceil(whole/s.Target))
	return min(int(parts), s.maxParts(w), maxPartsAtOnce)
}

// maxParts is the most parts that the work's first piece may be split into.
func (s *Sizer) maxParts(w sim.Work) int {
	if !s.Rules.SplitPieces || w.Careful || w.Span.Len() == 0 {
		return 1
	}
	return max(int(float64(s.Round.Iterations(w.Span.Lo))*w.Share())/minPartIterations, 1)
}

// Spread estimates how long work would take if it were cut for the given slots,
// and how many of them it would use. The time is infinite for work that cannot
// be cut in two.
func (s *Sizer) Spread(w sim.Work, slots int) (seconds float64, used int) {
	pieces := w.Span.Len()
	if s.Round.Pieces() < slots {
		pieces *= s.maxParts(w)
	}
	baselineParts := 0
	if w.Baseline != nil {
		baselineParts = max(w.Baseline.Slices.Len(), 1)
	}
	if pieces+baselineParts < 2 {
		return math.Inf(1), 0
	}
	total := s.Seconds(w)
	onePiece := (total - w.BaselineUnits()*s.Pace) / float64(max(pieces, 1))
	longestPart := max(onePiece, w.Baseline.SmallestPart()*s.Pace)
	return max(total/float64(slots), min(s.MinSeconds(), total), longestPart), min(slots, pieces+max(baselineParts, 1))
}
