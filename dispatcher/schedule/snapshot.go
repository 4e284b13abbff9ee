package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Snapshot is a Scheduler's state at one moment, from which its future can be
// played out. It shares nothing with the Scheduler and never changes.
type Snapshot struct {
	Time     time.Time
	Settings settings.Settings
	Pool     sim.Pool
	// Pending counts the attempts that wait for a slot.
	Pending  int
	Counters Counters
	// Sims are those that have not ended, oldest first.
	Sims []SimSnapshot

	pace      float64
	byArrival bool
}

// SimSnapshot is one sim of a Snapshot.
type SimSnapshot struct {
	*sim.Record
	// Pace is the seconds that a unit is expected to take.
	Pace float64
	// Running has the remaining seconds of each chunk that holds a slot, by its number.
	Running map[int]float64

	measured bool
	// passes are those of the sim's lane and its ancestors, each ahead of its parent's clock.
	passes []float64
}

// Snapshot copies the present state.
func (s *Scheduler) Snapshot(now time.Time) Snapshot {
	snap := Snapshot{Time: now, Settings: s.settings, Pool: s.pool, Pending: len(s.pending), Counters: s.counters, pace: s.pace, byArrival: s.queue.byArrival}
	for _, l := range s.byArrival() {
		if l.State.Ended() {
			continue
		}
		one := SimSnapshot{Record: l.Clone(), Pace: s.paceOf(l), measured: l.measuredPace() > 0}
		for _, f := range l.flights {
			if f.phase == sim.JobPending {
				continue
			}
			left := s.remaining(f, now)
			if twin, ok := one.Running[f.Chunk]; !ok || left < twin {
				if one.Running == nil {
					one.Running = map[int]float64{}
				}
				one.Running[f.Chunk] = left
			}
		}
		for n := l.lane; n.parent != nil; n = n.parent {
			one.passes = append(one.passes, max(n.pass-n.parent.clock, 0))
		}
		snap.Sims = append(snap.Sims, one)
	}
	return snap
}

// Work is the slot seconds that the sim is expected to need still.
func (s SimSnapshot) Work() float64 {
	seconds := s.UnitsLeft() * s.Pace
	for _, c := range s.Chunks {
		if left, running := s.Running[c.Number]; running {
			seconds += left - c.Work.Units(s.Round)*s.Pace
		}
	}
	return max(seconds, 0)
}

// Alone is the time that the whole sim would take on one node.
func (s SimSnapshot) Alone() time.Duration {
	return sim.Duration((s.Tally.Units + s.UnitsLeft()) * s.Pace)
}

// Resumed is an attempt that already holds a slot in a Fork.
type Resumed struct {
	Order
	Seconds float64
}

// Fork returns a Scheduler in the snapshot's state, and its running attempts,
// whose job IDs are their own names. Chunks that were pending are dispatched again.
func (snap Snapshot) Fork() (*Scheduler, []Resumed) {
	s := New(snap.Settings)
	s.pace, s.queue.byArrival, s.synced, s.imagined = snap.pace, snap.byArrival, true, true
	var resumed []Resumed
	for _, one := range snap.Sims {
		l := s.add(one.Clone())
		if one.measured {
			l.hint = one.Pace
		}
		n := l.lane
		for _, pass := range one.passes {
			n.pass, n = pass, n.parent
		}
		for _, c := range l.Chunks {
			c.Live = nil
			seconds, running := one.Running[c.Number]
			if !running {
				// It was charged for when it was first dispatched, and is about to be again.
				for n := l.lane; n.parent != nil; n = n.parent {
					n.pass = max(n.pass-s.seconds(l, c.Work)/n.weight, 0)
				}
				continue
			}
			c.Live = []int{c.LastAttempt}
			f := s.track(l, c, c.LastAttempt, snap.Time)
			f.jobID = f.String()
			s.setPhase(f, sim.JobPlaced, snap.Time)
			resumed = append(resumed, Resumed{f.order(), seconds})
		}
	}
	return s, resumed
}

// NewFirstComeFirstServed returns a Scheduler that knows no tiers and no
// fairness, to measure the real one against.
func NewFirstComeFirstServed(cfg settings.Settings) *Scheduler {
	s := New(cfg)
	s.queue.byArrival = true
	return s
}
