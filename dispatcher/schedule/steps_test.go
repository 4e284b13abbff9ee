package schedule_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// These tests step a Scheduler by hand. Those in package leader run it inside the
// real loop, among models of Consul, Nomad and S3.

// consulLimit is the most bytes that Consul stores under a key.
const consulLimit = 512 << 10

// newRecord is a sim of one round, whose sets take 4,000 iterations each.
func newRecord(id string, sets int, baseline *sim.Baseline, now time.Time) *sim.Record {
	return &sim.Record{
		ID: id, State: sim.Queued, Submitted: now, Options: sim.Options{User: "ann", Tier: "public"}, Input: sim.Input{Sets: sets},
		Round: sim.Round{Number: 1, Last: true, Groups: []sim.Group{{Pieces: sets, Iterations: 4000}}},
		Todo:  []sim.Work{{Baseline: baseline, Span: sim.Span{Hi: sets}}},
	}
}

func TestASimThatWaitedForOneOfBadSetsRuns(t *testing.T) {
	cfg := settings.Default()
	cfg.Tiers[1].MaxRunningPerUser = 1
	core, now := schedule.New(cfg), time.Now()
	core.SetPool(sim.Pool{Slots: 1})
	core.Listed(nil, now, now)
	core.Admit(newRecord("bad", 1, nil, now))
	first := core.Decide(now).Tasks[0].(schedule.Dispatch)
	core.Dispatched(first, "job", now)

	// In one step, the second sim arrives and the first turns out to be bad.
	core.Admit(newRecord("next", 1, &sim.Baseline{Units: 4000}, now))
	core.Collected(schedule.Collect{Order: first.Order}, &schedule.Outcome{Ending: schedule.Rejected, Bad: sim.SpanOf(0)}, now)
	core.Decide(now)
	core.Decide(now.Add(time.Second))

	assert.True(t, core.InFlight(sim.Attempt{Sim: "next", Chunk: 1, Number: 1}))
}

// The chunks of the largest sim on a large pool all crash, and are halved again
// and again. Holes in its spans could add a third of Consul's limit.
func TestTheLargestRecordFitsConsul(t *testing.T) {
	core, now := schedule.New(settings.Default()), time.Now()
	core.SetPool(sim.Pool{Slots: 2000})
	core.Listed(nil, now, now)
	large := newRecord("large", 1_000_000, &sim.Baseline{Units: 4000}, now)
	large.Options.ChunkSize = 600
	core.Admit(large)
	var flying []schedule.Dispatch
	largest := 0
	for wave := range 8 {
		for tasks := core.Decide(now).Tasks; len(tasks) > 0; tasks = core.Decide(now).Tasks {
			for _, task := range tasks {
				switch task := task.(type) {
				case schedule.Dispatch:
					flying = append(flying, task)
					core.Dispatched(task, task.Attempt.String(), now)
				case schedule.Purge:
					core.Purged(task)
				case schedule.Seal:
					core.Sealed(task, "page")
				}
			}
		}
		view, _ := core.View("large")
		data, err := json.Marshal(view.Record)
		require.NoError(t, err)
		largest = max(largest, len(data))

		require.NotEmpty(t, flying)
		for _, d := range flying {
			o := &schedule.Outcome{Ending: schedule.Crashed}
			if wave == 0 {
				o = &schedule.Outcome{Ending: schedule.Interrupted, Baseline: true, Simulated: sim.SpanOf(d.Work.Span.Lo)}
			}
			core.Collected(schedule.Collect{Order: d.Order}, o, now)
		}
		flying = nil
	}
	assert.Less(t, largest, consulLimit/2)
}
