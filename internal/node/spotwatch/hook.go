package spotwatch

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"
)

// runHook runs an operator's program, and kills it with its children when its time is up.
func (w *watcher) runHook(ctx context.Context, program string, deadline time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, w.HookTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program)
	cmd.Env = append(os.Environ(), "SIMFLEET_DEADLINE="+formatTime(deadline), "SIMFLEET_CLOUD="+string(w.Cloud), "SIMFLEET_NODE_ID="+w.NodeID)
	cmd.Stdout = w.Log.Named("hook").StandardWriter(&hclog.StandardLoggerOptions{})
	cmd.Stderr = cmd.Stdout
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s was killed before it ended: %w", program, ctx.Err())
	}
	return fmt.Errorf("%s: %w", program, err)
}
