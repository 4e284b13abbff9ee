// Package agents runs the services of a local cluster on loopback: real Nomad
// and Consul processes, and an embedded S3 server.
//
// Each Service owns one directory and fixed ports, so it can be killed and started
// again as the same service. Its methods are safe for concurrent use.
package agents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	startTimeout = time.Minute
	stopTimeout  = 5 * time.Second
	pollInterval = 25 * time.Millisecond
	probeTimeout = 2 * time.Second
)

// inheritedEnv lists the only variables of our environment that an agent gets.
// raw_exec tasks inherit their agent's, so keys and tokens must never be among these.
var inheritedEnv = []string{"PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH"}

// Service is one server of a local cluster, which can be started, killed and started again.
type Service interface {
	// Name tells the services of one cluster apart.
	Name() string
	// Start returns once the service answers. It does nothing to a running one.
	Start(ctx context.Context) error
	// Running reports whether the service was started and has not ended.
	Running() bool
	// Kill ends the service at once, as a crash would.
	Kill() error
	// Close ends the service and all that it started. Its data stays.
	Close() error
}

// Process is an agent that runs as a child process.
type Process struct {
	name   string
	dir    string
	binary string
	ports  []int
	// prepare writes the configuration and returns the arguments and any
	// further environment.
	prepare func(ctx context.Context) (args, env []string, err error)
	// ready returns nil once the agent can serve.
	ready func(ctx context.Context) error

	mu     sync.Mutex
	child  *os.Process
	exited chan struct{} // closed when child has been reaped
}

// Name returns the agent's name.
func (p *Process) Name() string { return p.name }

// LogPath returns the file that holds the output of every run of the agent.
func (p *Process) LogPath() string { return filepath.Join(p.dir, "agent.log") }

// PID returns the agent's process ID, or 0 when it is not running.
func (p *Process) PID() int {
	child, _ := p.current()
	if child == nil {
		return 0
	}
	return child.Pid
}

// Running reports whether the agent's process exists. A paused one does.
func (p *Process) Running() bool { return p.PID() != 0 }

// Start launches the agent and waits until it can serve. After an error the
// agent is not running.
func (p *Process) Start(ctx context.Context) error {
	exited, err := p.launch(ctx)
	if err != nil {
		return fmt.Errorf("start %s: %w", p.name, err)
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		notReady := p.ready(ctx)
		if notReady == nil {
			return nil
		}
		select {
		case <-exited:
			return fmt.Errorf("%s ended while starting; %s", p.name, p.logTail())
		case <-ctx.Done():
			return errors.Join(fmt.Errorf("%s is not ready: %w: %w; %s", p.name, ctx.Err(), notReady, p.logTail()), p.Kill())
		case <-time.After(pollInterval):
		}
	}
}

// Signal sends sig to the agent alone, not to its tasks.
func (p *Process) Signal(sig os.Signal) error {
	child, _ := p.current()
	if child == nil {
		return fmt.Errorf("%s is not running", p.name)
	}
	return child.Signal(sig)
}

// Kill ends the agent alone with SIGKILL. A Nomad agent's tasks carry on.
func (p *Process) Kill() error {
	child, exited := p.current()
	if child == nil {
		return nil
	}
	if err := child.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return fmt.Errorf("kill %s: %w", p.name, err)
	}
	select {
	case <-exited:
		return nil
	case <-time.After(stopTimeout):
		return fmt.Errorf("%s (process %d) outlived SIGKILL", p.name, child.Pid)
	}
}

// Close kills the agent and every process that stems from it, also from a run
// that another program started in the same directory.
func (p *Process) Close() error {
	procs, err := agentProcesses(p.dir)
	return errors.Join(err, p.Kill(), killAgentProcesses(p.dir, procs))
}

func (p *Process) current() (*os.Process, <-chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.child, p.exited
}

// launch starts the process unless it runs already.
func (p *Process) launch(ctx context.Context) (<-chan struct{}, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.child != nil {
		return p.exited, nil
	}
	// If another program had one of the ports, the readiness check could take it for our agent.
	if err := AwaitPorts(p.ports...); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return nil, err
	}
	args, env, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(p.LogPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(p.binary, args...)
	cmd.Dir = p.dir
	cmd.Env = append(p.environ(), env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = childAttributes()

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Linux ties the parent-death signal to the thread that forked.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err != nil {
			return
		}
		_ = cmd.Wait() // The log says why it ended.
		p.mu.Lock()
		p.child = nil
		p.mu.Unlock()
		close(exited)
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	p.child, p.exited = cmd.Process, exited
	return exited, nil
}

func (p *Process) environ() []string {
	env := []string{markerEnv(p.dir), "CHECKPOINT_DISABLE=1"}
	for _, key := range inheritedEnv {
		if value, ok := os.LookupEnv(key); ok {
			env = append(env, key+"="+value)
		}
	}
	return env
}

func (p *Process) logTail() string {
	const tailLines = 12
	log, err := os.ReadFile(p.LogPath())
	if err != nil {
		return err.Error()
	}
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Sprintf("%s ends with:\n%s", p.LogPath(), strings.Join(lines[max(0, len(lines)-tailLines):], "\n"))
}

// writeConfigs stores each part as a file of its own in dir and returns the
// arguments that load them in order, so that later parts win.
func writeConfigs(dir, flag string, parts ...string) ([]string, error) {
	var args []string
	for i, part := range parts {
		path := filepath.Join(dir, fmt.Sprintf("config-%d.hcl", i+1))
		if err := os.WriteFile(path, []byte(part), 0o600); err != nil {
			return nil, err
		}
		args = append(args, flag, path)
	}
	return args, nil
}

// probeClient makes the readiness checks. It keeps no idle connections, which would go
// stale when an agent is restarted.
var probeClient = &http.Client{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}}

// probeWith is Probe with a given client.
func probeWith(ctx context.Context, client *http.Client, url, want string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return err
	}
	if resp.StatusCode != http.StatusOK || !strings.Contains(string(body), want) {
		return fmt.Errorf("%s answers %s: %.200q", url, resp.Status, body)
	}
	return nil
}

// childAttributes gives an agent a process group of its own, so that Ctrl-C
// reaches only us and we choose the order in which things end.
func childAttributes() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(attr)
	return attr
}
