package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"
)

// EventKind says what an Event marks.
type EventKind string

// The events of a trace. A process that is killed records no ProcessEnd.
const (
	ProcessStart EventKind = "process_start"
	SetBegun     EventKind = "set_begun"
	SetFinished  EventKind = "set_finished"
	ProcessEnd   EventKind = "process_end"
)

// Event is one line of the trace file, which the input asks for with the option standin_trace=PATH.
type Event struct {
	Kind EventKind `json:"event"`
	PID  int       `json:"pid"`
	Time time.Time `json:"time"`
	// Dir is the working directory, which shows which node ran the process.
	Dir string `json:"dir"`
	Set string `json:"set,omitempty"`
	// Iterations is the limit for SetBegun, the number run for SetFinished, and
	// the whole process's number, with its baseline, for ProcessEnd.
	Iterations int `json:"iterations,omitempty"`
}

// ReadTrace returns the events of all processes that have traced to path so far.
func ReadTrace(path string) ([]Event, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var events []Event
	for line := range bytes.Lines(text[:bytes.LastIndexByte(text, '\n')+1]) {
		var e Event
		if err := json.Unmarshal(line, &e); err != nil {
			return nil, fmt.Errorf("read trace %s: %w", path, err)
		}
		events = append(events, e)
	}
	return events, nil
}

// tracer appends each event in one write, so that processes can share a file.
// Its zero value records nothing.
type tracer struct {
	file *os.File
	dir  string
}

func openTrace(path string) (t tracer, err error) {
	if path == "" {
		return t, nil
	}
	if t.dir, err = os.Getwd(); err != nil {
		return t, err
	}
	if t.file, err = os.OpenFile(path, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err != nil {
		return t, fmt.Errorf("standin_trace: %w", err)
	}
	return t, nil
}

func (t tracer) record(kind EventKind, set string, iterations int) {
	if t.file == nil {
		return
	}
	event := Event{Kind: kind, PID: os.Getpid(), Time: time.Now(), Dir: t.dir, Set: set, Iterations: iterations}
	if err := json.NewEncoder(t.file).Encode(event); err != nil {
		fmt.Fprintln(os.Stderr, "Warning: standin_trace:", err)
	}
}
