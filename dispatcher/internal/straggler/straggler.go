// Package straggler finds running attempts that hold their sim up, and chooses a
// remedy: stop the attempt early and spread its unfinished work over idle slots,
// or run a backup attempt beside it. Stopping is preferred because it keeps the
// finished sets, which a backup repeats.
package straggler

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/dispatcher/internal/sizing"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// rescheduleSeconds is the time from deciding to run work elsewhere until it runs.
	rescheduleSeconds = 1.0
	// minSpeedupToMove is how many times sooner work must end elsewhere to be moved.
	minSpeedupToMove = 1.5
)

// Candidate is an attempt that holds a slot and is the only one of its chunk.
type Candidate struct {
	Work     sim.Work
	Progress *Tracker
	// Sizer estimates times for the attempt's sim.
	Sizer *sizing.Sizer
	// Stopping says that the worker was already asked to stop early.
	Stopping bool
	// SimRestarted says that an attempt of the sim was once stopped before it had
	// saved a set. That is allowed only once, or the sim might never advance.
	SimRestarted bool
}

// Remedy is what to do about a straggler.
type Remedy int

// The remedies.
const (
	// Wait leaves the attempt alone.
	Wait Remedy = iota
	// StopEarly has the worker save its finished sets and stop. The rest is cut anew.
	StopEarly
	// Backup runs a second attempt of the chunk. The first result counts.
	Backup
)

// CanStopEarly reports whether work that is stopped could be cut differently.
// Work that is narrowing down a failure must run as it was cut.
func CanStopEarly(w sim.Work, rules sim.CutRules) bool { return rules.SizedByTime() && !w.Careful }

// Straggles reports whether the attempt may be worth a remedy, and if so the
// seconds that it still needs. Those are infinite if its worker has fallen silent.
func (c *Candidate) Straggles(now time.Time) (remaining float64, straggles bool) {
	switch {
	case c.Progress.silent(now):
		return math.Inf(1), true
	case c.Stopping || c.Progress.Done.Pace() <= 0:
		return 0, false
	}
	expected := c.Sizer.Seconds(c.Work)
	remaining = c.Progress.Remaining(expected, now)
	return remaining, worthMoving(remaining, min(c.Sizer.MinSeconds(), expected))
}

// Remedy chooses what to do, given the remaining seconds from Straggles and the
// number of idle slots. It also returns how many of those the remedy takes.
func (c *Candidate) Remedy(remaining float64, idle int) (remedy Remedy, slots int) {
	silent := math.IsInf(remaining, 1) // such a worker would not get the request to stop
	spread, used := c.spread(idle + 1) // the attempt's own slot would be free too
	switch {
	case !silent && worthMoving(remaining, spread):
		return StopEarly, max(used-1, 1)
	case worthMoving(remaining, c.Sizer.Seconds(c.Work)):
		return Backup, 1
	}
	return Wait, 0
}

// LossIfStopped is the seconds of work that stopping the attempt now would throw
// away. It is infinite if the work would only come back as a chunk that is as long.
func (c *Candidate) LossIfStopped() float64 {
	sets, saved, done := c.Progress.Latest.Sets, float64(c.Progress.SavedSets), c.Progress.Done
	switch {
	case !CanStopEarly(c.Work, c.Sizer.Rules):
		return math.Inf(1)
	case saved >= 1:
		return done.Seconds * (sets - saved) / sets
	case c.SimRestarted || c.Work.Baseline.SmallestPart()*done.Pace() > c.Sizer.Target:
		return math.Inf(1)
	}
	if _, slots := c.Sizer.Spread(c.Work, math.MaxInt); slots == 0 {
		return math.Inf(1)
	}
	return done.Seconds
}

func worthMoving(secondsHere, secondsElsewhere float64) bool {
	return secondsHere > minSpeedupToMove*(secondsElsewhere+rescheduleSeconds)
}

// spread is how long the attempt's unsaved work would take if it were stopped and
// cut for the given slots, and how many it would use. The time is infinite if
// that is not possible.
func (c *Candidate) spread(slots int) (seconds float64, used int) {
	saved := c.Progress.SavedSets
	if c.Stopping || !CanStopEarly(c.Work, c.Sizer.Rules) || saved == 0 && c.SimRestarted {
		return math.Inf(1), 0
	}
	unsaved := c.Work
	if _, unsaved.Span = unsaved.Span.Cut(saved); saved > 0 {
		unsaved.Baseline = nil // SimC runs the baseline before the first set
	}
	return c.Sizer.Spread(unsaved, slots)
}
