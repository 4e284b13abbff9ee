package cli

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// printDiff writes to a tabwriter. The verdict comes last, where a long diff leaves it in view.
func printDiff(w io.Writer, d api.Diff) {
	printDiffSim(w, "A", d.A)
	printDiffSim(w, "B", d.B)
	printInputDiff(w, d.Input)
	if d.Baseline != nil || d.Actors != nil || d.Sets != nil {
		fmt.Fprintf(w, "\nResults in %s. A change above 0 is for the better; errors at 95%% confidence.\n", terminal.Printable(d.Metric))
	}
	if d.Baseline != nil {
		printChangeRows(w, "baseline", []api.Change{*d.Baseline})
	}
	printChangeRows(w, "scenario", d.Scenarios)
	printChanges(w, "actor", d.Actors)
	printChanges(w, "set", d.Sets)
	if len(d.Notes) > 0 {
		fmt.Fprintln(w, "\nNotes:")
	}
	for _, note := range d.Notes {
		fmt.Fprintf(w, "  %s\n", terminal.Printable(note))
	}
	fmt.Fprintf(w, "\n%s\n", terminal.Printable(d.Verdict))
}

func printDiffSim(w io.Writer, side string, s api.DiffSim) {
	line := fmt.Sprintf("%s\t%s\t%s\t%s", side, s.ID, s.Submitted.Local().Format(time.DateTime), s.State)
	if s.Label != "" {
		line += "\t" + terminal.Printable(s.Label)
	}
	fmt.Fprintln(w, line)
}

func printInputDiff(w io.Writer, in api.InputDiff) {
	if in.Same {
		fmt.Fprintln(w, "\nThe input and the options are the same.")
		return
	}
	if len(in.Options) > 0 {
		fmt.Fprintln(w, "\nOptions:")
	}
	value := func(text string) string {
		if text == "" {
			return "(none)"
		}
		return terminal.Printable(text)
	}
	for _, o := range in.Options {
		fmt.Fprintf(w, "  %s\t%s -> %s\n", o.Name, value(o.A), value(o.B))
	}
	if base := in.Base; len(base.Hunks) > 0 || base.Cut {
		fmt.Fprintf(w, "\nBase, lines added: %d, removed: %d\n", base.Added, base.Removed)
		printLineDiff(w, "  ", base)
	}
	printSetEdits(w, "changed", in.Changed)
	printSetEdits(w, "added", in.Added)
	printSetEdits(w, "removed", in.Removed)
	printSetEdits(w, "renamed", in.Renamed)
}

func printLineDiff(w io.Writer, indent string, d api.LineDiff) {
	for i, hunk := range d.Hunks {
		if i > 0 {
			fmt.Fprintf(w, "%s...\n", indent)
		}
		for _, line := range hunk {
			fmt.Fprintf(w, "%s%s %s\n", indent, line.Mark, terminal.Printable(line.Text))
		}
	}
	if d.Cut {
		fmt.Fprintf(w, "%s... and more than can be shown\n", indent)
	}
}

func printSetEdits(w io.Writer, verb string, edits api.SetEdits) {
	if edits.Total == 0 {
		return
	}
	fmt.Fprintf(w, "\nSets %s: %d\n", verb, edits.Total)
	for _, set := range edits.Sets {
		if set.Was != "" {
			fmt.Fprintf(w, "  %s -> %s\n", terminal.Printable(set.Was), terminal.Printable(set.Name))
			continue
		}
		fmt.Fprintf(w, "  %s\n", terminal.Printable(set.Name))
		printLineDiff(w, "    ", set.Options)
	}
	if rest := edits.Total - len(edits.Sets); rest > 0 {
		fmt.Fprintf(w, "  ... and %d more\n", rest)
	}
}

func printChanges(w io.Writer, noun string, c *api.Changes) {
	if c == nil {
		return
	}
	printChangeRows(w, noun, c.Rows)
	if rest := c.Compared - len(c.Rows); rest > 0 {
		fmt.Fprintf(w, "  ... and %d more; --limit lists up to %d\n", rest, api.MaxDiffRows)
	}
}

// printChangeRows puts the name last, so that neither its length nor its script moves a column.
func printChangeRows(w io.Writer, noun string, rows []api.Change) {
	if len(rows) == 0 {
		return
	}
	// Over several scenarios there are no means, and only sets have gains.
	hasMeans, hasGains := rows[0].A.Mean != nil, rows[0].A.Gain != nil && rows[0].B.Gain != nil
	printLine := func(a, b, change, changeError, outcome, gains, name string) {
		cells := []string{change, changeError, outcome}
		if hasMeans {
			cells = append([]string{a, b}, cells...)
		}
		if hasGains {
			cells = append(cells, gains)
		}
		fmt.Fprintf(w, "  %s\t%s\n", strings.Join(cells, "\t"), name)
	}
	fmt.Fprintln(w)
	printLine("A", "B", "change", "error", "outcome", "gain in A, B", noun)
	for _, row := range rows {
		gains := percentCell("%+.2f%%", row.A.Gain, "") + ", " + percentCell("%+.2f%%", row.B.Gain, "")
		printLine(meanCell(row.A.Mean), meanCell(row.B.Mean), percentCell("%+.2f%%", row.Percent, "from 0"), changeErrorCell(row),
			strings.ReplaceAll(string(row.Outcome), "_", " "), gains, changeName(row))
	}
}

func changeErrorCell(row api.Change) string {
	if row.Percent == nil {
		return ""
	}
	return percentCell("±%.2f%%", row.PercentError, "unknown")
}

func percentCell(format string, percent *float64, otherwise string) string {
	if percent == nil {
		return otherwise
	}
	return fmt.Sprintf(format, *percent)
}

// meanCell gives small metrics, such as seconds, more decimals than damage.
func meanCell(mean *float64) string {
	switch {
	case mean == nil:
		return ""
	case math.Abs(*mean) < 1000:
		return strconv.FormatFloat(*mean, 'f', 3, 64)
	}
	return strconv.FormatFloat(*mean, 'f', 1, 64)
}

func changeName(row api.Change) string {
	var remarks []string
	if row.Was != "" {
		remarks = append(remarks, "was "+row.Was)
	}
	if row.OptionsChanged {
		remarks = append(remarks, "options changed")
	}
	switch {
	case row.A.Eliminated && row.B.Eliminated:
		remarks = append(remarks, "eliminated in both")
	case row.A.Eliminated:
		remarks = append(remarks, "eliminated in A")
	case row.B.Eliminated:
		remarks = append(remarks, "eliminated in B")
	}
	if len(remarks) == 0 {
		return terminal.Printable(row.Name)
	}
	return terminal.Printable(row.Name + "  (" + strings.Join(remarks, "; ") + ")")
}
