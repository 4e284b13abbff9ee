package ranking

import (
	"bufio"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/simfleet/simfleet/internal/support/terminal"
)

// Write prints the ranking for a terminal, then the failed sets and the warnings.
func (s Summary) Write(w io.Writer) error {
	const searchRows = 10 // Further combinations say less than the swaps do.
	if s.Search != nil {
		s.Top = s.Top[:min(len(s.Top), searchRows)]
	}
	return WriteTable(bufio.NewWriter(w), s, slices.Values(s.Top), slices.Values(s.Failed))
}

// WriteTable is like [Summary.Write], but prints rows and failed in place of s.Top and s.Failed, so that a whole
// ranking need not be in memory. It reads the rows twice, first to measure the columns, and flushes out at the end.
func WriteTable(out *bufio.Writer, s Summary, rows iter.Seq[Row], failed iter.Seq[FailedSet]) error {
	s.printBaseline(out)
	s.printRanking(out, rows)
	if actors := s.Actors; actors != nil {
		actors.printRanking(out, slices.Values(actors.Top))
	}
	if s.Verdict != "" {
		printf(out, "\n%s\n", terminal.Printable(s.Verdict))
	}
	s.Search.print(out)
	s.Details.print(out)
	s.Reuse.print(out)
	if s.FailedCount > 0 {
		printf(out, "\nFailed %ss (%d):\n", Noun(s.OfActors), s.FailedCount)
		listed := 0
		for f := range failed {
			listed++
			printItem(out, terminal.Printable(f.Name)+": ", f.Error)
		}
		printRemainder(out, s.FailedCount-listed)
	}
	if len(s.Warnings) > 0 {
		printf(out, "\nWarnings:\n")
		for _, warning := range s.Warnings {
			printItem(out, "", warning)
		}
	}
	return out.Flush()
}

func (s Summary) printBaseline(out *bufio.Writer) {
	metric := terminal.Printable(s.Metric)
	switch base := s.Baseline; {
	case base == nil:
		printf(out, "Baseline: SimC reports no %s for this actor\n", metric)
	case len(s.Scenarios) > 0:
		s.printScenarioBaselines(out)
	case base.Iterations == 1:
		printf(out, "Baseline %s: %s %s (1 iteration, so its error is unknown)\n", terminal.Printable(base.Name), s.figure(base.Mean), metric)
	case base.ErrorUnknown:
		printf(out, "Baseline %s: %s %s (%d iterations, error unknown)\n", terminal.Printable(base.Name), s.figure(base.Mean), metric, base.Iterations)
	default:
		printf(out, "Baseline %s: %s ± %s %s (%d iterations)\n",
			terminal.Printable(base.Name), s.figure(base.Mean), s.figure(base.Error), metric, base.Iterations)
	}
}

func (s Summary) printRanking(out *bufio.Writer, rows iter.Seq[Row]) {
	metric, ranked := terminal.Printable(s.Metric), s.TotalSets-s.FailedCount
	if ranked == 0 {
		return
	}

	header := cells{"#", metric, "error", "gain", "error", "iterations", "round", Noun(s.OfActors)}
	if len(s.Scenarios) > 0 {
		header, metric = s.scoreHeader(), "score, the weighted mean of their gains in "+metric
	}
	widths := make([]int, len(header))
	count := 0
	for row := range rows {
		count++
		for i, cell := range s.cells(count, row) {
			if cell != "" {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell), utf8.RuneCountInString(header[i]))
			}
		}
	}
	better := "higher"
	if s.LowerIsBetter && len(s.Scenarios) == 0 {
		better = "lower"
	}
	title := "Sets"
	if s.OfActors {
		title = "Actors"
	}
	printf(out, "\n%s by %s, %s is better; errors at 95%% confidence:\n", title, metric, better)
	if count > 0 {
		header.print(out, widths)
	}
	count = 0
	for row := range rows {
		count++
		s.cells(count, row).print(out, widths)
	}
	printRemainder(out, ranked-count)
}

// unknown stands in place of an error that was not measured.
const unknown = "unknown"

// cells are one line of the table. The name is last, so that neither its length nor its script moves a column.
type cells []string

func (s Summary) cells(place int, row Row) cells {
	if len(s.Scenarios) > 0 {
		return scoreCells(place, row)
	}
	var gain, gainError string
	if HasGains(s.Baseline) {
		gain, gainError = fmt.Sprintf("%+.2f%%", row.Gain), gainErrorCell(row.GainError, row.GainErrorUnknown)
	}
	meanError := "±" + s.figure(row.Error)
	if row.ErrorUnknown {
		meanError = unknown
	}
	return cells{strconv.Itoa(place), s.figure(row.Mean), meanError, gain, gainError, strconv.Itoa(row.Iterations), roundCell(row), nameCell(row)}
}

func gainErrorCell(gainError float64, isUnknown bool) string {
	if isUnknown {
		return unknown
	}
	return fmt.Sprintf("±%.2f%%", gainError)
}

func roundCell(row Row) string {
	switch {
	case row.Winner && row.Round > 0:
		return "winner " + strconv.Itoa(row.Round)
	case row.Sidegrade:
		return "sidegrade " + strconv.Itoa(row.Round)
	case row.Eliminated:
		return "out after " + strconv.Itoa(row.Round)
	case row.Round > 0:
		return strconv.Itoa(row.Round)
	}
	return ""
}

func nameCell(row Row) string {
	if row.OptionIgnored {
		return terminal.Printable(row.Name) + "  (option ignored)"
	}
	return terminal.Printable(row.Name)
}

// print writes one line, leaving out the columns of width 0, which no row uses.
func (c cells) print(out *bufio.Writer, widths []int) {
	name := len(c) - 1
	for i, cell := range c[:name] {
		if widths[i] > 0 {
			printf(out, "  %*s", widths[i], cell)
		}
	}
	printf(out, "  %s\n", c[name])
}

// smallMetric is the baseline mean below which figures get three decimals instead of one.
const smallMetric = 1000

// figure formats a mean or an error. Small metrics, such as seconds and deaths, get more decimals than damage.
func (s Summary) figure(x float64) string {
	decimals := 1
	if s.Baseline == nil || math.Abs(s.Baseline.Mean) < smallMetric {
		decimals = 3
	}
	return strconv.FormatFloat(x, 'f', decimals, 64)
}

// printItem indents the further lines of text, so that none can pass for an item of its own.
func printItem(out *bufio.Writer, prefix, text string) {
	prefix = "  " + prefix
	for line := range strings.SplitSeq(strings.TrimSpace(text), "\n") {
		printf(out, "%s%s\n", prefix, terminal.Printable(line))
		prefix = "      "
	}
}

func printRemainder(out *bufio.Writer, n int) {
	if n > 0 {
		printf(out, "  ... and %d more\n", n)
	}
}

// printf writes to out, which keeps the first error and returns it from Flush.
func printf(out *bufio.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(out, format, args...)
}
