// Package schedule is the dispatcher's decision core. It does no I/O and reads
// no clock: events and a time go in, and a Step comes out.
//
// Whoever drives it must store a step's records before starting its tasks or
// showing its state to anyone, and must throw the Scheduler away if that fails.
// A new Scheduler that is given the stored records then reaches the same
// result, whatever happened to the tasks.
//
// The Scheduler keeps track of sims and their attempts, and leaves the policies
// to five packages under dispatcher/internal: fairqueue (whose turn it is),
// sizing (how large a chunk is), blame (what caused a failure), nodehealth (whether
// that was the node) and straggler (what to do about a slow attempt). It knows no
// kinds of sim, only rounds of work and the sim.CutRules for them.
//
// An attempt is one dispatch of a chunk. An Order says what an attempt is to
// run, a FlightView shows its progress, and "in flight" means that it is live:
// dispatched, and neither counted nor given up yet.
//
// This package is not meant for other programs. It stays importable only because
// a release exported it.
package schedule

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/fairqueue"
	"github.com/simfleet/simfleet/dispatcher/internal/nodehealth"
	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/traffic"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Tick is the longest that a driver should wait between two calls of Decide.
const Tick = 250 * time.Millisecond

// Scheduler decides what runs next for all sims. It is not safe for
// concurrent use.
type Scheduler struct {
	settings settings.Settings
	// pool counts as slots only those of the readyNodes that no worker holds.
	pool       sim.Pool
	readyNodes int
	// simulatedPool has slots that are on no known node, so every failure counts against the work.
	simulatedPool bool
	nodes         nodehealth.Tracker
	// blocked are the attempts whose workers cannot reach S3, or do not get SimC started.
	blocked []*attempt

	sims     map[string]*simState
	attempts attemptTable
	accounts accounts
	queue    *fairqueue.Queue[*simState]
	// reserved keeps the room that was last made for a new sim from being filled again.
	reserved reservation
	// backingOff are the sims that wait for their backoffUntil.
	backingOff  []*simState
	typicalPace sizing.TypicalPace
	traffic     traffic.Meter

	// synced is false until Nomad's jobs have been listed once.
	synced bool
	// forked marks a Scheduler made by Fork. Its workers report no progress, so
	// it does not look for stragglers.
	forked   bool
	nextTick time.Time

	// touched are the sims that the next Decide looks at, and tasks what it returns.
	touched  []*simState
	tasks    []Task
	counters Counters
}

// Step is what the driver must do next, in this order.
type Step struct {
	// Save and Delete are the changes to the records in Consul. The records are
	// only valid until the next call of the Scheduler.
	Save   []*sim.Record
	Delete []string
	// Tasks may run concurrently. Each is tried until it succeeds, and answered
	// with the event that its type names.
	Tasks []Task
}

// Counters only ever rise. They feed the metrics and the node demand.
type Counters struct {
	Admitted, Done int
	// DoneSeconds is the slot time of the sims that are done. Each adds at most the
	// backlog goal, so that one huge sim does not distort the average size.
	DoneSeconds float64

	// Dispatched counts attempts, and Withdrawn those taken back before they got a
	// slot. Twins counts the backup attempts started beside stragglers, and Yields
	// the attempts that were asked to stop early.
	Dispatched, Withdrawn, Twins, Yields int
	// Lost counts attempts that ended without a result, and Retries the chunks
	// whose work had to be run again because SimC failed.
	Lost, Retries int
	// LostSeconds is the slot time of attempts that gave no result.
	LostSeconds float64
}

// New returns a Scheduler with no sims and no slots.
func New(cfg settings.Settings) *Scheduler { return newScheduler(cfg, fairqueue.New[*simState]()) }

// NewFirstComeFirstServed returns a Scheduler that serves sims in the order of
// their arrival, with no tiers and no fairness, to measure the real one against.
func NewFirstComeFirstServed(cfg settings.Settings) *Scheduler {
	return newScheduler(cfg, fairqueue.NewFirstComeFirstServed[*simState]())
}

func newScheduler(cfg settings.Settings, queue *fairqueue.Queue[*simState]) *Scheduler {
	s := &Scheduler{
		sims:     map[string]*simState{},
		attempts: newAttemptTable(),
		accounts: accounts{tiers: map[string]*tierAccount{}},
		queue:    queue,
	}
	s.Configure(cfg)
	return s
}

// Configure applies new settings to all sims.
func (s *Scheduler) Configure(cfg settings.Settings) {
	s.settings = cfg
	s.accounts.configure(cfg)
	s.queue.SetTierWeights(func(name string) float64 { return float64(s.accounts.tier(name).Share) })
	s.activateWaiting(s.accounts.users()...)
}

// SetPool tells how many slots there are.
func (s *Scheduler) SetPool(p sim.Pool) {
	s.nodes.SetPool(p.NodeIDs)
	s.nodes.SetPlatforms(p.Platforms)
	s.pool.Cores, s.readyNodes, s.simulatedPool = p.Cores, p.Slots, p.Slots > len(p.NodeIDs)
	s.countSlots()
}

// Decide returns what follows from the events since the last call.
func (s *Scheduler) Decide(now time.Time) Step {
	var step Step
	tick := !now.Before(s.nextTick)
	if tick {
		s.nextTick = now.Add(Tick)
		s.endBackoffs(now)
		s.expireHolds(now)
		s.withdrawSurplus(now)
	}
	for i := 0; i < len(s.touched); i++ {
		// The list may grow meanwhile: one sim's end can let another run, even one
		// that this loop has already passed.
		s.touched[i].touched = false
		s.advance(s.touched[i], now)
	}
	s.purgeReleased()
	if s.synced {
		s.retryElsewhere(now)
		s.fillWindow(now)
		if tick && !s.forked {
			s.rebalance(now)
			s.freeSlot(now)
		}
	}
	for _, st := range s.touched {
		switch {
		case s.sims[st.ID] == nil:
			step.Delete = append(step.Delete, st.ID)
		case st.unsaved && s.sims[st.ID] == st:
			step.Save = append(step.Save, st.Record)
		}
		st.touched, st.unsaved = false, false
	}
	s.touched = s.touched[:0]
	step.Tasks, s.tasks = s.tasks, nil
	return step
}

// touch makes the next Decide look at a sim.
func (s *Scheduler) touch(st *simState) {
	if !st.touched {
		st.touched = true
		s.touched = append(s.touched, st)
	}
}

// changed makes the next Decide look at a sim and save its record.
func (s *Scheduler) changed(st *simState) {
	st.unsaved = true
	s.touch(st)
}
