// Package forecast predicts when sims will start and finish, and how many nodes
// they need. It simulates the present queue to its end, with the real scheduling
// code and the measured speeds.
//
// This package is not meant for other programs. It stays importable only because
// a release exported it.
package forecast

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxForecastChunks bounds the chunks that one forecast simulates. Later work is extrapolated.
const maxForecastChunks = 50_000

// Forecast is what would happen if sims kept arriving as they have lately, and the pool stayed as it is.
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
func Of(snap schedule.Snapshot) Forecast {
	return predict(snap, maxForecastChunks, expectedArrivals(snap))
}

// FinishOf returns the finish that Of would give for one sim. It is quicker,
// because it simulates no further than that.
func FinishOf(snap schedule.Snapshot, id string) time.Time {
	f := Forecast{Sims: map[string]Expected{id: {}}}
	if snap.Pool.Slots > 0 && !snap.Settings.Paused {
		f.simulate(snap, maxForecastChunks, expectedArrivals(snap), func(string, time.Time) {})
	}
	return f.Sims[id].Finish
}

func predict(snap schedule.Snapshot, chunks int, arrivals []arrival) Forecast {
	f := Forecast{Sims: make(map[string]Expected, len(snap.Sims))}
	for _, s := range snap.Sims {
		f.Sims[s.ID] = Expected{Start: s.Started, Options: s.Options}
	}
	position := 0
	started := func(id string, start time.Time) {
		if e, live := f.Sims[id]; live && e.Start.IsZero() && e.Position == 0 {
			position++
			e.Position, e.Start = position, start
			f.Sims[id] = e
		}
	}
	if snap.Pool.Slots > 0 && !snap.Settings.Paused {
		f.simulate(snap, chunks, arrivals, started)
	}
	for _, s := range snap.Sims {
		started(s.ID, time.Time{})
	}
	return f
}

// simulate runs the queue until the forecast's sims have ended, or for at most so
// many chunks, and fills in their finish times.
func (f Forecast) simulate(snap schedule.Snapshot, chunks int, arrivals []arrival, started func(id string, at time.Time)) {
	unfinished := len(f.Sims)
	finished := func(id string, at time.Time) {
		if e, live := f.Sims[id]; live {
			e.Finish = at
			f.Sims[id] = e
			unfinished--
		}
	}
	fleet := fork(snap, snap.Pool.Slots)
	submit(fleet, arrivals)
	fleet.OnStart = func(id string) { started(id, fleet.Now()) }
	fleet.OnEnd = func(r *sim.Record) { finished(r.ID, fleet.Now()) }
	fleet.Run(endOfTime(snap), func() bool { return unfinished == 0 || fleet.Core.Counters().Dispatched > chunks })
	if unfinished == 0 {
		return
	}

	// Sims that are left after the limit on chunks are taken to share the pool equally.
	rest := fleet.Core.Snapshot(fleet.Now())
	work := 0.0
	for _, s := range rest.Sims {
		work += slotSeconds(s, snap.Settings.ChunkDuration)
	}
	for _, s := range rest.Sims {
		seconds := min(slotSeconds(s, snap.Settings.ChunkDuration)*float64(len(rest.Sims)), work) / float64(snap.Pool.Slots)
		started(s.ID, fleet.Now())
		finished(s.ID, fleet.Now().Add(sim.Duration(seconds)))
	}
}

// slotSeconds is the slot time that a sim still needs: its work, and the overhead
// of its chunks, which for a quick sim is most of it.
func slotSeconds(s schedule.SimSnapshot, chunkDuration time.Duration) float64 {
	work := s.Work()
	chunks := max(math.Ceil(work/chunkDuration.Seconds())-float64(len(s.Running)), 0)
	return work + chunks*(sizing.Turnaround+s.Speed.Startup)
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
