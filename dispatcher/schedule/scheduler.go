// Package schedule is the dispatcher's decision core. It does no I/O and reads
// no clock: events and a time go in, and a Step comes out.
//
// Whoever drives it must store a step's records before starting its tasks or
// showing its state to anyone, and must throw the Scheduler away if that fails.
// A new Scheduler that is given the stored records then reaches the same
// result, whatever happened to the tasks.
package schedule

import (
	"time"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Tick is the longest that a driver should wait between two calls of Decide.
const Tick = 250 * time.Millisecond

// Scheduler decides what runs next for all sims. It is not safe for
// concurrent use.
type Scheduler struct {
	settings settings.Settings
	pool     sim.Pool
	queue    *queue

	sims    map[string]*live
	flights map[sim.Attempt]*flight
	// pending are the flights that hold no slot yet, oldest first.
	pending []*flight
	// purging are the jobs on their way out of Nomad. They take room in the
	// window until they are gone.
	purging map[string]struct{}
	// abandoned are attempts that were given up while their dispatch was
	// under way. They take room in the window too.
	abandoned map[sim.Attempt]struct{}
	// way is the room that was last made for a new sim.
	way way
	// synced is false until Nomad's jobs have been seen once.
	synced bool
	// imagined marks a Fork, whose workers neither report nor straggle.
	imagined bool

	// pace is the seconds a unit takes over recent sims: the first guess for a new one.
	pace     float64
	resting  []*live
	touched  []*live
	tasks    []Task
	nextTick time.Time
	counters Counters
}

// live is a sim's record and what is known about it beyond the record.
type live struct {
	*sim.Record
	lane    *lane
	user    *user
	flights []*flight
	// hint is the pace that a running chunk reports, until one has finished.
	hint float64
	// restUntil holds dispatches back after a worker failed.
	restUntil time.Time
	// busy is set while a task of the sim as a whole runs; there is one at a time.
	busy bool
	// admitted is set once the user's limit on running sims lets this one run.
	admitted bool
	// cleared is set once pending chunks have made way for the sim's next one.
	cleared bool
	// firm protects the sim's only chunk from being withdrawn again and again.
	firm bool
	// restarted is set once a chunk was cut short before it had saved anything.
	restarted bool
	// explored is set once the round has tried its second way of threading.
	explored bool

	isTouched, dirty bool
}

// Step is what the driver must do next, in this order.
type Step struct {
	// Save and Delete change the ledger. The records are only valid until the
	// next call of the Scheduler.
	Save   []*sim.Record
	Delete []string
	// Tasks may run concurrently. Each is tried until it succeeds, and answered
	// with the event that its type names.
	Tasks []Task
}

// Counters only ever rise. They feed the metrics and the node demand.
type Counters struct {
	Admitted, Done int
	// DoneSeconds is the slot time of the sims that are done. Each counts with the
	// backlog goal at most, so that a huge one does not pass for the usual size.
	DoneSeconds float64

	Dispatched, Withdrawn, Twins, Yields int
	// Lost counts attempts that ended without a result, and Retries the chunks
	// whose work had to be run again because SimC failed.
	Lost, Retries int
	// LostSeconds is the slot time of attempts that gave no result.
	LostSeconds float64
}

// New returns a Scheduler with no sims and no slots.
func New(cfg settings.Settings) *Scheduler {
	s := &Scheduler{
		queue:     newQueue(),
		sims:      map[string]*live{},
		flights:   map[sim.Attempt]*flight{},
		purging:   map[string]struct{}{},
		abandoned: map[sim.Attempt]struct{}{},
	}
	s.Configure(cfg)
	return s
}

// Configure applies new settings to all sims.
func (s *Scheduler) Configure(cfg settings.Settings) {
	s.settings = cfg
	s.queue.configure(cfg)
	s.admitAll()
}

// SetPool tells how many slots there are.
func (s *Scheduler) SetPool(p sim.Pool) { s.pool = p }

// Decide returns what follows from the events since the last call.
func (s *Scheduler) Decide(now time.Time) Step {
	var step Step
	tick := !now.Before(s.nextTick)
	if tick {
		s.nextTick = now.Add(Tick)
		s.wake(now)
		s.withdrawSurplus(now)
	}
	for i := 0; i < len(s.touched); i++ {
		// One sim's end may let an earlier one run, which is then looked at again.
		s.touched[i].isTouched = false
		s.advance(s.touched[i], now)
	}
	if s.synced {
		s.fill(now)
		if tick && !s.imagined {
			s.rebalance(now)
		}
	}
	for _, l := range s.touched {
		switch {
		case s.sims[l.ID] == nil:
			step.Delete = append(step.Delete, l.ID)
		case l.dirty && s.sims[l.ID] == l:
			step.Save = append(step.Save, l.Record)
		}
		l.isTouched, l.dirty = false, false
	}
	s.touched = s.touched[:0]
	step.Tasks, s.tasks = s.tasks, nil
	return step
}

// touch has the next Decide look at a sim.
func (s *Scheduler) touch(l *live) {
	if !l.isTouched {
		l.isTouched = true
		s.touched = append(s.touched, l)
	}
}

// changed has the next Decide look at a sim and save its record.
func (s *Scheduler) changed(l *live) {
	l.dirty = true
	s.touch(l)
}

// window is the most chunk jobs that Nomad may hold.
func (s *Scheduler) window() int {
	if s.settings.Paused {
		return 0
	}
	return s.pool.Slots + (s.pool.Slots*s.settings.Overcommit+99)/100
}

func (s *Scheduler) room() int {
	return s.window() - len(s.flights) - len(s.purging) - len(s.abandoned)
}

// idle is the slots that no flight holds or is about to take.
func (s *Scheduler) idle() int { return max(s.pool.Slots-len(s.flights), 0) }
