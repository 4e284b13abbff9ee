// Package forecast predicts when sims will start and finish, and how many nodes
// they need. It simulates the present queue to its end, with the real scheduling
// code and the measured speeds.
//
// This package is not meant for other programs. It stays importable only because
// a release exported it.
package forecast

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxForecastChunks bounds the chunks that one forecast simulates. Later work is extrapolated.
const maxForecastChunks = 50_000

// Forecast is what would happen if no more sims arrived and the pool stayed as it is.
type Forecast struct {
	// Sims is by ID. It has no predicted times while there are no nodes, or the queue is paused.
	Sims map[string]Expected
}

// Expected is the prediction for one sim.
type Expected struct {
	// Position counts from 1 among the sims that have not started, and is 0 for the others.
	Position      int
	Start, Finish time.Time
	Options       sim.Options
}

// Of returns the forecast for a snapshot.
func Of(snap schedule.Snapshot) Forecast { return predict(snap, maxForecastChunks) }

func predict(snap schedule.Snapshot, chunks int) Forecast {
	f := Forecast{Sims: make(map[string]Expected, len(snap.Sims))}
	for _, s := range snap.Sims {
		f.Sims[s.ID] = Expected{Start: s.Started, Options: s.Options}
	}
	position := 0
	started := func(id string, start time.Time) {
		if e := f.Sims[id]; e.Start.IsZero() && e.Position == 0 {
			position++
			e.Position, e.Start = position, start
			f.Sims[id] = e
		}
	}
	if snap.Pool.Slots > 0 && !snap.Settings.Paused {
		f.simulate(snap, chunks, started)
	}
	for _, s := range snap.Sims {
		started(s.ID, time.Time{})
	}
	return f
}

// simulate runs the queue for at most so many chunks, and fills in the finish times.
func (f Forecast) simulate(snap schedule.Snapshot, chunks int, started func(id string, at time.Time)) {
	finished := func(id string, at time.Time) {
		e := f.Sims[id]
		e.Finish = at
		f.Sims[id] = e
	}
	fleet := fork(snap, snap.Pool.Slots)
	fleet.OnStart = func(id string) { started(id, fleet.Now()) }
	fleet.OnEnd = func(r *sim.Record) { finished(r.ID, fleet.Now()) }
	fleet.Run(endOfTime(snap), func() bool { return fleet.Core.Counters().Dispatched > chunks })

	// Sims that are left after the limit on chunks are taken to share the pool equally.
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
