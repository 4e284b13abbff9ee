//go:build !linux

package process

import "syscall"

// libraryPathVariable tells the dynamic loader of macOS where to look first.
const libraryPathVariable = "DYLD_LIBRARY_PATH"

// processAttributes gives SimC a process group of its own. There is no
// parent-death signal here: an orphan dies of SIGPIPE at its next progress line.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}

func offerToOOMKiller(int) {}
