package merger

import (
	"bufio"
	"errors"
	"io"
	"strconv"
	"strings"
	"unicode"

	"github.com/simfleet/simfleet/internal/simc/report"
)

// csvHeader matches the CSV of Raidbots, so its columns say dps whatever the sim's metric is.
const csvHeader = "name,dps_mean,dps_min,dps_max,dps_std_dev,dps_mean_std_dev"

// WriteCSV writes data.csv: the baseline under the actor's name, then the sets or the other actors, best first.
// If the report lacks the metric for the baseline, that row has a name and empty cells.
func (r *Result) WriteCSV(w io.Writer) error {
	out := bufio.NewWriterSize(w, writeBufferSize)
	printf(out, "%s\n", csvHeader)
	base := r.baseline.Report
	if r.ofActors() {
		printRecord(out, r.reference.name, r.reference.set.Figures)
	} else if figures, known := r.baselineFigures(); known {
		printRecord(out, base.Actor(), figures)
	} else {
		printf(out, "%s,,,,,\n", textCell(base.Actor()))
	}
	var readErr error
	for s := range r.rankedSets(&readErr) {
		if !r.isReference(s) {
			printRecord(out, s.name, s.set.Figures)
		}
	}
	return errors.Join(readErr, out.Flush())
}

func printRecord(out *bufio.Writer, name string, f report.Figures) {
	line := append(out.AvailableBuffer(), textCell(name)...)
	for _, x := range []float64{f.Mean, f.Min, f.Max, f.StdDev, f.MeanStdDev} {
		line = strconv.AppendFloat(append(line, ','), x, 'f', -1, 64)
	}
	_, _ = out.Write(append(line, '\n')) // out keeps the error for Flush
}

// textCell makes a name safe as a CSV cell. If a spreadsheet would take the name for a formula, even after
// trimming it, an apostrophe goes first. Unlike encoding/csv, it also quotes semicolons and tabs, which some
// spreadsheets treat as separators.
func textCell(name string) string {
	trimmed := strings.TrimLeftFunc(name, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	if strings.IndexAny(trimmed, "=+-@＝＋－＠") == 0 || strings.IndexAny(name, "\t\r") == 0 {
		name = "'" + name
	}
	if strings.ContainsAny(name, "\",;\t\r\n") || strings.HasPrefix(name, " ") {
		return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	return name
}
