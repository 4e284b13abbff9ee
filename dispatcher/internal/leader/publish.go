package leader

import (
	"maps"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// publisher copies the scheduler's sims to the snapshot. It belongs to the loop,
// which calls it only when all that the scheduler has decided is stored.
type publisher struct {
	scheduler *schedule.Scheduler
	snapshot  *snapshot
	observer  Observer

	sims map[string]*published
	// running has the IDs of the sims with attempts, whose progress changes without a write to Consul.
	running map[string]struct{}
	// paused and noSlots are as last published. They are in the note of every sim.
	paused, noSlots bool
}

// published is what the API shows of a live sim, and the scheduler does not use.
type published struct {
	archived chan struct{}
	// progress has each worker's latest report.
	progress map[sim.Attempt]api.Progress
	// startCounted is set once the observer has been told of the sim's start.
	startCounted bool
}

func newPublisher(scheduler *schedule.Scheduler, snapshot *snapshot, observer Observer) *publisher {
	return &publisher{
		scheduler: scheduler, snapshot: snapshot, observer: observer,
		sims: map[string]*published{}, running: map[string]struct{}{}, noSlots: true,
	}
}

// restore publishes a sim of an earlier term, which has counted its start if it had one.
func (p *publisher) restore(record *sim.Record) {
	p.stateOf(record.ID).startCounted = !record.Started.IsZero()
	p.publish(record.ID)
}

func (p *publisher) stateOf(id string) *published {
	if p.sims[id] == nil {
		p.sims[id] = &published{archived: make(chan struct{}), progress: map[sim.Attempt]api.Progress{}}
	}
	return p.sims[id]
}

// recordProgress keeps a worker's report for the next publication.
func (p *publisher) recordProgress(a sim.Attempt, progress api.Progress) {
	if p.scheduler.InFlight(a) {
		p.stateOf(a.Sim).progress[a] = progress
		p.observer.AttemptReported(a, progress.Node)
	}
}

// publishStep publishes the sims whose records a step has changed.
func (p *publisher) publishStep(step schedule.Step) {
	p.snapshot.slots.Store(int64(p.scheduler.Pool().Slots))
	for _, record := range step.Save {
		if state := p.stateOf(record.ID); !state.startCounted && !record.Started.IsZero() {
			state.startCounted = true
			p.observer.SimStarted(record)
		}
		p.publish(record.ID)
	}
	for _, id := range step.Delete {
		p.snapshot.remove(id)
		close(p.stateOf(id).archived)
		delete(p.sims, id)
		delete(p.running, id)
	}
}

// publishProgress publishes what has changed without a write to Consul: the
// progress of running sims, and the notes of all if the queue has stopped or resumed.
func (p *publisher) publishProgress(paused bool) {
	ids := maps.Keys(p.running)
	if noSlots := p.scheduler.Pool().Slots == 0; paused != p.paused || noSlots != p.noSlots {
		p.paused, p.noSlots, ids = paused, noSlots, maps.Keys(p.sims)
	}
	for id := range ids {
		p.publish(id)
	}
}

func (p *publisher) publish(id string) {
	view, _ := p.scheduler.View(id)
	state := p.stateOf(id)
	maps.DeleteFunc(state.progress, func(a sim.Attempt, _ api.Progress) bool { return !p.scheduler.InFlight(a) })
	current := Sim{View: view, Archived: state.archived}
	for _, attempt := range view.Flights {
		current.Progress = append(current.Progress, state.progress[attempt.Attempt])
	}
	p.snapshot.put(current)
	if len(view.Flights) > 0 {
		p.running[id] = struct{}{}
	} else {
		delete(p.running, id)
	}
}
