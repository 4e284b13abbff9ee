package process

import (
	"sync"
	"time"
)

// parallelStallFactor is how many times longer than expected SimC may stay silent in parallel mode before it
// counts as hung.
const parallelStallFactor = 10

// output follows both streams of one process.
type output struct {
	spec           Spec
	now            func() time.Time
	stdout, stderr lineWriter

	mu       sync.Mutex
	log      headTail
	combat   combatLog
	tracker  tracker
	messages stderrParser

	started, advanced time.Time
	startup           time.Duration
	longestGap        time.Duration
	baseline          time.Duration // from the start to the first parallel line
}

func newOutput(s Spec, now func() time.Time) *output {
	names, marks, started := setNames(s.Input), readActorMarks(s.Input), now()
	o := &output{
		spec: s, now: now, started: started, advanced: started,
		log:      headTail{limit: max(s.LogLimit, 0)},
		tracker:  newTracker(names, marks.measured),
		messages: stderrParser{marks: marks, sets: names},
	}
	o.combat.limit, o.tracker.plotIterations = s.CombatLogLimit, plotIterations(s.Input)
	o.stdout, o.stderr = newLineWriter(o.readStdout), newLineWriter(o.readStderr)
	return o
}

func (o *output) readStdout(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.tracker.reporting && o.combat.take(line) {
		return
	}
	isProgress, advanced := o.tracker.read(line)
	if !isProgress {
		o.logLine(line)
	}
	if !advanced {
		return
	}
	now := o.now()
	o.longestGap, o.advanced = max(o.longestGap, now.Sub(o.advanced)), now
	if o.tracker.parallel && o.baseline == 0 {
		o.baseline = now.Sub(o.started)
	}
	if isProgress {
		if o.startup == 0 {
			o.startup = now.Sub(o.started)
		}
		o.reportProgress()
	}
}

func (o *output) readStderr(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.messages.read(line)
	o.logLine(line)
}

func (o *output) logLine(line string) {
	o.log.add([]byte(line + "\n"))
	if o.spec.OnLog != nil {
		o.spec.OnLog(line)
	}
}

func (o *output) reportProgress() {
	if o.spec.OnProgress != nil {
		o.spec.OnProgress(o.tracker.Progress)
	}
}

// stallLimit is how long SimC may show no progress before it counts as hung. In parallel mode it prints
// nothing during a whole set, which is as much work as the baseline but has fewer threads.
func (o *output) stallLimit() time.Duration {
	if !o.tracker.parallel {
		return o.spec.Stall
	}
	workers := max(o.spec.Threads/max(o.spec.WorkThreads, 1), 1)
	return max(o.spec.Stall, parallelStallFactor*max(o.longestGap, o.baseline*time.Duration(workers)))
}

func (o *output) timeUntilStall() time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.stallLimit() - o.now().Sub(o.advanced)
}

// result sums up a process that has ended and whose streams are closed.
func (o *output) result(e exit, stopped Ending) Result {
	o.stdout.flush()
	o.stderr.flush()
	r := Result{
		ExitCode: e.code,
		Named:    o.messages.named,
		Begun:    o.tracker.begun,
		Warnings: o.messages.warnings,
		Log:      o.log.join(logGap(o.log.total)),
		Elapsed:  o.now().Sub(o.started),
		Startup:  o.startup,
	}
	r.CombatLog, r.CombatLogCut = o.combat.text, o.combat.cut
	r.Ending, r.Message = classify(e, stopped, o.stallLimit(), &o.messages)
	switch {
	case r.Ending == Finished:
		r.Warnings = append(r.Warnings, o.messages.errors...)
		o.tracker.finish()
		o.reportProgress()
	case o.messages.current != "" && !o.tracker.parallel:
		// The signal handler also knows a set that has printed no progress yet.
		// In parallel mode it names the last set started, which proves nothing.
		r.Current = o.messages.current
		if o.tracker.last.label != setPrefix+r.Current {
			r.Begun++
		}
	default:
		r.Current = o.tracker.Current
	}
	return r
}
