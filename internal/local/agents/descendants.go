package agents

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// markerEnv is the environment entry that marks a process as belonging to the agent in
// dir. Nomad's executors, log collectors and raw_exec tasks inherit it, so a later run
// can find them. Unlike a recorded process ID, it cannot come to mean another process.
func markerEnv(dir string) string { return markerKey + "=" + dir }

const markerKey = "SIMFLEET_AGENT_DIR"

// agentProcess is an agent's own process, or one that it started directly or indirectly.
type agentProcess struct {
	*process.Process
	parent int32
	env    []string
}

func (r agentProcess) getenv(key string) string {
	for _, entry := range r.env {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

func (r agentProcess) alive() bool {
	// IsRunning compares start times, so a reused process ID does not count.
	if running, err := r.IsRunning(); err != nil || !running {
		return false
	}
	status, err := r.Status()
	if err != nil {
		return false
	}
	// A process shows as a zombie, and keeps its ports, while its other
	// threads are still ending.
	threads, _ := r.NumThreads()
	return !slices.Contains(status, process.Zombie) || threads > 1
}

// agentProcesses lists the processes that carry dir's marker. It includes their
// unmarked descendants, because SimC runs with an environment of its own. A descendant
// with another marker, such as a node that the autoscaler has started, belongs to that
// other agent. Parents come before their unmarked children.
func agentProcesses(dir string) ([]agentProcess, error) {
	all, err := process.Processes()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var found []agentProcess
	unmarked := map[int32][]agentProcess{}
	for _, p := range all {
		parent, err := p.Ppid()
		if err != nil {
			continue // It has just ended.
		}
		env, _ := p.Environ() // Unreadable for other users' processes, which are not ours.
		r := agentProcess{Process: p, parent: parent, env: env}
		if slices.Contains(env, markerEnv(dir)) {
			found = append(found, r)
		} else if r.getenv(markerKey) == "" {
			unmarked[parent] = append(unmarked[parent], r)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, unmarked[found[i].Pid]...)
	}
	return found, nil
}

// killAgentProcesses kills the known processes, and repeats until the agent in dir has
// none left, because one may have forked in the meantime.
func killAgentProcesses(dir string, known []agentProcess) error {
	for deadline := time.Now().Add(2 * stopTimeout); len(known) > 0; {
		if time.Now().After(deadline) {
			return fmt.Errorf("process %d, which stems from the agent in %s, cannot be killed", known[0].Pid, dir)
		}
		for _, r := range known {
			if r.alive() {
				_ = r.Kill() // A survivor is found below.
			}
		}
		time.Sleep(pollInterval)
		found, err := agentProcesses(dir)
		if err != nil {
			return err
		}
		known = append(slices.DeleteFunc(known, func(r agentProcess) bool { return !r.alive() }), found...)
	}
	return nil
}
