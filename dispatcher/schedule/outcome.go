package schedule

import (
	"fmt"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Ending is why an attempt's SimC stopped.
type Ending int

// The endings of an attempt.
const (
	// Finished ran to its end.
	Finished Ending = iota
	// Interrupted was told to stop. That is nobody's fault.
	Interrupted
	// Rejected ended with an error of SimC's own, which will come again.
	Rejected
	// Crashed covers crashes, hangs, lack of memory and unusable reports,
	// which may not come again.
	Crashed
	// Broken never got as far as running SimC.
	Broken
)

// Outcome is a validated and pinned result. Its spans are disjoint parts of
// the attempt's work.
type Outcome struct {
	Bundle  string
	Ending  Ending
	Message string
	// Baseline says that the result holds the full baseline.
	Baseline bool
	// Simulated ran to their end, even if SimC then left them out of its
	// report. Bad were named in SimC's error.
	Simulated, Bad sim.Span
	// Suspect was in progress when SimC failed.
	Suspect sim.Span
	// Seconds is the time spent simulating, and Startup the time before that.
	Seconds, Startup float64
}

const (
	// maxStrikes fails work that has run alone: after two errors, or three crashes.
	maxStrikes = 3
	// maxMishaps fails a sim whose chunk cannot get a worker to run: after 5
	// that could not start SimC, or 20 that died. Lost nodes never count.
	maxMishaps   = 20
	brokenMishap = 4
)

// Collected answers a Collect, with nil if there was no valid result.
func (s *Scheduler) Collected(t Collect, o *Outcome, now time.Time) {
	f := s.flights[t.Attempt]
	if f == nil {
		return // withdrawn, or another attempt's result already counts
	}
	f.collecting = false
	switch {
	case o != nil && o.Ending == Broken:
		s.mishap(f, brokenMishap, o.Message, now)
	case o != nil:
		s.settle(f, o, now)
	case f.again:
		f.again = false
		s.collect(f)
	case f.phase == sim.JobDied:
		s.mishap(f, 1, "its worker died without a result: `simfleet doctor` can say why", now)
	case f.over():
		s.lose(f)
	}
}

func (s *Scheduler) lose(f *flight) {
	s.counters.Lost++
	s.counters.LostSeconds += f.progress.Seconds
	s.drop(f)
}

// mishap handles a worker that failed on a node that is still there. The sim
// rests for longer each time, so that a bad node cannot cause a storm.
func (s *Scheduler) mishap(f *flight, weight int, message string, now time.Time) {
	l, c := f.sim, f.chunk
	s.lose(f)
	c.Mishaps += weight
	l.Tally.Complaint = fmt.Sprintf("chunk %d could not run: %s", c.Number, message)
	if c.Mishaps >= maxMishaps && len(l.flights) == 0 {
		s.end(l, sim.Failed, l.Tally.Complaint, now)
	} else if c.Mishaps > 2 {
		l.restUntil = now.Add(time.Duration(min(c.Mishaps, maxMishaps)) * 250 * time.Millisecond)
		s.resting = append(s.resting, l)
	}
}

// settle makes a result count, and queues what it leaves undone.
func (s *Scheduler) settle(f *flight, o *Outcome, now time.Time) {
	l, c := f.sim, f.chunk
	rest := c.Work
	rest.Span = rest.Span.Without(o.Simulated).Without(o.Bad)
	if o.Baseline {
		rest.Baseline = nil
	}
	gained := c.Work.Units(l.Round) - rest.Units(l.Round)
	if gained == 0 && o.Ending == Interrupted && len(c.Live) > 1 {
		s.lose(f) // its twin carries on
		return
	}
	if l.State == sim.Queued {
		l.State, l.Started = sim.Running, now.Add(-sim.Duration(o.Seconds+o.Startup))
	}
	s.close(l, c)
	s.measure(l, c, o)
	entry := sim.Entry{Chunk: c.Number, Round: l.Round.Number, Bundle: o.Bundle}
	bad := o.Bad.Len()
	switch {
	case rest.Empty():
	case o.Ending == Interrupted || bad > 0:
		l.requeue(rest)
	default:
		s.counters.Retries++
		if entry.GaveUp = s.isolate(l, rest, o, now); entry.GaveUp {
			bad++
			gained += rest.Units(l.Round)
		}
	}
	l.Journal.Entries = append(l.Journal.Entries, entry)
	t := &l.Tally
	t.Chunks++
	t.Units += gained
	t.Settled += float64(o.Simulated.Len()+bad) * c.Work.Share()
	t.Proven = t.Proven || o.Simulated.Len() > 0
	if t.Bad += bad; bad > 0 {
		t.Complaint = o.Message
		if c.Work.Span.Len() == 1 {
			t.BadAlone++
		}
		if c.Work.Parts > 1 {
			s.dropParts(l, c.Work.Span.Lo)
		}
	}
}

// dropParts removes the other parts of a piece that has failed, so that its set
// is neither tried nor counted as bad once for each.
func (s *Scheduler) dropParts(l *live, position int) {
	drops := func(w sim.Work) bool {
		if w.Parts <= 1 || w.Span.Lo != position {
			return false
		}
		l.Tally.Units += w.Units(l.Round)
		l.Tally.Settled += w.Share()
		return true
	}
	l.Todo = slices.DeleteFunc(l.Todo, drops)
	for _, c := range slices.Clone(l.Chunks) {
		if drops(c.Work) {
			s.close(l, c)
		}
	}
}

// measure learns the sim's speed from a chunk that ran to its end.
func (s *Scheduler) measure(l *live, c *sim.Chunk, o *Outcome) {
	units := c.Work.Units(l.Round)
	if o.Ending != Finished || o.Seconds <= 0 || units <= 0 {
		return
	}
	t := &l.Speed.Sequential
	if c.Parallel {
		t = &l.Speed.Parallel
	}
	if l.Tally.Chunks == 0 {
		// Each sim counts once, so that one large sim does not set the guess for all.
		const memory = 0.9
		pace := o.Seconds / units
		if s.pace > 0 {
			pace = memory*s.pace + (1-memory)*pace
		}
		s.pace = pace
	}
	t.Units += units
	t.Seconds += o.Seconds
	l.Speed.Startup = o.Startup
}

// isolate narrows down what made SimC fail. It queues the work again in
// smaller parts, or strikes work that ran alone, and reports whether that
// gives up on a set.
func (s *Scheduler) isolate(l *live, w sim.Work, o *Outcome, now time.Time) (gaveUp bool) {
	w.Careful = true
	if w.Baseline != nil && w.Span.Len() > 0 || w.Span.Len() > 1 {
		l.requeue(narrow(w, o.Suspect)...)
		return false
	}
	w.Strikes++
	if o.Ending == Rejected {
		w.Strikes++
	}
	if w.Baseline == nil && w.Strikes >= maxStrikes {
		return true
	}
	l.requeue(w)
	if w.Baseline != nil && (w.Strikes >= maxStrikes || o.Ending == Rejected && !l.Tally.Proven) {
		s.end(l, sim.Failed, "the base actor cannot be simulated: "+o.Message, now)
	}
	return false
}

// narrow splits failed work: the baseline and the suspect each run alone, and
// without either to blame, the sets are halved.
func narrow(w sim.Work, suspect sim.Span) []sim.Work {
	baseline := sim.Work{Baseline: w.Baseline}
	w.Baseline = nil
	first, second := w, w
	switch others := w.Span.Without(suspect); {
	case others.Len() < w.Span.Len():
		first.Span, first.Strikes, second.Span = suspect, 1, others
	case baseline.Empty():
		first.Span, second.Span = w.Span.Cut(w.Span.Len() / 2)
	default:
		second.Span = sim.Span{}
	}
	return []sim.Work{baseline, first, second}
}
