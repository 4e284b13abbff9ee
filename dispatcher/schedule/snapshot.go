package schedule

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/fairqueue"
	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/traffic"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Snapshot is a Scheduler's state at one moment, from which its future can be
// simulated. It shares nothing with the Scheduler and never changes.
type Snapshot struct {
	Time     time.Time
	Settings settings.Settings
	Pool     sim.Pool
	// SetAside are the nodes that get no work. They are not among the pool's slots.
	SetAside []sim.SetAside
	// Pending counts the attempts that wait for a slot.
	Pending  int
	Counters Counters
	// Sims are those that have not ended, oldest first.
	Sims []SimSnapshot
	// Traffic tells what sims are likely to arrive next.
	Traffic traffic.Meter

	typicalPace          sizing.TypicalPace
	firstComeFirstServed bool
}

// SimSnapshot is one sim of a Snapshot.
type SimSnapshot struct {
	*sim.Record
	// Pace is the seconds that a unit is expected to take.
	Pace float64
	// Running has the remaining seconds of each chunk that holds a slot, by its number.
	Running map[int]float64

	// measured says that Pace is the sim's own, and not a guess.
	measured bool
	standing fairqueue.Standing
	// prepaid is what the sim was charged for attempts that are still pending.
	prepaid float64
}

// SetAside lists the nodes that get no work, oldest first.
func (s *Scheduler) SetAside() []sim.SetAside { return s.nodes.SetAside() }

// Snapshot copies the present state.
func (s *Scheduler) Snapshot(now time.Time) Snapshot {
	snap := Snapshot{
		Time: now, Settings: s.settings, Pool: s.pool, SetAside: s.SetAside(), Pending: len(s.attempts.pending), Counters: s.counters,
		Traffic: s.traffic, typicalPace: s.typicalPace, firstComeFirstServed: !s.queue.Fair(),
	}
	for _, st := range s.oldestFirst() {
		if st.State.Ended() {
			continue
		}
		one := SimSnapshot{Record: st.Clone(), Pace: s.paceWithCrashes(st), measured: st.measuredPace() > 0, standing: st.entry.Standing()}
		for _, a := range st.attempts {
			if a.phase == sim.JobPending {
				one.prepaid += a.charged
				continue
			}
			left := a.progress.Remaining(a.chunk.Work.Units(st.Round)*one.Pace, now)
			// Of two attempts of one chunk, the one that ends first counts.
			if other, ok := one.Running[a.id.Chunk]; !ok || left < other {
				if one.Running == nil {
					one.Running = map[int]float64{}
				}
				one.Running[a.id.Chunk] = left
			}
		}
		snap.Sims = append(snap.Sims, one)
	}
	return snap
}

// sampleTraffic adds a sim that is done to the mix of sims to expect. One that
// takes longer than the backlog goal is too rare to count on.
func (s *Scheduler) sampleTraffic(st *simState) {
	sample := traffic.Sample{Tier: st.Options.Tier, User: st.Options.User, Units: st.Tally.Units, Pace: st.pace(s.typicalPace)}
	if !st.CutRules().OneChunk {
		sample.Sets = st.Input.Sets
	}
	if !s.forked && sample.Units*sample.Pace <= s.settings.BacklogGoal.Seconds() {
		s.traffic.Finished(sample)
	}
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

// Resumed is an attempt that already holds a slot in a Fork, with the seconds that it still needs.
type Resumed struct {
	Order
	Seconds float64
}

// Fork returns a Scheduler in the snapshot's state, on which to simulate what
// comes next, and the attempts that are running in it. The job ID of each is its
// Attempt's String. Chunks that were pending are dispatched again.
func (snap Snapshot) Fork() (*Scheduler, []Resumed) {
	create := New
	if snap.firstComeFirstServed {
		create = NewFirstComeFirstServed
	}
	s := create(snap.Settings)
	s.typicalPace, s.synced, s.forked = snap.typicalPace, true, true
	var resumed []Resumed
	for _, one := range snap.Sims {
		st := s.add(one.Clone())
		if one.measured {
			st.provisionalPace = one.Pace
		}
		st.entry.Restore(one.standing)
		for _, c := range st.Chunks {
			c.Live = nil
			seconds, running := one.Running[c.Number]
			if !running {
				continue
			}
			c.Live = []int{c.LastAttempt}
			a := s.attempts.add(st, c, c.LastAttempt, snap.Time)
			a.jobID, a.charged = a.id.String(), seconds+sizing.Turnaround
			s.setPhase(a, sim.JobPlaced, snap.Time)
			resumed = append(resumed, Resumed{a.order(), seconds})
		}
	}
	// Pending chunks are charged again when they are dispatched. The refunds come
	// last, because each Restore overwrites the standing of a user and a tier.
	for _, one := range snap.Sims {
		s.queue.Correct(s.sims[one.ID].entry, -one.prepaid)
	}
	return s, resumed
}
