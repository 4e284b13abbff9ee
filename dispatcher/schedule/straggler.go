package schedule

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// silence is how long a worker may say nothing before its node is suspect.
	// Workers report every second; Nomad takes 20 s or more to miss a node.
	silence = 5 * time.Second
	// restart is the seconds from deciding to run work elsewhere until it runs.
	restart = 1.0
	// worthwhile is how many times sooner work must end to be moved.
	worthwhile = 1.5
)

// hear takes the worker's account of the flight.
func (f *flight) hear(p Progress, now time.Time) {
	w := f.chunk.Work
	all, units := w.Units(f.sim.Round), w.BaselineUnits()*min(p.Baseline, 1)
	if n := w.Span.Len(); n > 0 {
		units += (all - w.BaselineUnits()) * min(p.Sets/float64(n), 1)
	}
	f.heard, f.progress, f.done = now, p, sim.Timing{Units: units, Seconds: p.Seconds}
	f.needs = (all - units) * f.done.Pace()
}

// remaining is the seconds that a placed flight still needs, at its own pace.
func (s *Scheduler) remaining(f *flight, now time.Time) float64 {
	if f.done.Pace() == 0 {
		return max(s.seconds(f.sim, f.chunk.Work)-now.Sub(f.placed).Seconds(), 0)
	}
	return max(f.needs-now.Sub(f.heard).Seconds(), 0)
}

// canYield reports whether stopping the flight lets its work be cut anew.
func (f *flight) canYield() bool {
	l := f.sim
	return !f.yielding && !l.Input.Whole && l.Options.ChunkSize == 0 && !f.chunk.Work.Careful && len(f.chunk.Live) == 1
}

func (s *Scheduler) yield(f *flight) {
	f.yielding = true
	f.sim.restarted = f.sim.restarted || f.progress.Sets < 1
	s.counters.Yields++
}

// limitDuration cuts a chunk short that has had its time and is far from
// done, so that a wrong guess of speed neither puts much work at risk nor
// keeps a slot from other sims.
func (s *Scheduler) limitDuration(f *flight) {
	target := s.settings.ChunkDuration.Seconds()
	left := float64(f.chunk.Work.Span.Len()) - f.progress.Sets
	if f.canYield() && f.progress.Sets >= 1 && left > 1 && f.progress.Seconds > target && s.remaining(f, f.heard) > target/2 {
		s.yield(f)
	}
}

// rebalance puts idle slots to use when nothing waits for them: a slow chunk
// saves its sets and has the rest spread out, or runs a second time.
func (s *Scheduler) rebalance(now time.Time) {
	idle := min(s.idle(), s.room())
	if idle <= 0 || s.queue.ready > 0 {
		return
	}
	type straggler struct {
		*flight
		remaining float64
	}
	var slow []straggler
	longAgo := now.Add(-silence)
	for _, f := range s.flights {
		switch {
		case f.phase != sim.JobPlaced || f.collecting || len(f.chunk.Live) > 1:
		case f.heard.Before(longAgo) && f.placed.Before(longAgo):
			slow = append(slow, straggler{f, math.Inf(1)})
		case f.yielding:
			idle-- // its rest is about to need a slot
		case f.done.Pace() > 0:
			if left := s.remaining(f, now); left > worthwhile*(restart+min(s.shortest(f.sim), s.seconds(f.sim, f.chunk.Work))) {
				slow = append(slow, straggler{f, left})
			}
		}
	}
	slices.SortFunc(slow, func(a, b straggler) int {
		return cmp.Or(cmp.Compare(b.remaining, a.remaining), cmp.Compare(a.Sim, b.Sim), a.Chunk-b.Chunk)
	})
	for _, f := range slow {
		if idle <= 0 {
			return
		}
		spread, slots := s.spreadSeconds(f.flight, idle+1)
		switch {
		case !math.IsInf(f.remaining, 1) && f.remaining > worthwhile*(spread+restart):
			s.yield(f.flight)
			idle -= max(slots-1, 1)
		case f.remaining > worthwhile*(s.seconds(f.sim, f.chunk.Work)+restart):
			s.counters.Twins++
			s.launch(f.sim, f.chunk, now)
			idle--
		}
	}
}

// spreadSeconds is how long the flight's unsaved work would take if it were
// stopped and cut anew for the given slots, and how many it would use.
func (s *Scheduler) spreadSeconds(f *flight, slots int) (seconds float64, used int) {
	l, w := f.sim, f.chunk.Work
	saved := int(f.progress.Sets)
	if !f.canYield() || saved == 0 && l.restarted {
		return math.Inf(1), 0
	}
	if _, w.Span = w.Span.Cut(saved); saved > 0 {
		w.Baseline = nil
	}
	pieces := w.Span.Len()
	if l.Round.Pieces() < slots {
		pieces *= l.divisible(w)
	}
	baseline := w.BaselineUnits() * s.paceOf(l)
	if pieces == 0 || pieces == 1 && baseline == 0 {
		return math.Inf(1), 0 // nothing to spread: a twin loses less
	}
	total := s.seconds(l, w)
	return max(total/float64(slots), min(s.shortest(l), total), baseline, (total-baseline)/float64(pieces)), min(slots, pieces+1)
}
