package process

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	setPrefix      = "Profileset\t"
	actorPrefix    = "Baseline\t"
	parallelPrefix = "Profilesets ("
	reportsLine    = "Generating reports..."
)

const (
	// A progress line has this many fields after its label, not counting the estimate. With a target error it
	// also has the mean and the error.
	counterFields          = 6
	counterFieldsWithError = 8

	// almostDone is the most progress that a phase shows before its last line.
	almostDone = 0.99
)

var parallelLine = regexp.MustCompile(`^Profilesets \(\d+\*\d+\): (\d{1,9})/\d+ `)

// counters is one tab-separated progress line:
//
//	label  phase  phases  done  total  rate  [mean  error]  seconds  [estimate]
//
// The label is "Baseline", a stat of a scale factor or plot, or "Profileset";
// an actor's or a set's name may follow it.
type counters struct {
	label                      string
	phase, phases, done, total int
}

// parseCounters reads from the right, because a name can hold tabs and digits.
func parseCounters(line string) (counters, bool) {
	fields := strings.Split(line, "\t")
	if strings.HasSuffix(line, "s") {
		fields = fields[:len(fields)-1]
	}
	for _, width := range []int{counterFields, counterFieldsWithError} {
		at := len(fields) - width
		if at < 1 {
			break
		}
		if c, ok := readCounters(fields[at:]); ok {
			c.label = strings.Join(fields[:at], "\t")
			return c, true
		}
	}
	return counters{}, false
}

func readCounters(fields []string) (c counters, ok bool) {
	for i, into := range []*int{&c.phase, &c.phases, &c.done, &c.total} {
		n, err := strconv.ParseUint(fields[i], 10, 31)
		if err != nil {
			return c, false
		}
		*into = int(n)
	}
	return c, c.total > 0
}

// fraction is 1 only on a phase's last line. With a target error the total is
// a forecast, which the count can pass.
func (c counters) fraction() float64 {
	if c.done == c.total {
		return 1
	}
	return min(float64(c.done)/float64(c.total), almostDone)
}

// tracker turns the lines of stdout into a Progress.
type tracker struct {
	Progress
	// sets is the number of sets in the input. SimC counts them among its phases.
	sets int
	// actors are those whose progress counts as that of sets.
	actors map[string]bool
	// baselineSets is 1 if the input has a report.BaselineSet. That counts as part of the baseline, and not among sets.
	baselineSets int

	// plotIterations is the length of a plot's points, if the input fixes it. earlierIterations is that of the
	// phases before the current one.
	plotIterations, earlierIterations int

	last      counters
	begun     int // sets that SimC has started
	parallel  bool
	reporting bool
}

func newTracker(sets, actors map[string]bool) tracker {
	t := tracker{sets: len(sets), actors: actors}
	if sets[report.BaselineSet] {
		t.sets, t.baselineSets = t.sets-1, 1
	}
	return t
}

// read says whether line is a progress line, and whether the run has advanced.
func (t *tracker) read(line string) (isProgress, advanced bool) {
	if t.reporting {
		return false, false // The text report repeats users' names, which can look like anything.
	}
	if line == reportsLine {
		t.reporting = true
		return false, true
	}
	if m := parallelLine.FindStringSubmatch(line); m != nil {
		count, _ := strconv.Atoi(m[1]) // The pattern allows at most nine digits, so this cannot fail.
		return true, t.readParallel(count - t.baselineSets)
	}
	c, ok := parseCounters(line)
	if !ok {
		return false, false
	}
	return true, t.readSequential(c)
}

// readParallel takes SimC's count, which includes the set that is about to start.
func (t *tracker) readParallel(count int) bool {
	if t.parallel && count <= t.begun {
		return false
	}
	t.parallel, t.begun = true, max(t.begun, count)
	t.Progress = Progress{Baseline: 1, Sets: max(t.Sets, float64(count-1))}
	return true
}

func (t *tracker) readSequential(c counters) bool {
	renamed := c.label != t.last.label
	if !renamed && c.phase == t.last.phase && c.done <= t.last.done {
		// A target error can end a phase by lowering the total to the count.
		if c.done != c.total || t.last.done == t.last.total {
			return false
		}
	}
	if c.phase > t.last.phase {
		t.earlierIterations += t.last.total
	}
	t.last = c

	name, isSet := strings.CutPrefix(c.label, setPrefix)
	if actor := strings.TrimPrefix(c.label, actorPrefix); t.actors[actor] {
		name, isSet = actor, true
	}
	if !isSet || name == report.BaselineSet {
		t.Baseline = max(t.Baseline, t.baselineShare(c))
		return true
	}
	if renamed {
		t.begun++
	}
	t.Progress = Progress{Baseline: 1, Sets: max(t.Sets, float64(t.begun-1)+c.fraction())}
	if c.done != c.total {
		t.Current = name
	}
	return true
}

// baselineShare is how much of the work before the sets is done. Actors, scale factors and points all
// take as long as the first phase, unless the points have a number of iterations of their own.
func (t *tracker) baselineShare(c counters) float64 {
	phase := max(c.phase, 1)
	phases := max(c.phases-t.sets, phase)
	if t.plotIterations == 0 {
		return (float64(phase-1) + c.fraction()) / float64(phases)
	}
	earlier, current := float64(t.earlierIterations), float64(c.total)
	return (earlier + c.fraction()*current) / (earlier + current + float64(phases-phase)*float64(t.plotIterations))
}

// finish sets the progress to complete after a successful run, since SimC prints no line for some of its work.
func (t *tracker) finish() {
	t.Progress = Progress{Baseline: 1, Sets: float64(max(t.begun, t.sets))}
}

var setOption = regexp.MustCompile(`(?m)^"?profileset\.([^=\n]+?)\+?=`)

// setNames returns the names of the sets in an input that has one option on each line, as a chunk's has. In
// other inputs it may miss some, which only makes the estimates less exact.
func setNames(input []byte) map[string]bool {
	names := map[string]bool{}
	for _, m := range setOption.FindAllSubmatch(input, -1) {
		names[strings.ReplaceAll(string(m[1]), `"`, "")] = true
	}
	return names
}

var plotOption = regexp.MustCompile(`(?m)^((?:dps|reforge)_plot_(?:stat|iterations|target_error)|target_error)=(.*)$`)

// plotIterations returns the iterations of each point of an input's plot. It is zero if there is no plot, if
// its points run as long as the baseline, or if a target error may end them sooner.
func plotIterations(input []byte) int {
	if !bytes.Contains(input, []byte("_plot_iterations=")) {
		return 0 // This spares most inputs the slower search.
	}
	options := map[string]string{}
	for _, m := range plotOption.FindAllSubmatch(input, -1) {
		options[string(m[1])] = string(m[2])
	}
	number := func(name string) float64 {
		x, _ := strconv.ParseFloat(options[name], 64) // An option that is missing counts as 0.
		return x
	}
	longest := 0
	for _, plot := range []string{"dps_plot", "reforge_plot"} {
		if options[plot+"_stat"] != "" && number("target_error") == 0 && number(plot+"_target_error") == 0 {
			longest = max(longest, int(number(plot+"_iterations")))
		}
	}
	return longest
}
