package straggler_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/dispatcher/internal/straggler"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

var start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// reported returns an attempt of 20 sets that should take a second each, and the
// time of its report that it has finished some of them.
func reported(sets, seconds float64) (straggler.Candidate, time.Time) {
	c := straggler.Candidate{
		Work: sim.Work{Span: sim.Span{Hi: 20}}, Progress: &straggler.Tracker{Placed: start},
		Sizer: &sizing.Sizer{
			Round: sim.Round{Groups: []sim.Group{{Pieces: 20, Iterations: 1000 - sim.StartCost}}},
			Pace:  0.001, Measured: true, Target: 60, Load: sizing.Load{Slots: 5, Attempts: 1, OwnAttempts: 1},
		},
	}
	now := start.Add(sim.Duration(seconds))
	c.Progress.Record(straggler.Report{Sets: sets, Seconds: seconds}, c.Work, c.Sizer.Round, now)
	return c, now
}

func TestRemedies(t *testing.T) {
	for name, test := range map[string]struct {
		sets, seconds float64
		silentFor     time.Duration
		rules         sim.CutRules
		restarted     bool
		want          straggler.Remedy
		slots         int
	}{
		"nearly done":                       {sets: 18, seconds: 18, want: straggler.Wait},
		"much left to spread":               {sets: 2, seconds: 2, want: straggler.StopEarly, slots: 4},
		"on time, and cannot be cut":        {sets: 2, seconds: 2, rules: sim.CutRules{OneChunk: true}, want: straggler.Wait},
		"slow, and cannot be cut":           {sets: 2, seconds: 10, rules: sim.CutRules{OneChunk: true}, want: straggler.Backup, slots: 1},
		"silent":                            {sets: 18, seconds: 18, silentFor: 6 * time.Second, want: straggler.Backup, slots: 1},
		"nothing saved for the first time":  {sets: 0.5, seconds: 0.5, want: straggler.StopEarly, slots: 4},
		"nothing saved for the second time": {sets: 0.5, seconds: 0.5, restarted: true, want: straggler.Wait},
	} {
		c, now := reported(test.sets, test.seconds)
		c.Sizer.Rules, c.SimRestarted = test.rules, test.restarted
		remedy, slots := straggler.Wait, 0
		if remaining, straggles := c.Straggles(now.Add(test.silentFor)); straggles {
			remedy, slots = c.Remedy(remaining, 4)
		}
		assert.Equal(t, test.want, remedy, name)
		assert.Equal(t, test.slots, slots, name)
	}
}

func TestRemainingUsesTheAttemptsOwnPaceOnceItIsKnown(t *testing.T) {
	unreported := straggler.Tracker{Placed: start}
	assert.InDelta(t, 17, unreported.Remaining(20, start.Add(3*time.Second)), 1e-9)

	c, now := reported(5, 10)
	assert.InDelta(t, 29, c.Progress.Remaining(20, now.Add(time.Second)), 1e-9)
}

func TestOverdueNeedsTimeSpentWorkLeftAndSomethingToSave(t *testing.T) {
	overdue := func(sets, seconds float64) bool {
		c, _ := reported(sets, seconds)
		return c.Progress.Overdue(20, 60)
	}
	assert.True(t, overdue(5, 61))
	assert.False(t, overdue(5, 59))
	assert.False(t, overdue(17, 61))
	assert.False(t, overdue(0.5, 61))
}

func TestStoppingLosesMoreOfSetsWithSeveralRuns(t *testing.T) {
	for runsPerSet, lostSeconds := range map[float64]float64{0: 0, 2: 5, 3: 8} {
		c, now := reported(10, 10)
		c.Progress.Record(straggler.Report{Sets: 10, Seconds: 10, RunsPerSet: runsPerSet}, c.Work, c.Sizer.Round, now)
		assert.InDelta(t, lostSeconds, c.LossIfStopped(), 1e-9, "%v runs for each set", runsPerSet)
	}
}
