package schedule

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// View is a copy of what is known about a live sim.
type View struct {
	Record *sim.Record
	// Fraction is the finished part of all expected work.
	Fraction float64
	// Sets is the finished pieces of the round, also within running chunks unless the sim keeps crashing.
	Sets float64
	// Flights are the sim's live attempts.
	Flights []FlightView
	// Note is what holds the sim up, if anything does.
	Note string
}

// FlightView shows the progress of a live attempt.
type FlightView struct {
	Attempt sim.Attempt
	// Running says that the attempt has got a slot.
	Running bool
	// Sets and Baseline are what its chunk holds, and Fraction how much of that is finished.
	Sets     int
	Baseline bool
	Fraction float64
}

// IDs lists the live sims in the order of their arrival.
func (s *Scheduler) IDs() []string {
	var ids []string
	for _, st := range s.oldestFirst() {
		ids = append(ids, st.ID)
	}
	return ids
}

// oldestFirst lists the live sims in the order of their arrival.
func (s *Scheduler) oldestFirst() []*simState {
	return slices.SortedFunc(maps.Values(s.sims), func(a, b *simState) int { return cmp.Compare(a.entry.Arrival(), b.entry.Arrival()) })
}

// Secret returns the key that signs a live sim's tokens.
func (s *Scheduler) Secret(id string) (string, bool) {
	st := s.sims[id]
	if st == nil {
		return "", false
	}
	return st.Secret, true
}

// ViewOf describes a sim from its record alone.
func ViewOf(r *sim.Record) View {
	return View{Record: r, Sets: r.Tally.Settled, Fraction: r.Tally.Units / max(r.Tally.Units+r.UnitsLeft(), 1)}
}

// View describes a live sim.
func (s *Scheduler) View(id string) (View, bool) {
	st := s.sims[id]
	if st == nil {
		return View{}, false
	}
	v := ViewOf(st.Clone())
	crashes := st.Tally.Crashes
	switch {
	case s.settings.Paused:
		v.Note = "an operator has paused the queue"
	case st.platformWait.note != "":
		v.Note = st.platformWait.note
	case s.pool.Slots == 0:
		v.Note = "the pool has no nodes at the moment"
	case slices.ContainsFunc(st.Chunks, func(c *sim.Chunk) bool { return c.Mishaps > 0 }):
		v.Note = st.Tally.Complaint
	case crashes.Rate() > 0:
		v.Note = fmt.Sprintf("SimC has crashed or hung in %.0f of %.0f recent runs, so some work runs again", crashes.Count, crashes.Runs)
	}
	done := st.Tally.Units
	for _, a := range st.attempts {
		w, units := a.chunk.Work, a.progress.Done.Units
		v.Flights = append(v.Flights, FlightView{
			Attempt: a.id, Running: a.phase != sim.JobPending, Sets: w.Span.Len(),
			Baseline: w.Baseline != nil, Fraction: units / max(w.Units(st.Round), 1),
		})
		// A backup attempt repeats the same work, and a crash would take a chunk's finished sets with it.
		if a.id.Number == a.chunk.Live[0] && crashes.Rate() == 0 {
			done += units
			v.Sets += min(a.progress.Latest.Sets, float64(w.Span.Len())) * w.Share()
		}
	}
	v.Fraction = min(done/max(st.Tally.Units+st.UnitsLeft(), 1), 1)
	return v, true
}

// Pool returns what SetPool was told, without the slots that are held.
func (s *Scheduler) Pool() sim.Pool { return s.pool }

// Counters returns the totals since New.
func (s *Scheduler) Counters() Counters { return s.counters }

// InFlight reports whether an attempt is live.
func (s *Scheduler) InFlight(a sim.Attempt) bool { return s.attempts.live[a] != nil }
