package process

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"
)

// exitSegfault is the code with which SimC's own handler ends it after SIGSEGV.
const exitSegfault = 11

// exitSignalBase plus a signal's number is the exit code of a process that the signal killed, as in a shell.
const exitSignalBase = 128

// warningsInMessage is how many of the last warnings explain a failure for which SimC printed no error.
const warningsInMessage = 3

// exit is how the system saw a process end.
type exit struct {
	code   int
	signal syscall.Signal // zero if the process exited by itself
}

func exitOf(state *os.ProcessState) exit {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exit{code: exitSignalBase + int(status.Signal()), signal: status.Signal()}
	}
	return exit{code: state.ExitCode()}
}

// classify decides how a process ended, and explains it. stopped is why Run stopped it, if it did. An
// interrupt takes precedence over the exit code, because an interrupted SimC exits with 0 if the input has no
// sets, and with 1 if it has some.
func classify(e exit, stopped Ending, stallLimit time.Duration, c *stderrParser) (Ending, string) {
	withErrors := func(ours string) string {
		return shorten(strings.Join(append([]string{ours}, c.errors...), "\n"))
	}
	switch {
	case stopped == Hung:
		return Hung, withErrors(fmt.Sprintf("SimC made no progress for %s", stallLimit.Round(time.Millisecond)))
	case stopped == Interrupted, c.interrupted, e.signal == syscall.SIGINT, e.signal == syscall.SIGTERM:
		return Interrupted, withErrors("SimC was interrupted")
	case e.code == 0 && c.named == "": // in parallel mode, SimC can go on after a set's error
		return Finished, ""
	case c.outOfMemory:
		return Crashed, withErrors("SimC ran out of memory")
	case len(c.errors) > 0 && strings.HasPrefix(c.errors[0], "ERROR!"):
		// SimC can crash while it cancels a run for a bad set. The set is still the cause.
		return Rejected, shorten(strings.Join(c.errors, "\n"))
	case e.signal == syscall.SIGKILL:
		return Crashed, withErrors("SimC was killed, most likely for lack of memory")
	case e.signal != 0:
		return Crashed, withErrors(fmt.Sprintf("SimC crashed: %s", e.signal))
	case e.code == exitSegfault:
		return Crashed, withErrors("SimC crashed: segmentation fault")
	case len(c.errors) > 0:
		return Rejected, shorten(strings.Join(c.errors, "\n"))
	}
	// Some errors have no prefix, and so were taken for warnings.
	last := c.warnings[max(0, len(c.warnings)-warningsInMessage):]
	return Rejected, shorten(strings.Join(append([]string{fmt.Sprintf("SimC exited with code %d", e.code)}, last...), "\n"))
}

// NotLoaded reports whether the system could not load SimC, as when a library is
// missing. The dynamic loader and shells exit with these codes, and SimC never does.
func (r Result) NotLoaded() bool {
	const notExecutable, notFound = 126, 127
	return r.Ending == Rejected && (r.ExitCode == notExecutable || r.ExitCode == notFound)
}

// IllegalInstruction reports whether SimC died of SIGILL, as a build for a newer processor does.
func (r Result) IllegalInstruction() bool { return r.ExitCode == 128+int(syscall.SIGILL) }
