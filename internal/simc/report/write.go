package report

import (
	"bufio"
	"bytes"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Changes are the parts of a report that [Report.Write] replaces.
type Changes struct {
	// Sets yields the entries of results, each valid until the next. If it is nil there is no profilesets key.
	Sets iter.Seq[[]byte]
	// MetricTitle names the metric if the report does not.
	MetricTitle string
	Cancelled   []Cancelled
	Totals      Totals
	Logs        []Log
	// Key and Value are one more member at the top level.
	Key   string
	Value jsontext.Value
}

const writeBufferSize = 64 << 10

// setsMarker holds the place of the sets while the rest of the report is put together in memory. No JSON text
// can contain this byte.
var setsMarker = []byte{0}

// Write writes the report in the version 2 layout with the changes made. It streams the sets.
func (r *Report) Write(w io.Writer, c Changes) error {
	frame, err := r.frame(c)
	if err != nil {
		return err
	}
	before, after, hasSets := bytes.Cut(frame, setsMarker)

	// A bufio.Writer keeps its first error for Flush.
	out := bufio.NewWriterSize(w, writeBufferSize)
	_, _ = out.Write(before)
	if hasSets {
		_ = out.WriteByte('[')
		separator := ""
		for entry := range c.Sets {
			_, _ = out.WriteString(separator)
			if _, err := out.Write(entry); err != nil {
				return err
			}
			separator = ","
		}
		_ = out.WriteByte(']')
	}
	_, _ = out.Write(after)
	return out.Flush()
}

// frame is the changed report with setsMarker for its list of sets.
func (r *Report) frame(c Changes) ([]byte, error) {
	root, err := parseObject(r.raw)
	if err != nil {
		return nil, err
	}
	sim, err := root.child("sim")
	if err != nil {
		return nil, err
	}
	for _, change := range []func(*object) error{c.replaceSets, c.replaceCancelled, c.replaceTotals} {
		if err := change(&sim); err != nil {
			return nil, err
		}
	}
	root.set("sim", sim.bytes())

	if !strings.HasPrefix(r.version, "2.") {
		root = root.without("$id")
		root.setAfter("version", "report_version", appendString(nil, "2.0.0"))
	}
	if len(c.Logs) == 0 {
		root = root.without("logs")
	} else {
		root.setAfter("sim", "logs", arrayOf(c.Logs, func(l Log) []byte { return []byte(l.raw) }))
	}
	if len(c.Value) > 0 {
		root.set(c.Key, c.Value)
	}
	return root.bytes(), nil
}

func (c Changes) replaceSets(sim *object) error {
	if c.Sets == nil {
		*sim = sim.without("profilesets")
		return nil
	}
	sets, err := sim.child("profilesets")
	if err != nil {
		return err
	}
	if err := c.replaceCancelled(&sets); err != nil {
		return err
	}
	if sets.index("metric") < 0 {
		sets = append(object{{"metric", appendString(nil, c.MetricTitle)}}, sets...)
	}
	sets.set("results", setsMarker)
	sim.setAfter("players", "profilesets", sets.bytes())
	return nil
}

// replaceCancelled does nothing unless parent holds a profileset_controller.
func (c Changes) replaceCancelled(parent *object) error {
	controller, err := parent.child("profileset_controller")
	if err != nil || controller == nil {
		return err
	}
	list, err := json.Marshal(c.Cancelled, lenient)
	if err != nil {
		return err
	}
	controller.set("cancelled_profilesets", list)
	parent.set("profileset_controller", controller.bytes())
	return nil
}

func (c Changes) replaceTotals(sim *object) error {
	statistics, err := sim.child("statistics")
	if err != nil {
		return err
	}
	statistics.setFloat("elapsed_cpu_seconds", c.Totals.CPU)
	statistics.setFloat("elapsed_time_seconds", c.Totals.Elapsed)
	statistics.setFloat("init_time_seconds", c.Totals.Init)
	statistics.setFloat("merge_time_seconds", c.Totals.Merge)
	statistics.setFloat("analyze_time_seconds", c.Totals.Analyze)
	statistics.set("total_events_processed", strconv.AppendUint(nil, c.Totals.Events, 10))
	sim.set("statistics", statistics.bytes())
	return nil
}
