package straggler

import (
	"math"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// MaxSilence is how long a worker may report nothing before its node is suspect.
// Workers report every second, whereas Nomad takes 20 s or more to miss a node.
const MaxSilence = 5 * time.Second

// maxStartup is how long a worker may report without SimC having begun to simulate before its node is suspect.
// A worker of the first release does so for half an hour if it cannot reach S3.
const maxStartup = 2 * time.Minute

// Report is a worker's progress report.
type Report struct {
	// Baseline is the finished fraction of the baseline, and Sets the number of
	// finished sets plus the fraction of the current one.
	Baseline, Sets float64
	// Seconds is the time since SimC began to simulate.
	Seconds float64
	// RunsPerSet is the mean number of SimC runs that a set is divided into, or 0 if none is divided.
	RunsPerSet float64
}

// Tracker follows the progress of one attempt.
type Tracker struct {
	// Placed is when the attempt got its slot, and LastContact when its worker last sent anything.
	Placed, LastContact time.Time
	// Latest is the latest report, and Done the work that it stands for.
	Latest Report
	Done   sim.Timing
	// SavedSets is about how many sets would count if the attempt were stopped now.
	SavedSets int
	// secondsLeft is how long the rest would take at the pace of Done, counted from the report.
	secondsLeft float64
}

// Record stores a progress report on the given work, and updates the estimated time left.
func (t *Tracker) Record(r Report, w sim.Work, round sim.Round, now time.Time) {
	all, units := w.Units(round), w.BaselineUnits()*min(r.Baseline, 1)
	if n := float64(w.Span.Len()); n > 0 {
		finished := min(r.Sets/n, 1)
		units += (all - w.BaselineUnits()) * finished
		// A set counts only with all of its runs, and SimC takes the runs in no useful order.
		t.SavedSets = int(r.Sets * math.Pow(finished, max(r.RunsPerSet-1, 0)))
	}
	t.LastContact, t.Latest, t.Done = now, r, sim.Timing{Units: units, Seconds: r.Seconds}
	t.secondsLeft = (all - units) * t.Done.Pace()
}

// Remaining is the seconds that a placed attempt still needs at its own pace.
// Until it has reported a pace, the whole of it is taken to need the expected seconds.
func (t *Tracker) Remaining(expected float64, now time.Time) float64 {
	if t.Done.Pace() == 0 {
		return max(expected-now.Sub(t.Placed).Seconds(), 0)
	}
	return max(t.secondsLeft-now.Sub(t.LastContact).Seconds(), 0)
}

// Overdue reports whether an attempt of so many pieces has run for longer than
// the target seconds, is far from done, and has finished sets to save. Stopping
// it then keeps a wrong guess of speed from putting much work at risk, or from
// keeping a slot from other sims.
func (t *Tracker) Overdue(pieces int, target float64) bool {
	piecesLeft := float64(pieces) - t.Latest.Sets
	return t.Latest.Sets >= 1 && piecesLeft > 1 && t.Latest.Seconds > target && t.secondsLeft > target/2
}

// Reporting is true while the worker reports, and has shown its pace.
func (t *Tracker) Reporting(now time.Time) bool { return t.Done.Pace() > 0 && !t.silent(now) }

func (t *Tracker) silent(now time.Time) bool {
	limit := now.Add(-MaxSilence)
	return t.LastContact.Before(limit) && t.Placed.Before(limit)
}

// StuckInStartup reports whether SimC should have begun to simulate by now, and has not.
func (t *Tracker) StuckInStartup(now time.Time) bool {
	return t.Latest.Seconds == 0 && now.Sub(t.Placed) > maxStartup
}

// SlicesThatFit returns how many of a baseline's slices take the target seconds at
// the attempt's pace, and whether the attempt has so many more that it should stop
// at once. A baseline saves nothing when it is stopped, so the sooner the better.
func (t *Tracker) SlicesThatFit(b *sim.Baseline, target float64) (n int, tooMany bool) {
	// SimC's first iterations are slow, so the pace of its first moments means little.
	const settlingSeconds, maxOverrun = 2.0, 1.5
	if !b.Splittable() || t.Latest.Baseline >= 1 || t.Latest.Seconds < min(settlingSeconds, target/2) {
		return 0, false
	}
	secondsLeft := (b.Units - t.Done.Units) * t.Done.Pace()
	return int(target / (b.SmallestPart() * t.Done.Pace())), secondsLeft > maxOverrun*target
}
