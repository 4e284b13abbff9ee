package leader

import (
	"slices"

	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// startup is the seconds that SimC takes to read its input.
	startup = 0.2
	// stall is the seconds until a worker takes SimC for hung.
	stall = 12.0
)

// flaw is what is wrong with a set or the base actor.
type flaw int

const (
	sound flaw = iota
	// named and unnamed end SimC with an error, before it simulates anything.
	named
	unnamed
	// crashes and hangs do so in their turn, and are then the suspect.
	crashes
	hangs
	// crashesUnseen leaves no suspect.
	crashesUnseen
)

// result is a bundle in S3, as the dispatcher judges it.
type result struct {
	schedule.Outcome
	order     schedule.Order
	truncated bool
	byBadNode bool
}

// unfinished is what the result leaves of its chunk's sets.
func (r *result) unfinished() sim.Span { return r.order.Work.Span.Without(r.Simulated).Without(r.Bad) }

// run is one SimC process. Its times are seconds since its start.
type run struct {
	story *story
	order schedule.Order
	sets  []int
	// positions are in the order in which SimC runs them, and ends says when each is finished.
	positions []int
	ends      []float64
	// baseline is when the baseline is finished, and length when the process ends by itself.
	baseline, length float64

	// defect is the node's, if it strikes this run.
	defect defect
	flaw   flaw
	// culprit is the index in positions at which flaw strikes, or -1 for the base actor.
	culprit int
	// fluke says that the input is not to blame.
	fluke bool
}

func (w *world) newRun(o schedule.Order, n *node) *run {
	s := w.story(o.Attempt.Sim)
	r := &run{story: s, order: o, sets: w.setsOf(s, o.Round), positions: slices.Collect(o.Work.Span.All())}
	w.rand.Shuffle(len(r.positions), func(i, j int) { r.positions[i], r.positions[j] = r.positions[j], r.positions[i] })
	pace := s.pace * n.slowness
	r.baseline = startup + o.Work.BaselineUnits()*pace
	if s.baselineRuns > 0 {
		r.baseline = startup + (r.baseline-startup)*float64(s.baselineRuns)/announcedRuns
	}
	r.length = r.baseline
	if s.laterRounds > 0 && o.Round.Number > 1 {
		pace *= s.laterRounds
	}
	for _, p := range r.positions {
		r.length += float64(o.Round.Iterations(p)+sim.StartCost) * o.Work.Share() * pace
		r.ends = append(r.ends, r.length)
	}
	r.flaw, r.culprit = s.base, -1
	for i, p := range r.positions {
		if f := s.flaws[r.sets[p]]; f != sound && (r.flaw == sound || f <= unnamed && r.flaw > unnamed && r.culprit >= 0) {
			r.flaw, r.culprit = f, i
		}
	}
	if r.meetDefect(n.defect); r.defect != healthy {
		r.length = startup
		return r
	}
	if r.flaw == sound && w.strikes("fluke in SimC", w.odds.engine) {
		r.flaw, r.fluke = oneOf(w, crashes, crashesUnseen, hangs), true
		if r.culprit = w.rand.IntN(len(r.positions)+1) - 1; o.Work.Baseline == nil {
			r.culprit = max(r.culprit, 0)
		}
	}
	r.crashAtRandom(w)
	switch {
	case r.flaw == named || r.flaw == unnamed:
		r.length = startup
	case r.flaw == hangs:
		r.length = r.reached() + stall
	case r.flaw != sound:
		r.length = r.reached()
	}
	return r
}

// crashAtRandom gives the baseline, and each set that SimC gets to, its chance to crash.
func (r *run) crashAtRandom(w *world) {
	first, end := 0, len(r.positions)
	if r.order.Work.Baseline != nil {
		first = -1
	}
	if r.flaw == named || r.flaw == unnamed {
		return
	} else if r.flaw != sound {
		end = r.culprit
	}
	for i := first; i < end; i++ {
		if w.strikes("random crash in a set", w.odds.eachSet) {
			r.flaw, r.culprit, r.fluke = crashes, i, true
			return
		}
	}
}

// reached is when SimC comes to the culprit.
func (r *run) reached() float64 {
	switch r.culprit {
	case -1:
		return startup
	case 0:
		return r.baseline
	}
	return r.ends[r.culprit-1]
}

// finished is how many sets have ended by a time.
func (r *run) finished(at float64) int {
	if r.defect != healthy {
		return 0
	}
	n, _ := slices.BinarySearch(r.ends, at)
	if r.flaw != sound {
		return min(n, max(r.culprit, 0))
	}
	return n
}

func (r *run) progress(at float64) schedule.Progress {
	p := schedule.Progress{Seconds: at - startup}
	if r.flaw != sound {
		at = min(at, r.reached())
	}
	if r.baseline > startup {
		p.Baseline = min((at-startup)/(r.baseline-startup), 1)
	}
	if n := r.finished(at); at > r.baseline && n < len(r.ends) {
		began := r.baseline
		if n > 0 {
			began = r.ends[n-1]
		}
		p.Sets = float64(n) + min((at-began)/(r.ends[n]-began), 0.99)
	}
	return p
}

// report is the result of a run that has written its first n sets to its report.
func (r *run) report(ending schedule.Ending, n int, at float64) *result {
	for _, p := range r.positions[:n] {
		r.story.simulated[r.sets[p]]++
	}
	return &result{order: r.order, Outcome: schedule.Outcome{
		Ending: ending, Simulated: sim.SpanOf(slices.Sorted(slices.Values(r.positions[:n]))...),
		Baseline: r.order.Work.Baseline != nil && (n > 0 || ending == schedule.Finished),
		Runs:     n, Seconds: max(at-startup, 0), Startup: startup,
	}}
}

func (r *run) interrupt(at float64) *result {
	return r.report(schedule.Interrupted, r.finished(min(at, r.length)), at)
}

func (r *run) end() *result {
	var res *result
	switch {
	case r.defect != healthy:
		return r.failOnDefect()
	case r.flaw == sound:
		r.story.runs += len(r.positions)
		return r.report(schedule.Finished, len(r.positions), r.length)
	case r.flaw == hangs:
		res = r.report(schedule.Crashed, max(r.culprit, 0), r.length)
		res.Message = "no progress"
	case r.flaw > unnamed:
		res = r.report(schedule.Crashed, 0, r.length)
		res.Message = "segmentation fault"
	default:
		res = r.report(schedule.Rejected, 0, r.length)
		res.Message = "invalid item"
	}
	if res.Ending == schedule.Crashed {
		res.Runs = r.culprit + 1
		r.story.runs += res.Runs
	}
	if r.culprit >= 0 {
		switch culprit := sim.SpanOf(r.positions[r.culprit]); r.flaw {
		case named:
			res.Bad = culprit
		case crashes, hangs:
			res.Suspect = culprit
		}
	}
	if r.fluke {
		r.blame(res)
	}
	return res
}

// blame notes what looks guilty of a fluke: the suspect, or what was left alone.
func (r *run) blame(res *result) {
	left, baseline := res.unfinished(), r.order.Work.Baseline != nil && !res.Baseline
	switch {
	case res.Suspect.Len() > 0:
		r.story.flukes[r.sets[res.Suspect.Lo]]++
	case left.Len() == 1 && !baseline:
		r.story.flukes[r.sets[left.Lo]]++
	case left.Len() == 0:
		r.story.flukes[baseActor]++
	}
}
