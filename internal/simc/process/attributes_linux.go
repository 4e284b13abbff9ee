package process

import (
	"fmt"
	"os"
	"syscall"
)

// libraryPathVariable tells the dynamic loader where to look first.
const libraryPathVariable = "LD_LIBRARY_PATH"

// processAttributes gives SimC a process group of its own, and ends it with the worker.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// offerToOOMKiller makes SimC the first to go when memory runs out, so that the
// worker lives to report it. A sandbox may refuse, and SimC runs all the same.
func offerToOOMKiller(pid int) {
	const killFirst = "1000" // the highest score that Linux accepts
	_ = os.WriteFile(fmt.Sprintf("/proc/%d/oom_score_adj", pid), []byte(killFirst), 0o600)
}
