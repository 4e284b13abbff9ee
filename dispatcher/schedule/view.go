package schedule

import (
	"maps"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// View is a copy of what is known about a live sim.
type View struct {
	Record *sim.Record
	// Fraction is the finished part of all expected work.
	Fraction float64
	// Sets is the finished pieces of the round, also within running chunks.
	Sets    float64
	Flights []FlightView
	// Note is what holds the sim up, if anything does.
	Note string
}

// FlightView is a live attempt.
type FlightView struct {
	Attempt  sim.Attempt
	Running  bool
	Sets     int
	Baseline bool
	Fraction float64
}

// IDs lists the live sims in the order of their arrival.
func (s *Scheduler) IDs() []string {
	var ids []string
	for _, l := range s.byArrival() {
		ids = append(ids, l.ID)
	}
	return ids
}

func (s *Scheduler) byArrival() []*live {
	return slices.SortedFunc(maps.Values(s.sims), func(a, b *live) int { return int(a.lane.arrival) - int(b.lane.arrival) })
}

// Secret returns what signs a live sim's tokens.
func (s *Scheduler) Secret(id string) (string, bool) {
	l := s.sims[id]
	if l == nil {
		return "", false
	}
	return l.Secret, true
}

// ViewOf describes a sim from its record alone.
func ViewOf(r *sim.Record) View {
	return View{Record: r, Sets: r.Tally.Settled, Fraction: r.Tally.Units / max(r.Tally.Units+r.UnitsLeft(), 1)}
}

// View describes a live sim.
func (s *Scheduler) View(id string) (View, bool) {
	l := s.sims[id]
	if l == nil {
		return View{}, false
	}
	v := ViewOf(l.Clone())
	switch {
	case s.settings.Paused:
		v.Note = "an operator has paused the queue"
	case s.pool.Slots == 0:
		v.Note = "the pool has no nodes at the moment"
	case slices.ContainsFunc(l.Chunks, func(c *sim.Chunk) bool { return c.Mishaps > 0 }):
		v.Note = l.Tally.Complaint
	}
	done := l.Tally.Units
	for _, f := range l.flights {
		w, units := f.chunk.Work, f.done.Units
		v.Flights = append(v.Flights, FlightView{
			Attempt: f.Attempt, Running: f.phase != sim.JobPending, Sets: w.Span.Len(),
			Baseline: w.Baseline != nil, Fraction: units / max(w.Units(l.Round), 1),
		})
		if f.Number == f.chunk.Live[0] { // a twin's progress is not more progress
			done += units
			v.Sets += min(f.progress.Sets, float64(w.Span.Len())) * w.Share()
		}
	}
	v.Fraction = min(done/max(l.Tally.Units+l.UnitsLeft(), 1), 1)
	return v, true
}

// Pool returns what SetPool was told.
func (s *Scheduler) Pool() sim.Pool { return s.pool }

// Counters returns the totals since New.
func (s *Scheduler) Counters() Counters { return s.counters }

// InFlight reports whether an attempt is live.
func (s *Scheduler) InFlight(a sim.Attempt) bool { return s.flights[a] != nil }
