package agents

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// marker is the environment entry that names an agent's directory. Nomad's
// executors, log collectors and raw_exec tasks inherit it, and it outlives the
// program that started the agent. Unlike a recorded process ID it cannot come
// to mean another process.
func marker(dir string) string { return markerKey + "=" + dir }

const markerKey = "SIMFLEET_AGENT_DIR"

// relative is one process that stems from an agent.
type relative struct {
	*process.Process
	parent int32
	env    []string
}

func (r relative) getenv(key string) string {
	for _, entry := range r.env {
		if value, ok := strings.CutPrefix(entry, key+"="); ok {
			return value
		}
	}
	return ""
}

func (r relative) alive() bool {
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

// familyOf lists the processes that carry dir's marker, and their descendants:
// SimC runs with an environment of its own. A descendant with another marker,
// such as a node that the autoscaler has started, heads a family of its own.
// Parents come before their unmarked children.
func familyOf(dir string) ([]relative, error) {
	all, err := process.Processes()
	if err != nil {
		return nil, fmt.Errorf("list processes: %w", err)
	}
	var family []relative
	unmarked := map[int32][]relative{}
	for _, p := range all {
		parent, err := p.Ppid()
		if err != nil {
			continue // It has just ended.
		}
		env, _ := p.Environ() // Unreadable for other users' processes, which are not ours.
		r := relative{Process: p, parent: parent, env: env}
		if slices.Contains(env, marker(dir)) {
			family = append(family, r)
		} else if r.getenv(markerKey) == "" {
			unmarked[parent] = append(unmarked[parent], r)
		}
	}
	for i := 0; i < len(family); i++ {
		family = append(family, unmarked[family[i].Pid]...)
	}
	return family, nil
}

// killFamily kills the known processes, and looks again until dir has none:
// one may have forked in between.
func killFamily(dir string, known []relative) error {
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
		found, err := familyOf(dir)
		if err != nil {
			return err
		}
		known = append(slices.DeleteFunc(known, func(r relative) bool { return !r.alive() }), found...)
	}
	return nil
}
