package virtual

import (
	"time"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// The overhead of a chunk, as measured with a real Nomad: from placement until
// SimC starts, and from its end until the slot is free.
const (
	launchDelay  = 150 * time.Millisecond
	releaseDelay = 250 * time.Millisecond
)

const (
	firstReport = 400 * time.Millisecond
	reportEvery = time.Second
)

// The values of job.slot for a job that holds no slot.
const (
	noSlotYet = 0
	slotFreed = -1
)

// job is one attempt in the model of Nomad, with its worker.
type job struct {
	schedule.Order
	id string
	// slot is the index in Fleet.placed plus 1, or noSlotYet, or slotFreed.
	slot int
	// began is when SimC started, and seconds how long it takes to finish.
	began   time.Time
	seconds float64
	outcome *schedule.Outcome
	// purged is set once the job has been removed from Nomad.
	purged bool
}

func (j *job) running() bool { return !j.purged && j.outcome == nil }

func (f *Fleet) newJob(o schedule.Order) *job {
	j := &job{Order: o, id: o.Attempt.String(), seconds: o.Work.Units(o.Round) * f.Pace(o.Attempt.Sim)}
	f.jobs[j.id] = j
	return j
}

// Resume adds an attempt that was already running when the Scheduler was forked.
func (f *Fleet) Resume(r schedule.Resumed) {
	j := f.newJob(r.Order)
	f.occupy(j)
	j.began = f.now.Add(sim.Duration(r.Seconds - j.seconds))
	f.simulating++
	f.After(sim.Duration(r.Seconds), func() { f.finish(j) })
}

// begin starts a placed job's SimC.
func (f *Fleet) begin(j *job) {
	if !j.running() {
		return
	}
	j.began = f.now
	f.simulating++
	if f.OnStart != nil {
		f.OnStart(j.Attempt.Sim)
	}
	f.After(sim.Duration(j.seconds), func() { f.finish(j) })
	if f.Reports {
		var report func()
		report = func() {
			switch {
			case !j.running():
			case f.Core.Reported(j.Attempt, j.progress(f.now), f.now):
				f.interrupt(j)
			default:
				f.After(reportEvery, report)
			}
		}
		f.After(firstReport, report)
	}
}

// progress is what the job's worker would report now, if all sets took equally long.
func (j *job) progress(now time.Time) schedule.Progress {
	p := schedule.Progress{Baseline: 1, Seconds: now.Sub(j.began).Seconds()}
	all, baseline := j.Work.Units(j.Round), j.Work.BaselineUnits()
	if done := all * min(p.Seconds/j.seconds, 1); done < baseline {
		p.Baseline = done / baseline
	} else if all > baseline {
		p.Sets = float64(j.Work.Span.Len()) * (done - baseline) / (all - baseline)
	}
	return p
}

func (f *Fleet) finish(j *job) {
	f.upload(j, &schedule.Outcome{Ending: schedule.Finished, Baseline: j.Work.Baseline != nil, Simulated: j.Work.Span, Seconds: j.seconds})
}

// interrupt stops a job early, with the sets that it has finished as its result.
func (f *Fleet) interrupt(j *job) {
	o := &schedule.Outcome{Ending: schedule.Interrupted}
	if !j.began.IsZero() {
		o.Simulated, _ = j.Work.Span.Cut(int(j.progress(f.now).Sets))
		o.Baseline = j.Work.Baseline != nil && o.Simulated.Len() > 0
	}
	f.upload(j, o)
}

// stopSimulating takes a job that is about to end out of the count of simulating nodes.
func (f *Fleet) stopSimulating(j *job) {
	if j.running() && !j.began.IsZero() {
		f.simulating--
	}
}

func (f *Fleet) upload(j *job, o *schedule.Outcome) {
	if j.running() {
		f.stopSimulating(j)
		j.outcome = o
		f.Core.Uploaded(j.Attempt, f.now)
		f.After(releaseDelay, func() { f.free(j) })
	}
}

// Reclaim takes the node with the given index, below Nodes, out of the pool
// with a notice: a chunk on it saves its finished sets.
func (f *Fleet) Reclaim(node int) {
	if node < len(f.placed) {
		f.interrupt(f.placed[node])
	}
	f.Resize(f.nodes - 1)
}
