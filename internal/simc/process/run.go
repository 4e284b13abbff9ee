package process

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const (
	inputFile  = "input.simc"
	reportFile = "report.json"
	htmlFile   = "report.html"
	textFile   = "report.txt"

	// pipeWait bounds the wait for output that a wrapper script's children hold open.
	pipeWait = 2 * time.Second
)

// Run runs SimC to its end. When ctx ends or the progress stands still, SimC
// gets SIGINT, so that it reports the sets that it finished, and SIGKILL after
// Spec.Grace. The error is non-nil only if SimC could not be started.
func Run(ctx context.Context, s Spec) (Result, error) {
	if ctx.Err() != nil {
		return Result{Ending: Interrupted, Message: "SimC was interrupted before it started"}, nil
	}
	s.Threads = max(s.Threads, 1)
	s.Grace = cmp.Or(s.Grace, DefaultGrace)
	s.LogLimit = cmp.Or(s.LogLimit, DefaultLogLimit)

	scratch, err := os.MkdirTemp(s.Dir, "simc-")
	if err != nil {
		return Result{}, fmt.Errorf("make a directory for SimC: %w", err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	cmd, err := prepare(s, scratch)
	if err != nil {
		return Result{}, err
	}

	out := newOutput(s, time.Now)
	cmd.Stdout, cmd.Stderr = &out.stdout, &out.stderr
	exited, err := start(cmd)
	if err != nil {
		return Result{}, fmt.Errorf("start SimC: %w", err)
	}
	stopped := supervise(ctx, cmd.Process.Pid, exited, out, s.Grace)

	report, _ := os.ReadFile(filepath.Join(cmd.Dir, reportFile)) // SimC may have written none.
	ended := exitOf(cmd.ProcessState)
	var html htmlReport
	if s.wantsHTML() {
		out.logTextReport(filepath.Join(cmd.Dir, textFile))
		html = readHTML(filepath.Join(cmd.Dir, htmlFile), s.HTMLLimit)
		// SimC is done with the JSON by then, even if it has stopped at a NaN. The dispatcher sees to that case.
		if html.unfinished && ended.code != 0 && len(report) > 0 {
			ended, html.problem = out.messages.excuseHTMLFailure(ended)
		}
	}
	result := out.result(ended, stopped)
	if len(report) > 0 {
		result.Report = report
	}
	result.HTML, result.NoHTML = html.page, html.problem
	return result, nil
}

// prepare writes the input and builds the command. SimC looks for includes in
// ".." and "../profiles", so it works one level below the scratch directory.
func prepare(s Spec, scratch string) (*exec.Cmd, error) {
	binary, err := exec.LookPath(s.Binary)
	if err != nil {
		return nil, fmt.Errorf("find SimC (install it on this node, or give its path): %w", err)
	}
	if binary, err = filepath.Abs(binary); err != nil {
		return nil, fmt.Errorf("find SimC: %w", err)
	}
	dir, err := filepath.Abs(filepath.Join(scratch, "run"))
	if err == nil {
		err = os.Mkdir(dir, 0o700)
	}
	if err == nil {
		err = os.WriteFile(filepath.Join(dir, inputFile), s.Input, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("write SimC's input: %w", err)
	}

	// The node's options follow the input, because the last value wins.
	args := []string{inputFile, "threads=" + strconv.Itoa(s.Threads)}
	if s.WorkThreads > 0 {
		args = append(args, "profileset_work_threads="+strconv.Itoa(s.WorkThreads))
	}
	args = append(args, "progressbar_type=1", "json2="+reportFile)
	if s.wantsHTML() {
		// If SimC aborts in its HTML report, it loses what it has buffered for stdout. So the text report,
		// which alone has the errors of stat weights, goes to a file.
		args = append(args, "html="+htmlFile, "output="+textFile)
	}

	cmd := exec.Command(binary, args...)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir, "PATH=/usr/local/bin:/usr/bin:/bin"}
	if s.LibraryDir != "" {
		libraries, err := filepath.Abs(s.LibraryDir)
		if err != nil {
			return nil, fmt.Errorf("find SimC's libraries: %w", err)
		}
		cmd.Env = append(cmd.Env, libraryPathVariable+"="+libraries)
	}
	cmd.SysProcAttr = processAttributes()
	cmd.WaitDelay = pipeWait
	return cmd, nil
}

// start starts cmd and returns a channel that closes when it has ended and its
// output is read. Linux sends the parent-death signal when the starting thread
// ends, so that thread stays reserved for the whole life of the process.
func start(cmd *exec.Cmd) (<-chan struct{}, error) {
	started, exited := make(chan error), make(chan struct{})
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		if err := cmd.Start(); err != nil {
			started <- err
			return
		}
		offerToOOMKiller(cmd.Process.Pid)
		started <- nil
		_ = cmd.Wait() // ProcessState says all that matters.
	}()
	return exited, <-started
}

// supervise waits for the process and leaves none of its group behind. It
// returns Interrupted or Hung if it had to stop the process, and else nothing.
func supervise(ctx context.Context, pid int, exited <-chan struct{}, out *output, grace time.Duration) Ending {
	stopped := watch(ctx, exited, out)
	if stopped != "" {
		_ = syscall.Kill(-pid, syscall.SIGINT)
		select {
		case <-exited:
		case <-time.After(grace):
		}
	}
	_ = syscall.Kill(-pid, syscall.SIGKILL)
	<-exited
	return stopped
}

// watch returns the reason to stop the process, or nothing once it has ended by itself.
func watch(ctx context.Context, exited <-chan struct{}, out *output) Ending {
	for {
		var check <-chan time.Time
		if out.spec.Stall > 0 {
			left := out.timeUntilStall()
			if left <= 0 {
				return Hung
			}
			check = time.After(left)
		}
		select {
		case <-exited:
			return ""
		case <-ctx.Done():
			return Interrupted
		case <-check:
		}
	}
}
