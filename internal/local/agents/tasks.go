package agents

import (
	"cmp"
	"errors"
	"slices"
	"syscall"
	"time"
)

// Task is the process that Nomad started for one task.
type Task struct {
	PID int
	// Node is the name of the agent that started it.
	Node string
	// Job is the job as it was registered: for a dispatch, the parent.
	Job string
	// JobID is the job's own ID: for a dispatch, the child's.
	JobID   string
	AllocID string

	process agentProcess
}

// Signal sends sig to the task's process, not to its children.
func (t Task) Signal(sig syscall.Signal) error { return t.process.SendSignal(sig) }

// Alive reports whether the task's process still exists.
func (t Task) Alive() bool { return t.process.alive() }

// Tasks lists the tasks of this node that run now, whether or not its agent does.
func (n *Nomad) Tasks() ([]Task, error) {
	procs, err := agentProcesses(n.dir)
	if err != nil {
		return nil, err
	}
	procs = slices.DeleteFunc(procs, func(r agentProcess) bool { return r.getenv("NOMAD_ALLOC_ID") == "" })
	var tasks []Task
	for _, r := range procs {
		if slices.ContainsFunc(procs, func(other agentProcess) bool { return other.Pid == r.parent }) {
			continue // A task's child, with its environment.
		}
		tasks = append(tasks, Task{
			PID:     int(r.Pid),
			Node:    n.name,
			Job:     cmp.Or(r.getenv("NOMAD_JOB_PARENT_ID"), r.getenv("NOMAD_JOB_ID")),
			JobID:   r.getenv("NOMAD_JOB_ID"),
			AllocID: r.getenv("NOMAD_ALLOC_ID"),
			process: r,
		})
	}
	return tasks, nil
}

// Shutdown is Close, but first sends the tasks SIGINT and waits up to grace for them
// to end. The agent is killed before that, or it would restart them.
func (n *Nomad) Shutdown(grace time.Duration) error {
	tasks, err := n.Tasks()
	if err != nil {
		return errors.Join(err, n.Close())
	}
	// List the processes now: once a task has ended, its unmarked children cannot be found.
	procs, err := agentProcesses(n.dir)
	err = errors.Join(err, n.Kill())
	for _, task := range tasks {
		_ = task.Signal(syscall.SIGINT) // It may have ended by now.
	}
	for deadline := time.Now().Add(grace); slices.ContainsFunc(tasks, Task.Alive) && time.Now().Before(deadline); {
		time.Sleep(pollInterval)
	}
	return errors.Join(err, killAgentProcesses(n.dir, procs), n.Close())
}
