package merger

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// chunkSetList matches the list of sets in SimC's text report: a heading, and an indented line for each set.
var chunkSetList = regexp.MustCompile(`(?m)\n*^Profilesets \(.*\):$(?:\n +\S+ : .*)*`)

// WriteText writes output.txt: SimC's text for the baseline's largest piece, then the whole ranking, every failed set and
// the warnings. SimC's own list of sets is left out, because it has that chunk's sets only.
func (r *Result) WriteText(w io.Writer) error {
	out := bufio.NewWriterSize(w, writeBufferSize)
	if log := strings.TrimRight(chunkSetList.ReplaceAllString(r.baseline.Log, ""), "\n"); log != "" {
		if pieces := len(r.baselinePieces); pieces > 1 {
			what := "baseline"
			if r.sim.ByActors {
				what = "actors"
			}
			printf(out, "This sim's %s ran in %d pieces. SimC's text below covers ONE of them, with %d iterations.\n", what, pieces, r.logIterations)
			printf(out, "The result of all pieces is at the end of this file, and in data.json.\n\n")
			log += fmt.Sprintf("\n\nEnd of SimC's text on one piece. The result of all %d pieces:", pieces)
		}
		printLog(out, log)
		printf(out, "\n")
	}
	s := r.emptySummary()
	var readErr error
	rows := func(yield func(ranking.Row) bool) {
		for set := range r.rankedSets(&readErr) {
			if !yield(r.row(set, s.Baseline)) {
				return
			}
		}
	}
	failed := func(yield func(ranking.FailedSet) bool) {
		for f := range r.failedSets(&readErr) {
			if !yield(ranking.FailedSet(f.FailedSet)) {
				return
			}
		}
	}
	err := ranking.WriteTable(out, s, rows, failed)
	return errors.Join(readErr, err)
}

// printf writes to out, which keeps the first error and returns it from Flush.
func printf(out *bufio.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(out, format, args...)
}

// printLog writes SimC's output with control characters made printable, since they can only come from the
// user's input. SimC's own line ends and tabs stay.
func printLog(out *bufio.Writer, log string) {
	for line := range strings.SplitSeq(log, "\n") {
		fields := strings.Split(line, "\t")
		for i, field := range fields {
			fields[i] = terminal.Printable(field)
		}
		printf(out, "%s\n", strings.Join(fields, "\t"))
	}
}
