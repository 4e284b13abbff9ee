// Package process runs one SimC process: it gives the process its own directory and environment, follows its
// progress, stops it without losing finished sets, and says how it ended. It does not check the report.
package process

import "time"

// Defaults for the zero values of a Spec.
const (
	DefaultGrace    = 5 * time.Second
	DefaultLogLimit = 1 << 20
)

// Spec describes one run of SimC.
type Spec struct {
	// Binary is a path, or a name to find on the caller's PATH.
	Binary string
	// LibraryDir, if set, is searched first for the shared libraries that Binary needs.
	LibraryDir string
	Input      []byte
	// Dir is the parent of the scratch directory, which Run removes again.
	// Empty means the system's temporary directory.
	Dir     string
	Threads int
	// WorkThreads is SimC's profileset_work_threads. Zero runs the sets in sequence.
	WorkThreads int
	// Stall is how long the progress counters may stand still; zero is for ever.
	// SimC moves them once per hundredth of a fixed iteration count, and in
	// parallel mode once per set, so Stall must grow with the iterations.
	Stall time.Duration
	// Grace is how long SimC has to write its report between SIGINT and SIGKILL.
	Grace time.Duration
	// LogLimit bounds Result.Log, in bytes.
	LogLimit int
	// HTMLLimit, unless zero, asks for SimC's HTML report, and is the most bytes of it that are of use.
	HTMLLimit int
	// CombatLogLimit, unless zero, says that the input has log=1, and bounds Result.CombatLog, in bytes.
	// Such a run makes no HTML report: the file that guards the text report would take the whole combat log too.
	CombatLogLimit int

	// OnProgress and OnLog may be nil. They are called one at a time and never
	// after Run has returned. SimC's output waits for them, so they must not block.
	OnProgress func(Progress)
	OnLog      func(line string)
}

// Progress says how far a run has come. Its numbers never decrease.
type Progress struct {
	// Baseline goes from 0 to 1 over the baseline with its scale factors and plots.
	Baseline float64 `json:"baseline"`
	// Sets counts the finished sets plus the fraction of the current one.
	Sets float64 `json:"sets"`
	// Current is the set being simulated. It is empty in parallel mode and between sets.
	Current string `json:"current,omitempty"`
}

// Ending says why a process ended.
type Ending string

// The ways in which a process ends.
const (
	// Finished is exit code 0 with no interrupt and no error that names a set. The report may still lack sets.
	Finished Ending = "finished"
	// Interrupted is a stop from outside: the context ended, or someone else sent SIGINT or SIGTERM.
	Interrupted Ending = "interrupted"
	// Rejected is an error of SimC's own. After one that names a set, the exit code may be 0.
	Rejected Ending = "rejected"
	// Crashed is a fatal signal or a lack of memory.
	Crashed Ending = "crashed"
	// Hung is a process that Run stopped because its progress stood still.
	Hung Ending = "hung"
)

// Result is all that one process left behind.
type Result struct {
	Ending Ending `json:"ending"`
	// ExitCode is 128 plus the signal's number for a process that a signal killed.
	ExitCode int `json:"exit_code"`
	// Message explains any ending but Finished, in SimC's words where it had some.
	Message string `json:"message,omitempty"`
	// Named is the set that SimC's error names.
	Named string `json:"named,omitempty"`
	// Current is the set that was in progress at the end, if known.
	Current string `json:"current,omitempty"`
	// Begun counts the sets that SimC started.
	Begun int `json:"begun,omitempty"`
	// Warnings holds each line of stderr once, apart from those about the ending.
	Warnings []string `json:"warnings,omitempty"`
	// Report is nil if SimC wrote none. It is unchecked, and may be cut short.
	Report []byte `json:"report,omitempty"`
	// Log is stdout and stderr without the progress lines. Past LogLimit it keeps the head and the tail.
	Log []byte `json:"log,omitempty"`
	// HTML is SimC's own report, if it was asked for and is whole. Otherwise NoHTML may say why.
	HTML   []byte `json:"-"`
	NoHTML string `json:"no_html,omitempty"`
	// CombatLog is the output of log=1, in whole lines from its start. CombatLogCut counts the bytes that did not fit.
	CombatLog    []byte `json:"-"`
	CombatLogCut int64  `json:"combat_log_cut,omitempty"`

	Elapsed time.Duration `json:"elapsed"`
	// Startup is the time until the first progress line, or zero if none came.
	Startup time.Duration `json:"startup"`
}
