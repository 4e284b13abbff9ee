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

func forEachFlaw(t *testing.T, test func(*testing.T, flaw)) {
	for name, f := range map[string]flaw{
		"named": named, "unnamed": unnamed, "crashes": crashes, "hangs": hangs, "crashes unseen": crashesUnseen,
	} {
		t.Run(name, func(t *testing.T) { test(t, f) })
	}
}

func TestOneBadSetIsFoundAndTheOthersFinish(t *testing.T) {
	// One failure names it. A suspect runs alone twice more, beside the
	// baseline and the others. Bisection takes two chunks for each of 6 halvings.
	dispatches := map[flaw]int{named: 2, crashes: 5, hangs: 4, unnamed: 16, crashesUnseen: 17}
	forEachFlaw(t, func(t *testing.T, f flaw) {
		w := newWorld(t, 1, 1)
		s := w.submit(spec{sets: 64, chunkSize: 64, flaws: map[int]flaw{41: f}})

		assert.Equal(t, []int{41}, w.done(s))
		assert.Len(t, s.dispatches, dispatches[f])
	})
}

func TestABadBaseFailsTheSimAtOnce(t *testing.T) {
	w := newWorld(t, 1, 10)
	s := w.submit(spec{sets: 10_000, base: unnamed})

	assert.Equal(t, "the base actor cannot be simulated: invalid item", w.failed(s))
	assert.Less(t, len(s.dispatches), 4*w.leader.core.Window())
}

func TestASimOfBadSetsOnlyEndsWithoutAStorm(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		w := newWorld(t, 1, 10)
		s := w.submit(spec{sets: 5000, flaws: flawed(0, 5000, f)})

		assert.Contains(t, w.failed(s), "every set that was tried is bad")
		assert.Less(t, len(s.dispatches), 250)
	})
}

func TestAClusterOfBadSetsAtTheFrontDoesNotFailTheSim(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		w := newWorld(t, 1, 4)
		s := w.submit(spec{sets: 200, flaws: flawed(0, 150, f)})

		assert.ElementsMatch(t, s.all[:150], w.done(s))
	})
}

func TestManyBadSetsAtOnceAreNoProofThatAllAreBad(t *testing.T) {
	w := newWorld(t, 1, 30)
	s := w.submit(spec{sets: 100, chunkSize: 1, flaws: flawed(0, 40, named)})
	w.untilRunning(30)
	w.configure(func(cfg *settings.Settings) { cfg.Paused = true })
	w.pass(10 * time.Second)
	w.configure(func(cfg *settings.Settings) { cfg.Paused = false })

	assert.ElementsMatch(t, s.all[:40], w.done(s))
}

func TestANoticeForTheGoodProbesDoesNotFailTheSim(t *testing.T) {
	w := newWorld(t, 1, 40)
	s := w.submit(spec{sets: 200, each: time.Minute, flaws: flawed(0, 150, named)})
	w.pass(30 * time.Second)
	for _, n := range nodes(w) {
		w.drain(n)
	}
	w.pass(10 * time.Second)
	w.addNodes(40)

	assert.ElementsMatch(t, s.all[:150], w.done(s))
}

func TestTheManyPartsOfABadSetFailOnlyThatSet(t *testing.T) {
	forEachFlaw(t, func(t *testing.T, f flaw) {
		w := newWorld(t, 1, 8)
		s := w.submit(spec{sets: 3, each: 10 * time.Minute, divisible: true, flaws: map[int]flaw{0: f}})

		assert.Equal(t, []int{0}, w.done(s))
	})
}

func TestASimThatWaitedForOneOfBadSetsRuns(t *testing.T) {
	cfg := settings.Default()
	cfg.Tiers[1].MaxRunningPerUser = 1
	core, now := schedule.New(cfg), time.Now()
	core.SetPool(sim.Pool{Slots: 1})
	core.Listed(nil, now, now)
	core.Admit(newStory("bad", spec{sets: 1, rounds: 1, baselines: 1}).draft(now))
	first := core.Decide(now).Tasks[0].(schedule.Dispatch)
	core.Dispatched(first, "job", now)

	// In one step, the second sim arrives and the first turns out to be bad.
	core.Admit(newStory("next", spec{sets: 1}).draft(now))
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
	core.Admit(newStory("large", spec{sets: 1_000_000, chunkSize: 600}).draft(now))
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
