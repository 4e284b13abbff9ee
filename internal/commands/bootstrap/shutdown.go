package bootstrap

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// uploadTimeout is a little more than the chunk job's kill_timeout, and less than GCE's notice.
const uploadTimeout = 27 * time.Second

// StopWorkers has each worker on this host save its finished sets, and waits until all have
// exited. A spot node runs it as it shuts down. It does not go through Nomad, so it
// needs neither a server nor the watcher. A worker that is saving ignores further signals.
func StopWorkers(ctx context.Context) error {
	return await(ctx, uploadTimeout, func(context.Context) error {
		workers, err := findWorkers()
		for _, pid := range workers {
			if worker, err := os.FindProcess(pid); err == nil {
				_ = worker.Signal(os.Interrupt) // It may have exited since.
			}
		}
		if len(workers) > 0 {
			return fmt.Errorf("the workers %v have not finished their uploads", workers)
		}
		return err
	})
}

// findWorkers lists the processes that were started as the chunk job starts a worker on a host.
func findWorkers() (pids []int, err error) {
	paths, err := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		commandLine, _ := os.ReadFile(path) // The process may have exited since.
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(path)))
		if err == nil && strings.HasPrefix(string(commandLine), hostBinDir+"/simfleet\x00worker\x00") {
			pids = append(pids, pid)
		}
	}
	return pids, err
}
