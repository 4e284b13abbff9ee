// Package virtual drives the real decision core on a virtual clock, with a
// model of Nomad, the nodes and their workers around it. Forecasts and the
// fleet simulator both run on it.
//
// This package is not meant for other programs. It stays importable only because
// a release exported it.
package virtual

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Fleet is a pool of nodes around a Scheduler. Set its fields before Run.
type Fleet struct {
	clock
	Core *schedule.Scheduler
	// Pace is the seconds that a unit of a sim really takes.
	Pace func(id string) float64
	// Reports makes workers report their progress, and stop early when they are told to.
	Reports bool
	// OnStart is called when one of a sim's chunks begins to simulate, and OnEnd
	// when a sim has ended. Either may be nil.
	OnStart func(id string)
	OnEnd   func(*sim.Record)

	// Usage adds up as the clock runs.
	Usage Usage

	nodes int
	// simulating counts the nodes on which SimC is at work.
	simulating int
	jobs       map[string]*job
	// urgent and normal are the pending jobs, oldest first.
	urgent, normal []*job
	// placed are the jobs that hold a slot.
	placed []*job
	// tickScheduled is set while a Tick is scheduled.
	tickScheduled bool
}

// Usage is how the pool was used, in node seconds.
type Usage struct {
	// Nodes counts all nodes, busy or idle.
	Nodes float64
	// These count only the time in which some chunk waited for a slot: for all
	// nodes, and for those on which SimC was at work.
	NodesWhileWaiting, SimulatingWhileWaiting float64
}

// New returns a fleet without nodes.
func New(core *schedule.Scheduler, start time.Time) *Fleet {
	core.Listed(nil, start, start)
	return &Fleet{clock: clock{now: start, origin: start}, Core: core, jobs: map[string]*job{}}
}

// Nodes is the size of the pool.
func (f *Fleet) Nodes() int { return f.nodes }

// Busy is how many nodes hold a chunk.
func (f *Fleet) Busy() int { return len(f.placed) }

// Resize sets the size of the pool. If that is less than Busy, the extra nodes
// leave as their chunks end.
func (f *Fleet) Resize(nodes int) {
	f.nodes = nodes
	f.Core.SetPool(sim.Pool{Slots: nodes})
	f.place()
}

// Run advances the clock until the given time, until nothing more happens, or until stop
// says so. stop may be nil.
func (f *Fleet) Run(until time.Time, stop func() bool) {
	for f.decide(); stop == nil || !stop(); f.decide() {
		before, nodes, simulating, waiting := f.now, float64(max(f.nodes, f.Busy())), float64(f.simulating), f.pending() > 0
		if !f.step(until) {
			return
		}
		seconds := f.now.Sub(before).Seconds()
		f.Usage.Nodes += nodes * seconds
		if waiting {
			f.Usage.NodesWhileWaiting += nodes * seconds
			f.Usage.SimulatingWhileWaiting += simulating * seconds
		}
	}
}

// pending is how many chunks wait for a slot in Nomad.
func (f *Fleet) pending() int { return len(f.urgent) + len(f.normal) }

// decide performs the core's tasks until it returns no more. Tasks take no
// virtual time: only running a chunk does.
func (f *Fleet) decide() {
	for {
		tasks := f.Core.Decide(f.now).Tasks
		if len(tasks) == 0 {
			break
		}
		for _, t := range tasks {
			f.perform(t)
		}
		f.place()
	}
	if f.Reports && len(f.jobs) > 0 && !f.tickScheduled {
		f.tickScheduled = true
		f.After(schedule.Tick, func() { f.tickScheduled = false })
	}
}

func (f *Fleet) perform(t schedule.Task) {
	switch t := t.(type) {
	case schedule.Dispatch:
		j := f.newJob(t.Order)
		if t.Urgent {
			f.urgent = append(f.urgent, j)
		} else {
			f.normal = append(f.normal, j)
		}
		f.Core.Dispatched(t, j.id, f.now)
	case schedule.Collect:
		f.Core.Collected(t, f.jobs[t.Attempt.String()].outcome, f.now)
	case schedule.Purge:
		f.purge(f.jobs[t.JobID])
		f.Core.Purged(t)
	case schedule.Seal:
		f.Core.Sealed(t, "virtual")
	case schedule.Plan:
		f.Core.Planned(t, laterRounds(t.Record.Round), nil)
	case schedule.Merge:
		f.Core.Merged(t, "virtual", f.now)
	case schedule.Archive:
		f.Core.Archived(t)
		if f.OnEnd != nil {
			f.OnEnd(t.Record)
		}
	}
}

// laterRounds returns one last round that holds all the work expected after r.
// The real rounds depend on results, which the model does not have.
func laterRounds(r sim.Round) sim.Round {
	pieces := min(max(r.Pieces()/4, 1), int(r.Beyond/sim.StartCost))
	next := sim.Round{Number: r.Number + 1, Last: true}
	if pieces > 0 {
		next.Groups = []sim.Group{{Pieces: pieces, Iterations: int(r.Beyond) / pieces}}
	}
	return next
}

// purge removes a job. If it was still running, its slot is free a moment later.
func (f *Fleet) purge(j *job) {
	delete(f.jobs, j.id)
	f.stopSimulating(j)
	j.purged = true
	if j.slot == noSlotYet {
		f.urgent, f.normal = without(f.urgent, j), without(f.normal, j)
	} else if j.outcome == nil {
		f.After(releaseDelay, func() { f.free(j) })
	}
}

func without(jobs []*job, j *job) []*job {
	if i := slices.Index(jobs, j); i >= 0 {
		return slices.Delete(jobs, i, i+1)
	}
	return jobs
}

// place gives free slots to pending jobs.
func (f *Fleet) place() {
	for len(f.placed) < f.nodes && f.pending() > 0 {
		queue := &f.urgent
		if len(f.urgent) == 0 {
			queue = &f.normal
		}
		j := (*queue)[0]
		*queue = (*queue)[1:]
		f.occupy(j)
		f.Core.Observed(sim.Job{ID: j.id, Attempt: j.Attempt, Phase: sim.JobPlaced}, f.now)
		f.After(launchDelay, func() { f.begin(j) })
	}
}

func (f *Fleet) occupy(j *job) {
	f.placed = append(f.placed, j)
	j.slot = len(f.placed)
}

// free gives a job's slot, if it holds one, to the next pending job.
func (f *Fleet) free(j *job) {
	if j.slot == noSlotYet || j.slot == slotFreed {
		return
	}
	last := f.placed[len(f.placed)-1]
	f.placed[j.slot-1], last.slot = last, j.slot
	f.placed, j.slot = f.placed[:len(f.placed)-1], slotFreed
	f.place()
}
