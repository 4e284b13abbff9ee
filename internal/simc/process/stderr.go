package process

import (
	"regexp"
	"slices"
	"strings"
)

const (
	maxWarnings = 100
	maxErrors   = 8
	maxMessage  = 2 << 10

	cancelledPrefix = "Simulation has been canceled"
	moreWarnings    = "Warning: SimC gave more warnings than are listed here; see its log"
)

var (
	errorLine = regexp.MustCompile(`^(Error\b|ERROR!|terminate called|what\(\):|Profileset '.*' worker: )`)
	// namingForms are the ways in which an error names a set: FellowSimc's, then SimulationCraft's.
	// "worker" is the thread that runs a set in parallel mode.
	namingForms = []struct {
		before string
		after  []string
	}{
		{"ERROR! Profileset '", []string{"' Setup failure: "}},
		{"Error: Profileset '", []string{"': ", "' worker: "}},
		{"Profileset '", []string{"' worker: "}},
	}
)

// stderrParser sorts the lines of SimC's stderr into warnings, errors and signs of an interrupt. It recognises
// a line by its start only, since users' text can appear anywhere else in it.
type stderrParser struct {
	sets  map[string]bool
	marks actorMarks

	warnings, errors []string
	named            string // the set named by the first error that names one
	current          string // the set that SimC's signal handler says was running
	interrupted      bool
	cancelled        bool
	outOfMemory      bool
}

func (c *stderrParser) read(line string) {
	if name, ok := strings.CutPrefix(line, " ProfileSet="); ok {
		c.current = name
		return
	}
	text := strings.TrimSpace(line)
	c.cancelled = c.cancelled || strings.HasPrefix(text, cancelledPrefix)
	switch {
	case text == "", strings.HasPrefix(text, cancelledPrefix), c.marks.explains(text):
	case strings.HasPrefix(text, "sim_signal_handler: Interrupt"):
		c.interrupted = true
	case strings.HasPrefix(text, "sim_signal_handler: "), errorLine.MatchString(text):
		c.readError(text)
	default:
		c.warn(shorten(text))
	}
}

func (c *stderrParser) readError(text string) {
	if c.named == "" {
		c.named = c.namedBy(text)
	}
	if strings.HasSuffix(text, "std::bad_alloc") {
		c.outOfMemory = true
	}
	if text = shorten(text); len(c.errors) < maxErrors && !slices.Contains(c.errors, text) {
		c.errors = append(c.errors, text)
	}
}

func (c *stderrParser) warn(text string) {
	switch {
	case len(c.warnings) > maxWarnings, slices.Contains(c.warnings, text):
	case len(c.warnings) == maxWarnings:
		c.warnings = append(c.warnings, moreWarnings)
	default:
		c.warnings = append(c.warnings, text)
	}
}

// namedBy returns the name of the set that an error is about, or "". SimC does not escape the name, so it may
// seem to end in several places. The longest candidate that is a set of the input wins, or else the shortest.
func (c *stderrParser) namedBy(text string) string {
	for _, form := range namingForms {
		rest, ok := strings.CutPrefix(text, form.before)
		if !ok {
			continue
		}
		name := ""
		for end := range rest {
			endsHere := func(after string) bool { return strings.HasPrefix(rest[end:], after) }
			if slices.ContainsFunc(form.after, endsHere) && (name == "" || c.sets[rest[:end]]) {
				name = rest[:end]
			}
		}
		return name
	}
	return ""
}

func shorten(text string) string {
	c := headTail{limit: maxMessage}
	c.add([]byte(text))
	return strings.ToValidUTF8(string(c.join(lineGap)), "")
}
