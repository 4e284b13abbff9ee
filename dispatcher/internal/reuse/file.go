package reuse

import (
	"bufio"
	"bytes"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

// A file of samples has lines of a label, a space and JSON, so a reader need not parse what it has no use for.
// In the file that a sim leaves, the first is a header, and the others are labelled with their set's key in hex.
// In the copy that a sim reuses there is no header, and the label is the set's number in that sim.
const (
	headerLabel = "header"
	// maxEntryBytes is the largest result of a set that is kept. SimC's usual one has 300 bytes.
	maxEntryBytes = 64 << 10
	// maxLineBytes is more than a header or the results of one set can take.
	maxLineBytes = 4 << 20
	bufferBytes  = 64 << 10
)

// lenientJSON accepts what SimC writes.
var lenientJSON = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))

// header is what a sim leaves apart from its sets.
type header struct {
	notes
	Precision input.Precision `json:"precision"`
	Baselines []Baseline      `json:"baselines,omitempty"`
	// WholeBaseline says that the Baselines reach the Precision without any that the sim reused.
	WholeBaseline bool `json:"whole_baseline,omitzero"`
	// Space and Top are those of a search.
	Space input.Key `json:"space,omitzero"`
	Top   int       `json:"top,omitzero"`
}

// notes are as in samples.Collection.
type notes struct {
	Scatter     stats.Scatter `json:"scatter,omitzero"`
	MetricTitle string        `json:"metric_title,omitempty"`
	Warnings    []string      `json:"warnings,omitempty"`
}

// Baseline is a run of the baseline. The result files need its whole report, so it stays in its bundle.
type Baseline struct {
	Entry sim.Entry `json:"entry"`
	Bytes int64     `json:"bytes"`
}

// setLine is one sim's samples of one set.
type setLine struct {
	Runs []storedRun `json:"runs,omitempty"`
	// Choices are those that a search's combination takes, and Contender says that it was in that search's race.
	Choices   []input.Key `json:"choices,omitempty"`
	Contender bool        `json:"contender,omitzero"`
}

type storedRun struct {
	Purpose   samples.Purpose `json:"purpose"`
	Effective float64         `json:"effective"`
	report.StoredSet
}

func (l setLine) runs() (runs []samples.Run, err error) {
	runs = make([]samples.Run, len(l.Runs))
	for i, stored := range l.Runs {
		runs[i] = samples.Run{Purpose: stored.Purpose, Effective: stored.Effective}
		if runs[i].Result, err = stored.Set(); err != nil {
			return nil, err
		}
	}
	return runs, nil
}

func writeLine[T header | setLine](out *bufio.Writer, label string, value *T) error {
	_, _ = out.WriteString(label + " ") // out keeps its first error.
	if err := json.MarshalWrite(out, value, lenientJSON); err != nil {
		return err
	}
	return out.WriteByte('\n')
}

// eachLine visits the lines of a file. The slices are valid only during the call.
func eachLine(file io.Reader, visit func(label, value []byte) error) error {
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, bufferBytes), maxLineBytes)
	for lines.Scan() {
		label, value, _ := bytes.Cut(lines.Bytes(), []byte{' '})
		if err := lines.Err(); err != nil { // The line is cut short.
			return err
		}
		if err := visit(label, value); err != nil {
			return err
		}
	}
	return lines.Err()
}
