package harness

import (
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

// Trace is the file in which the stand-in engine records the runs of one sim.
type Trace string

// NewTrace returns a trace that no run has written to.
func NewTrace(t testing.TB) Trace { return Trace(filepath.Join(t.TempDir(), "trace.jsonl")) }

// Option is the line of input that makes the engine write the trace.
func (tr Trace) Option() string { return "standin_trace=" + string(tr) }

// Run is what the trace shows so far of one process of the engine.
type Run struct {
	PID int
	// Dir is its working directory, which no other run has.
	Dir string
	// Node and AllocID are empty unless a spot node started it.
	Node, AllocID string
	// Last is the time of its latest event.
	Started, Last   time.Time
	Begun, Finished []string
	// Exited is false for a run that was killed.
	Exited bool
	// Repeated are the sets that it began and that a later run began too: its wasted work.
	Repeated []string
}

var onSpotNode = regexp.MustCompile(`/(spot-\d+)/data/alloc/([^/]+)/`)

// Runs lists the trace's runs in the order in which they started.
func (tr Trace) Runs(t testing.TB) []*Run {
	t.Helper()
	events, err := standin.ReadTrace(string(tr))
	if !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
	}
	var runs []*Run
	byDir := map[string]*Run{}
	for _, e := range events {
		run := byDir[e.Dir]
		if run == nil {
			run = &Run{PID: e.PID, Dir: e.Dir, Started: e.Time}
			if match := onSpotNode.FindStringSubmatch(e.Dir); match != nil {
				run.Node, run.AllocID = match[1], match[2]
			}
			runs, byDir[e.Dir] = append(runs, run), run
		}
		switch run.Last = e.Time; e.Kind {
		case standin.SetBegun:
			run.Begun = append(run.Begun, e.Set)
		case standin.SetFinished:
			run.Finished = append(run.Finished, e.Set)
		case standin.ProcessEnd:
			run.Exited = true
		}
	}
	later := map[string]bool{}
	for _, run := range slices.Backward(runs) {
		for _, set := range run.Begun {
			if later[set] {
				run.Repeated = append(run.Repeated, set)
			}
			later[set] = true
		}
	}
	return runs
}

// Run returns the present state of a run that was seen earlier.
func (tr Trace) Run(t testing.TB, earlier *Run) *Run {
	t.Helper()
	runs := tr.Runs(t)
	return runs[slices.IndexFunc(runs, func(r *Run) bool { return r.Dir == earlier.Dir })]
}

// Discarded lists the sets that the run finished and that were run again all the same.
func (r *Run) Discarded() []string {
	return slices.DeleteFunc(slices.Clone(r.Repeated), func(set string) bool { return !slices.Contains(r.Finished, set) })
}

// Ticket is the path of the ticket of a run on a spot node.
func (r *Run) Ticket() string { return filepath.Join(r.Dir, "..", "..", "ticket.json") }

// Target is a run in progress, with its processes.
type Target struct {
	*Run
	Simc, Worker Process
}

// Target returns a run in progress for which matches is true, or nil.
func (tr Trace) Target(t testing.TB, matches func(*Run) bool) *Target {
	t.Helper()
	for _, run := range tr.Runs(t) {
		if run.Exited || !matches(run) {
			continue
		}
		simc, err := process.NewProcess(int32(run.PID))
		if err != nil {
			continue
		}
		// Process IDs can be reused. The working directory, read last, proves that
		// both still belong to this run.
		worker, err := simc.Parent()
		if dir, _ := simc.Cwd(); err == nil && dir == run.Dir && worker.Pid > 1 {
			return &Target{Run: run, Simc: Process{simc}, Worker: Process{worker}}
		}
	}
	return nil
}

// AwaitTarget waits until there is a Target.
func (tr Trace) AwaitTarget(t testing.TB, matches func(*Run) bool) (target *Target) {
	t.Helper()
	Until(t, "a matching run is in progress", func() bool {
		target = tr.Target(t, matches)
		return target != nil
	})
	return target
}

// Underway matches a run that has finished one to three sets and has begun another.
func Underway(r *Run) bool {
	return len(r.Finished) >= 1 && len(r.Finished) <= 3 && len(r.Begun) > len(r.Finished)
}

// Process is a process of the test's own cluster. It is identified by its ID and its
// start time, so a signal cannot reach another process that got the same ID.
type Process struct{ *process.Process }

// Alive reports whether the process has yet to end.
func (p Process) Alive() bool {
	running, _ := p.IsRunning()
	status, err := p.Status()
	return running && err == nil && !slices.Contains(status, process.Zombie)
}

// Signal reports whether the process was there to receive sig.
func (p Process) Signal(sig syscall.Signal) bool { return p.Alive() && p.SendSignal(sig) == nil }

// AwaitEnd waits until the process has ended.
func (p Process) AwaitEnd(t testing.TB) {
	t.Helper()
	Until(t, "a process has ended", func() bool { return !p.Alive() })
}
