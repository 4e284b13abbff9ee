package forecast

import (
	"strconv"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/traffic"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// maxArrivals bounds the future sims that one forecast simulates.
const maxArrivals = 3000

// arrival is a sim that is expected, with its time from the snapshot's.
type arrival struct {
	after time.Duration
	traffic.Sample
}

// expectedArrivals lists the sims that will come if the recent traffic goes on.
func expectedArrivals(snap schedule.Snapshot) []arrival {
	if len(snap.Sims) == 0 {
		return nil
	}
	var arrivals []arrival
	for after, sample := range snap.Traffic.Expected(snap.Time) {
		if arrivals = append(arrivals, arrival{after, sample}); len(arrivals) == maxArrivals {
			break
		}
	}
	return arrivals
}

// submit has the arrivals enter a fleet that has not run yet, each at its time.
func submit(fleet *virtual.Fleet, arrivals []arrival) {
	start, livePace, paces := fleet.Now(), fleet.Pace, map[string]float64{}
	fleet.Pace = func(id string) float64 {
		if pace, ok := paces[id]; ok {
			return pace
		}
		return livePace(id)
	}
	var expect func(i int)
	expect = func(i int) {
		if i == len(arrivals) {
			return
		}
		fleet.After(start.Add(arrivals[i].after).Sub(fleet.Now()), func() {
			// No real sim's ID has a space.
			if r := arrivals[i].record("expected "+strconv.Itoa(i), fleet.Now()); fleet.Core.Refuses(r) == nil {
				paces[r.ID] = arrivals[i].Pace
				fleet.Core.Admit(r)
			}
			expect(i + 1)
		})
	}
	expect(0)
}

// record makes a plain sim whose baseline and sets share the arrival's work equally.
func (a arrival) record(id string, now time.Time) *sim.Record {
	each := a.Units / float64(a.Sets+1)
	return &sim.Record{
		ID: id, State: sim.Queued, Submitted: now,
		Options: sim.Options{Tier: a.Tier, User: a.User},
		Input:   sim.Input{Sets: a.Sets, Divisible: true},
		Round:   sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: a.Sets, Iterations: max(int(each)-sim.StartCost, 1)}}},
		Todo:    []sim.Work{{Baseline: &sim.Baseline{Units: each}, Span: sim.Span{Hi: a.Sets}}},
	}
}
