// Package bench measures simfleet against the bare engine. Each benchmark is
// one experiment: run it with -benchtime=1x, as `make bench` does.
package bench

import (
	"context"
	"fmt"
	"os/exec"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// bare starts the engine on its own, on each input in turn, and returns a
// function that waits for the time that this took. A stand-in that sleeps
// needs no core, so it can run beside the cluster that it is compared with.
func bare(b *testing.B, engine string, threads int, inputs ...string) (wait func() time.Duration) {
	b.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	var commands []*exec.Cmd
	for _, input := range inputs {
		cmd := exec.CommandContext(ctx, engine, harness.File(b, input), fmt.Sprintf("threads=%d", threads), "json2=report.json")
		cmd.Dir = b.TempDir()
		commands = append(commands, cmd)
	}
	var took time.Duration
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		began := time.Now()
		for i := 0; i < len(commands) && err == nil; i++ {
			err = commands[i].Run()
		}
		took = time.Since(began)
	}()
	b.Cleanup(func() {
		cancel()
		<-done
	})
	return func() time.Duration {
		<-done
		require.NoError(b, err)
		return took
	}
}

// run times `simfleet run`, from its start until the result files are saved.
func run(b *testing.B, c *harness.Cluster, input string, flags ...string) time.Duration {
	b.Helper()
	cmd := exec.CommandContext(b.Context(), testenv.Binary(b, "simfleet"),
		append([]string{"run", harness.File(b, input), "--addr", c.Addr(), "--out", b.TempDir()}, flags...)...)
	began := time.Now()
	out, err := cmd.CombinedOutput()
	took := time.Since(began)
	require.NoError(b, err, "%s", out)
	return took
}

// peakMegabytes is the most memory that a command, which has ended, held at once.
func peakMegabytes(cmd *exec.Cmd) float64 {
	peak := float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
	if runtime.GOOS == "darwin" {
		return peak / 1024
	}
	return peak
}

func median(samples []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

// row prints one line of results. Goals are shown and not asserted: the cores may be noisy.
func row(what, format string, values ...any) {
	fmt.Printf("  %-52s %s\n", what, fmt.Sprintf(format, values...))
}
