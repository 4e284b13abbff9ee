package report

import (
	"bufio"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
)

// Changes are the parts of a report that [Report.Write] replaces.
type Changes struct {
	// Metric is the first profileset_metric, as the input names it.
	Metric string
	// Sets yields the entries of results, each valid until the next. If it is nil there is no profilesets key.
	Sets iter.Seq[[]byte]
	// MetricTitle is SimC's long name for it. If it is empty, the report's own stays.
	MetricTitle   string
	Cancelled     []Cancelled
	Totals        Totals
	Logs          []Log
	BaselineError BaselineError
	// Key and WriteValue are one more member at the top level, unless WriteValue is nil.
	Key        string
	WriteValue func(*bufio.Writer) error
}

const writeBufferSize = 64 << 10

// Write streams the report from its Source, in the version 2 layout and with the changes made.
func (r *Report) Write(w io.Writer, c Changes) error {
	root, err := r.changed(c)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, writeBufferSize)
	if err := root.write(out); err != nil {
		return err
	}
	return out.Flush()
}

// changed is the outline of the report with the changes made.
func (r *Report) changed(c Changes) (object, error) {
	root, err := outline(r.Source)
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
	c.BaselineError.replaceIn(&sim)
	root.setWriter("sim", sim.write)

	if !strings.HasPrefix(r.version, "2.") {
		root = root.without("$id")
		root.setAfter("version", "report_version", appendString(nil, "2.0.0"))
	}
	if len(c.Logs) == 0 {
		root = root.without("logs")
	} else {
		root.setAfter("sim", "logs", arrayOf(c.Logs, func(l Log) []byte { return []byte(l.raw) }))
	}
	if c.WriteValue != nil {
		root.setWriter(c.Key, c.WriteValue)
	}
	return root, nil
}

func (c Changes) writeSets(out *bufio.Writer) error {
	_ = out.WriteByte('[') // A bufio.Writer keeps its first error for the next write.
	separator := ""
	for entry := range c.Sets {
		_, _ = out.WriteString(separator)
		if _, err := out.Write(entry); err != nil {
			return err
		}
		separator = ","
	}
	return out.WriteByte(']')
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
		sets = append(object{{key: "metric", value: appendString(nil, c.MetricTitle)}}, sets...)
	} else if c.MetricTitle != "" { // The report's own may be that of LeadingMetrics.
		sets.set("metric", appendString(nil, c.MetricTitle))
	}
	if err := c.replaceMetric(sim); err != nil {
		return err
	}
	sets.setWriter("results", c.writeSets)
	sim.setAfter("players", "profilesets", nil)
	sim.setWriter("profilesets", sets.write)
	return nil
}

// replaceMetric puts the user's metric back among the report's options, in place of the first of LeadingMetrics.
func (c Changes) replaceMetric(sim *object) error {
	if !LowerIsBetter(c.Metric) {
		return nil
	}
	options, err := sim.child("options")
	if err != nil || options.index("profileset_metric") < 0 {
		return err
	}
	options.set("profileset_metric", appendString(nil, c.Metric))
	sim.setWriter("options", options.write)
	return nil
}

// replaceCancelled does nothing unless parent holds a profileset_controller.
func (c Changes) replaceCancelled(parent *object) error {
	controller, err := parent.child("profileset_controller")
	if err != nil || controller == nil {
		return err
	}
	list, err := json.Marshal(c.Cancelled, lenientJSON)
	if err != nil {
		return err
	}
	controller.set("cancelled_profilesets", list)
	parent.setWriter("profileset_controller", controller.write)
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
	sim.setWriter("statistics", statistics.write)
	return nil
}
