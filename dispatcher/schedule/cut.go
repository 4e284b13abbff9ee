package schedule

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// turnaround is the seconds that a slot stands empty between two chunks.
	turnaround = 0.4
	// firstPace is the seconds a unit is taken to cost before any was measured.
	firstPace = 0.001
	// maxPieces bounds a chunk: SimC holds a copy of the base for each set.
	maxPieces = 4096
	// minPartIterations keeps the parts of a divided set worth their start.
	minPartIterations = 200
	// fewIterations is where SimC's threads, which each discard their first
	// iteration, would waste a noticeable share of a set.
	fewIterations = 100
)

// measuredPace is the seconds a unit of this sim takes, or 0 if unknown.
func (l *live) measuredPace() float64 {
	sequential, parallel := l.Speed.Sequential.Pace(), l.Speed.Parallel.Pace()
	if sequential > 0 && parallel > 0 {
		return min(sequential, parallel)
	}
	return cmp.Or(sequential, parallel, l.hint)
}

func (s *Scheduler) paceOf(l *live) float64 { return cmp.Or(l.measuredPace(), s.pace, firstPace) }

// seconds is the time that work is expected to take on one slot.
func (s *Scheduler) seconds(l *live, w sim.Work) float64 { return w.Units(l.Round) * s.paceOf(l) }

// share is the number of slots that the sim can count on.
func (s *Scheduler) share(l *live) float64 {
	fair := float64(s.pool.Slots) / float64(max(s.queue.active, 1))
	free := float64(len(l.flights)) + float64(s.idle())/float64(max(s.queue.ready, 1))
	return max(1, min(max(fair, free), float64(s.pool.Slots)))
}

// shortest is the least seconds for which a chunk of the sim is worth a
// dispatch. Short chunks buy a sim time with the slots' turnaround, and the
// more of the pool that other sims use, the less of that there is to spare.
func (s *Scheduler) shortest(l *live) float64 {
	part := 1.0 / 20
	if l.measuredPace() == 0 {
		part /= 3 // the sim may be much longer than it looks
	}
	crowd := min(float64(len(s.flights)-len(l.flights))/float64(max(s.pool.Slots, 1)), 1)
	return max(max(part, crowd)*s.settings.ChunkDuration.Seconds(), 3*l.Speed.Startup)
}

// chunkSeconds is how long the sim's next chunk should run. With several
// slots, chunks shrink toward the end so that all slots finish together.
func (s *Scheduler) chunkSeconds(l *live) float64 {
	left := 0.0
	for _, w := range l.Todo {
		left += s.seconds(l, w)
	}
	shortest, longest := s.shortest(l), s.settings.ChunkDuration.Seconds()
	if l.measuredPace() == 0 && left > 2*longest {
		longest /= 4 // the guess may be far off, so find out early
	}
	longest = max(longest, shortest)
	share := s.share(l)
	if share < 2 {
		return left / math.Ceil(left/(1.2*longest))
	}
	part := left / share
	if part < longest && l.measuredPace() > 0 {
		part = max(part, s.untilEvenEnd(l, left, share))
	}
	return min(max(part, shortest), longest)
}

// untilEvenEnd is the seconds from when the sim's next chunk gets a slot until
// the sim ends, if its slots share evenly what is in flight and what is left.
func (s *Scheduler) untilEvenEnd(l *live, left, share float64) float64 {
	var placed []float64
	for _, f := range l.flights {
		seconds := (f.chunk.Work.Units(l.Round) - f.done.Units) * s.paceOf(l)
		left += seconds
		if f.phase != sim.JobPending {
			placed = append(placed, seconds)
		}
	}
	ahead := len(l.flights) - int(share)
	if ahead < 0 || len(placed) == 0 {
		return left / share
	}
	slices.Sort(placed)
	return left/share - placed[min(ahead, len(placed)-1)]
}

// cut makes a chunk from the front of the sim's Todo.
func (s *Scheduler) cut(l *live) *sim.Chunk {
	if l.probing() && l.Todo[0].Baseline == nil {
		l.pickProbe()
	}
	w, seconds := l.Todo[0], s.chunkSeconds(l)
	l.Todo = l.Todo[1:]
	rest := w
	rest.Baseline = nil
	switch {
	case l.probing() && w.Baseline != nil:
		w.Span = sim.Span{}
	case l.Input.Whole:
		rest.Span = sim.Span{}
	case l.Options.ChunkSize > 0:
		w.Span, rest.Span = w.Span.Cut(l.Options.ChunkSize)
	default:
		w.Span, rest.Span = w.Span.Cut(s.fit(l, w, seconds))
		l.requeue(rest)
		rest = sim.Work{}
		if parts := s.parts(l, w, seconds); parts > 1 {
			w.Parts = max(w.Parts, 1) * parts
			l.requeue(slices.Repeat([]sim.Work{w}, parts-1)...)
		}
	}
	l.requeue(rest)
	l.LastChunk++
	c := &sim.Chunk{Number: l.LastChunk, Work: w, Parallel: s.parallel(l, w)}
	l.Chunks = append(l.Chunks, c)
	return c
}

// fit is how many of the work's pieces make a chunk of about the given length.
func (s *Scheduler) fit(l *live, w sim.Work, seconds float64) int {
	all := w.Span.Len()
	if all <= maxPieces && s.seconds(l, w) <= 1.3*seconds {
		return all // a crumb is not worth a dispatch of its own
	}
	n := sort.Search(min(all, maxPieces), func(i int) bool {
		head := w
		head.Span, _ = w.Span.Cut(i + 1)
		return s.seconds(l, head) > seconds
	})
	if w.Baseline == nil {
		return max(n, 1)
	}
	return n
}

// divisible is the most parts that the work's first piece can be split into.
func (l *live) divisible(w sim.Work) int {
	if !l.Input.Divisible || w.Careful || w.Span.Len() == 0 {
		return 1
	}
	return max(int(float64(l.Round.Iterations(w.Span.Lo))*w.Share())/minPartIterations, 1)
}

// parts is into how many chunks a lone piece's iterations are split. That
// costs the set its exact quartiles, so it is only done where slots would
// stand idle, or where losing the piece would cost too much.
func (s *Scheduler) parts(l *live, w sim.Work, seconds float64) int {
	const mostAtOnce = 64 // each part is an item in the record
	if w.Baseline != nil || w.Span.Len() != 1 {
		return 1
	}
	whole := s.seconds(l, w)
	if float64(l.Round.Pieces()) >= s.share(l) && whole <= 2*s.settings.ChunkDuration.Seconds() {
		return 1
	}
	return min(int(math.Round(whole/seconds)), l.divisible(w), mostAtOnce)
}

// parallel chooses between one set on each thread and all threads on each
// set: it tries both once a round, and then keeps to the faster.
func (s *Scheduler) parallel(l *live, w sim.Work) bool {
	// With few sets, the threads that finish first wait for the last one.
	const fewPieces = 16
	sequential, parallel := l.Speed.Sequential.Pace(), l.Speed.Parallel.Pace()
	switch {
	case l.Input.Deterministic || w.Careful || w.Span.Len() < 2:
		return false
	case s.seconds(l, w) > 2*s.settings.ChunkDuration.Seconds():
		return false // SimC is silent during a parallel set, and a long one would pass for a hang
	case l.Round.Iterations(w.Span.Lo) < fewIterations:
		return true
	case w.Span.Len() < fewPieces:
		return false
	case sequential > 0 && parallel > 0:
		return parallel < sequential
	case sequential+parallel > 0 && !l.explored:
		l.explored = true
		return parallel == 0
	}
	return parallel > 0
}
