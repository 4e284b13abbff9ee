// Package forecast tells when sims will start and finish. It plays the present
// queue out with the real scheduling code and the measured speeds.
package forecast

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// mostChunks bounds the cost of one run. What lies beyond is extrapolated.
const mostChunks = 50_000

// Forecast is what would happen if no more sims arrived and the pool stayed as it is.
type Forecast struct {
	// Sims has no times while there are no nodes, or the queue is paused.
	Sims map[string]Expected
}

// Expected is the future of one sim.
type Expected struct {
	// Position counts from 1 among the sims that have not started, and is 0 for the others.
	Position      int
	Start, Finish time.Time
	Options       sim.Options
}

// Of returns the forecast for a snapshot.
func Of(snap schedule.Snapshot) Forecast { return of(snap, mostChunks) }

func of(snap schedule.Snapshot, chunks int) Forecast {
	f := Forecast{Sims: make(map[string]Expected, len(snap.Sims))}
	for _, s := range snap.Sims {
		f.Sims[s.ID] = Expected{Start: s.Started, Options: s.Options}
	}
	position := 0
	queue := func(id string, start time.Time) {
		if e := f.Sims[id]; e.Start.IsZero() && e.Position == 0 {
			position++
			e.Position, e.Start = position, start
			f.Sims[id] = e
		}
	}
	if snap.Pool.Slots > 0 && !snap.Settings.Paused {
		f.play(snap, chunks, queue)
	}
	for _, s := range snap.Sims {
		queue(s.ID, time.Time{})
	}
	return f
}

func (f Forecast) play(snap schedule.Snapshot, chunks int, started func(id string, at time.Time)) {
	finished := func(id string, at time.Time) {
		e := f.Sims[id]
		e.Finish = at
		f.Sims[id] = e
	}
	fleet := fork(snap, snap.Pool.Slots)
	fleet.OnStart = func(id string) { started(id, fleet.Now()) }
	fleet.OnEnd = func(r *sim.Record) { finished(r.ID, fleet.Now()) }
	fleet.Run(endOfTime(snap), func() bool { return fleet.Core.Counters().Dispatched > chunks })

	// Whatever is left shares the pool to the end.
	rest := fleet.Core.Snapshot(fleet.Now())
	work := 0.0
	for _, s := range rest.Sims {
		work += s.Work()
	}
	for _, s := range rest.Sims {
		seconds := min(s.Work()*float64(len(rest.Sims)), work) / float64(snap.Pool.Slots)
		started(s.ID, fleet.Now())
		finished(s.ID, fleet.Now().Add(sim.Duration(seconds)))
	}
}

// fork returns a fleet of the given size in the snapshot's state.
func fork(snap schedule.Snapshot, nodes int) *virtual.Fleet {
	paces := make(map[string]float64, len(snap.Sims))
	for _, s := range snap.Sims {
		paces[s.ID] = s.Pace
	}
	core, running := snap.Fork()
	fleet := virtual.New(core, snap.Time)
	fleet.Pace = func(id string) float64 { return paces[id] }
	for _, r := range running {
		fleet.Resume(r)
	}
	fleet.Resize(nodes)
	return fleet
}

func endOfTime(snap schedule.Snapshot) time.Time { return snap.Time.AddDate(10, 0, 0) }
