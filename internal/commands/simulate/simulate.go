// Package simulate plays a day of sims through the real decision code on a
// virtual clock, for planning capacity.
package simulate

import (
	"context"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/simfleet/simfleet/dispatcher/forecast"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/dispatcher/virtual"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// nodeNoise is the standard deviation of a chunk's pace, as a fraction of its sim's.
	nodeNoise = 0.05
	// predictAfter is when a sim's prediction is taken, counted from its start:
	// the dispatcher's first forecast after the worker's first report.
	predictAfter = time.Second
)

// Scenario is one experiment.
type Scenario struct {
	Load     Load
	Settings settings.Settings
	// FirstComeFirstServed replaces tiers and fair shares with the order of arrival.
	FirstComeFirstServed bool
	Pool                 Pool
	// PredictOneIn checks the forecast for one in so many sims, or none if 0. Each
	// check simulates the whole queue, so checking all would be slow.
	PredictOneIn int
	// PredictFrom leaves out the sims that take less than this on one node.
	PredictFrom time.Duration
}

// run is a scenario under way.
type run struct {
	Scenario
	midnight time.Time
	fleet    *virtual.Fleet
	random   *rand.Rand
	kinds    []Kind
	sims     map[string]*trackedSim
	result   Result
	// arriving is false once the load's last sim has come.
	arriving bool
	booting  []*boot
}

// trackedSim is an accepted sim that has not ended.
type trackedSim struct {
	arrival
	// pace is the seconds that a unit really takes.
	pace float64
	// started is when its first chunk began, and predicted its forecast finish, if one was taken.
	started, predicted time.Time
}

// Run plays a scenario until its last sim has ended.
func Run(ctx context.Context, s Scenario) (Result, error) {
	s.Settings.Paused = false // they may be those of a cluster that is paused just now
	core := schedule.New(s.Settings)
	if s.FirstComeFirstServed {
		core = schedule.NewFirstComeFirstServed(s.Settings)
	}
	from, _ := s.Load.span()
	r := &run{
		Scenario: s, midnight: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC), random: rand.New(rand.NewPCG(s.Load.Seed, 2)),
		kinds: Kinds(), sims: map[string]*trackedSim{}, arriving: true,
	}
	r.result = newResult(s.Settings, len(r.kinds))
	r.fleet = virtual.New(core, r.midnight.Add(from))
	r.fleet.Reports, r.fleet.OnStart, r.fleet.OnEnd = true, r.started, r.ended
	r.fleet.Pace = func(id string) float64 { return r.sims[id].pace * (1 + nodeNoise*r.random.NormFloat64()) }

	next, stop := iter.Pull(s.Load.arrivals())
	defer stop()
	r.scheduleArrival(next)
	r.startPool()
	steps := 0
	r.fleet.Run(r.midnight.AddDate(1, 0, 0), func() bool {
		steps++
		return !r.arriving && len(r.sims) == 0 || steps%4096 == 0 && ctx.Err() != nil
	})
	r.result.Usage, r.result.Counters = r.fleet.Usage, core.Counters()
	return r.result, ctx.Err()
}

func (r *run) timeOfDay() time.Duration { return r.fleet.Now().Sub(r.midnight) }

// scheduleArrival schedules the next arrival.
func (r *run) scheduleArrival(next func() (arrival, bool)) {
	a, ok := next()
	if r.arriving = ok; ok {
		r.fleet.After(a.at-r.timeOfDay(), func() {
			r.submit(a)
			r.scheduleArrival(next)
		})
	}
}

func (r *run) submit(a arrival) {
	tier, _ := r.Settings.Tier("")
	if a.premium {
		tier, _ = r.Settings.Tier("premium")
	}
	kind := r.kinds[a.kind]
	record := a.record(kind, tier.Name, r.fleet.Now())
	if r.fleet.Core.Refuses(record) != nil {
		r.result.tier(tier.Name).Refused++
		return
	}
	r.result.WorkHours += kind.Alone.Hours()
	r.sims[record.ID] = &trackedSim{arrival: a, pace: kind.Alone.Seconds() / record.UnitsLeft()}
	r.fleet.Core.Admit(record)
}

func (r *run) started(id string) {
	f := r.sims[id]
	if !f.started.IsZero() {
		return
	}
	f.started = r.fleet.Now()
	if r.PredictOneIn > 0 && f.number%r.PredictOneIn == 0 && r.kinds[f.kind].Alone >= r.PredictFrom {
		r.fleet.After(predictAfter, func() { f.predicted = forecast.FinishOf(r.fleet.Core.Snapshot(r.fleet.Now()), id) })
	}
}

func (r *run) ended(record *sim.Record) {
	f := r.sims[record.ID]
	delete(r.sims, record.ID)
	tier, _ := r.Settings.Tier(record.Options.Tier)
	wait := f.started.Sub(record.Submitted)
	r.result.tier(tier.Name).add(wait, wait <= tier.StartGoal, record.Ended.Sub(record.Submitted) <= tier.Deadline(r.kinds[f.kind].Alone))
	if !f.predicted.IsZero() {
		p := &r.result.Predictions[f.kind]
		p.Checked++
		if math.Abs(f.predicted.Sub(record.Ended).Seconds()) <= 0.2*record.Ended.Sub(f.started).Seconds() {
			p.Close++
		}
	}
}
