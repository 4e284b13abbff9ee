package process

import (
	"bytes"
	"fmt"
	"strings"
)

// The comments with which the input of a chunk of actors says what it is. SimC skips them.
const (
	// MeasuredActor is followed by the name of an actor whose progress counts as a set's does.
	MeasuredActor = "# measured: "
	// LeftOutStart and LeftOutEnd enclose the options of actors that do not run. SimC calls most of them unknown.
	LeftOutStart = "# other actors"
	LeftOutEnd   = "# end of other actors"
)

// actorMarks is what those comments say.
type actorMarks struct {
	measured map[string]bool
	// expected counts, by their text, the warnings that the options of left-out actors may cause.
	expected map[string]int
}

func readActorMarks(input []byte) actorMarks {
	marks := actorMarks{measured: map[string]bool{}, expected: map[string]int{}}
	leftOut := false
	for line := range bytes.Lines(input) {
		line = bytes.TrimSuffix(line, []byte{'\n'})
		switch {
		case string(line) == LeftOutStart || string(line) == LeftOutEnd:
			leftOut = string(line) == LeftOutStart
		case bytes.HasPrefix(line, []byte(MeasuredActor)):
			marks.measured[string(line[len(MeasuredActor):])] = true
		case leftOut:
			name, value, _ := strings.Cut(strings.ReplaceAll(string(line), `"`, ""), "=")
			marks.expected[fmt.Sprintf("%s'%s' with value '%s', ignoring", unknownOption, name, value)]++
		}
	}
	return marks
}

const unknownOption = "Unknown option "

// IsUnknownOption reports whether a message of SimC's says that it ignores an option.
func IsUnknownOption(message string) bool { return strings.Contains(message, unknownOption+"'") }

// explains reports whether a warning is one that a left-out actor's option accounts for. Each accounts for
// one only, so the same mistake in an actor that runs is still heard of.
func (m actorMarks) explains(warning string) bool {
	at := strings.Index(warning, unknownOption)
	if at < 0 || m.expected[warning[at:]] == 0 {
		return false
	}
	m.expected[warning[at:]]--
	return true
}
