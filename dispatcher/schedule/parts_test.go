package schedule_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func TestABadPieceLeavesTheShortRunsThatItSharesWithOthers(t *testing.T) {
	const bad = 1
	cfg := settings.Default()
	cfg.Overcommit = 0
	core, now := schedule.New(cfg), time.Now()
	core.SetPool(sim.Pool{Slots: 1})
	core.Listed(nil, now, now)
	record := newRecord("a", 3, nil, now)
	record.Input.OnePrecision, record.Options.ChunkSize, record.Round.RunLength = true, 3, 1000
	core.Admit(record)

	tried := make([]int, 3)
	for range 20 {
		now = now.Add(time.Minute)
		for _, task := range core.Decide(now).Tasks {
			if purge, is := task.(schedule.Purge); is {
				core.Purged(purge)
			}
			dispatch, is := task.(schedule.Dispatch)
			if !is {
				continue
			}
			span := dispatch.Work.Span
			outcome := schedule.Outcome{Ending: schedule.Finished, Simulated: span}
			if span.Has(bad) {
				span = sim.SpanOf(bad)
				outcome = schedule.Outcome{Ending: schedule.Rejected, Bad: span}
			}
			for position := range span.All() {
				tried[position]++
			}
			core.Dispatched(dispatch, dispatch.Attempt.String(), now)
			core.Collected(schedule.Collect{Order: dispatch.Order}, &outcome, now)
		}
		core.Listed(nil, now, now)
	}
	assert.Equal(t, []int{4, 1, 4}, tried)
}

func TestWorkWhoseFullReportWasCutOffRunsAgainWithABriefOne(t *testing.T) {
	core, now := schedule.New(settings.Default()), time.Now()
	core.SetPool(sim.Pool{Slots: 1})
	core.Listed(nil, now, now)
	core.Admit(newRecord("a", 0, &sim.Baseline{Units: 4000}, now))
	var brief []bool
	for range 3 {
		for _, task := range core.Decide(now).Tasks {
			switch task := task.(type) {
			case schedule.Purge:
				core.Purged(task)
			case schedule.Dispatch:
				brief = append(brief, task.Brief)
				core.Dispatched(task, task.Attempt.String(), now)
				if !task.Brief {
					core.Collected(schedule.Collect{Order: task.Order}, &schedule.Outcome{Ending: schedule.Interrupted, TryBrief: true}, now)
				}
			}
		}
	}
	assert.Equal(t, []bool{false, true}, brief)
}
