package reuse

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"sort"
	"strconv"

	"github.com/go-json-experiment/json"

	"github.com/simfleet/simfleet/dispatcher/internal/search"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

// These bound the runs of the baseline that one sim reuses, since it copies each, and pools its whole report.
const maxBaselines, maxBaselineBytes = 1024, 256 << 20

// Taken is what a sim has taken over from earlier sims, apart from the lines of its sets.
type Taken struct {
	notes
	// Lines is the hash of those lines, or empty if there are none.
	Lines string `json:"lines,omitempty"`
	// Baselines are in the sim's own bundles, as chunks with negative numbers.
	Baselines []sim.Entry `json:"baselines,omitempty"`
	// Combinations and Contenders are as in samples.Collection.
	Combinations []choice.Combination `json:"combinations,omitempty"`
	Contenders   []int                `json:"contenders,omitempty"`
}

// Samples returns the sets' samples. open gives their lines from the start.
func (t *Taken) Samples(open func() io.Reader) *samples.Collection {
	each := func(visit func(int, []samples.Run) error) error {
		return eachLine(open(), func(label, value []byte) error {
			var line setLine
			set, labelErr := strconv.Atoi(string(label))
			if err := cmp.Or(labelErr, json.Unmarshal(value, &line, lenientJSON)); err != nil {
				return err
			}
			runs, err := line.runs()
			if err != nil {
				return err
			}
			return visit(set, runs)
		})
	}
	return &samples.Collection{
		Each: each, Scatter: t.Scatter, MetricTitle: t.MetricTitle, Warnings: t.Warnings, Combinations: t.Combinations, Contenders: t.Contenders,
	}
}

// Gatherer takes what a sim has a use for from the files of its family. It calls no service.
type Gatherer struct {
	Taken Taken
	// Sets counts those that have got samples.
	Sets int

	in        *input.Input
	precision input.Precision
	top       int
	out       *bufio.Writer
	// byKey has the input's sets, in the order of their keys.
	byKey []keyedSet
	// servedBy has, by set, the number of the last file that had samples of it. Files count from 1.
	servedBy []uint8
	files    uint8

	baselines     int
	baselineBytes int64
	wholeBaseline bool

	// picks finds a search's choice by its key, and enrolled one of Taken.Combinations.
	picks    map[input.Key]groupPick
	enrolled map[input.Key]int
}

// keyedSet is a set with its key. Sets with the same key are twins. They take
// turns, so that each sample goes to only one. The first of them has the turn.
type keyedSet struct {
	key       input.Key
	set, turn int32
}

// gatherBytesPerSet covers a keyedSet and a byte of servedBy.
const gatherBytesPerSet = 25

type groupPick struct {
	group int
	pick  choice.Pick
}

// NewGatherer returns a Gatherer that writes the lines of sets to w. in must have the sets with which the sim opens.
func NewGatherer(record *sim.Record, in *input.Input, w io.Writer) *Gatherer {
	g := &Gatherer{
		in: in, precision: strategy.SpecOf(record, in).Precision(), top: record.Options.Top, out: bufio.NewWriterSize(w, bufferBytes),
		byKey: make([]keyedSet, in.Len()), servedBy: make([]uint8, in.Len()),
	}
	for set := range g.byKey {
		g.byKey[set] = keyedSet{key: in.SetKey(set), set: int32(set)}
	}
	slices.SortFunc(g.byKey, func(a, b keyedSet) int { return cmp.Or(bytes.Compare(a.key[:], b.key[:]), cmp.Compare(a.set, b.set)) })
	if in.Space() != nil {
		g.picks, g.enrolled = map[input.Key]groupPick{}, map[input.Key]int{}
		for group, keys := range in.ChoiceKeys() {
			for pick := 1; pick < len(keys); pick++ {
				g.picks[keys[pick]] = groupPick{group, choice.Pick(pick)}
			}
		}
	}
	return g
}

// Add reads the file of one sim, and returns its runs of the baseline that are
// to count. It takes up to maxSources files, newest first, and each sim's only once.
func (g *Gatherer) Add(file io.Reader) ([]Baseline, error) {
	g.files++
	var h header
	givesContenders := false
	err := eachLine(file, func(label, value []byte) error {
		if string(label) == headerLabel {
			err := json.Unmarshal(value, &h, lenientJSON)
			givesContenders = g.picks != nil && g.Taken.Contenders == nil && h.Space == g.in.SpaceKey() && h.Top >= g.top && covers(h.Precision, g.precision)
			return err
		}
		var key input.Key
		if len(label) != hex.EncodedLen(len(key)) {
			return fmt.Errorf("%.40q is no key of a set", label)
		}
		if _, err := hex.Decode(key[:], label); err != nil {
			return err
		}
		if g.picks != nil {
			return g.addCombination(key, value, givesContenders)
		}
		if set, found := g.nextTwin(key); found {
			g.keep(set, value)
		}
		return nil
	})
	slices.Sort(g.Taken.Contenders)
	g.Taken.Contenders = slices.Compact(g.Taken.Contenders)
	g.Taken.Scatter.Add(h.Scatter)
	g.Taken.MetricTitle, g.Taken.Warnings = cmp.Or(g.Taken.MetricTitle, h.MetricTitle), addWarnings(g.Taken.Warnings, h.Warnings)
	return g.chooseBaselines(h), cmp.Or(err, g.out.Flush(), g.in.Err())
}

// nextTwin returns the set with that key whose turn it is, if the input has one that this file has not served yet.
func (g *Gatherer) nextTwin(key input.Key) (set int, found bool) {
	first := sort.Search(len(g.byKey), func(i int) bool { return bytes.Compare(g.byKey[i].key[:], key[:]) >= 0 })
	twins := g.byKey[first:]
	if len(twins) == 0 || twins[0].key != key {
		return 0, false
	}
	turn := &twins[0].turn
	if int(*turn) == len(twins) || twins[*turn].key != key {
		*turn = 0
	}
	if set = int(twins[*turn].set); g.servedBy[set] == g.files {
		return 0, false
	}
	*turn++
	return set, true
}

// keep gives a line to a set.
func (g *Gatherer) keep(set int, line []byte) {
	if g.servedBy[set] == 0 {
		g.Sets++
	}
	g.servedBy[set] = g.files
	_, _ = fmt.Fprintf(g.out, "%d %s\n", set, line) // out keeps its first error.
}

// addCombination takes a line for a search, which also has a use for combinations with which it does not open.
func (g *Gatherer) addCombination(key input.Key, value []byte, givesContenders bool) error {
	var line setLine
	if err := json.Unmarshal(value, &line, lenientJSON); err != nil {
		return err
	}
	contends := line.Contender && givesContenders
	if len(line.Runs) == 0 && !contends {
		return nil
	}
	set, found := g.nextTwin(key)
	if !found {
		if set, found = g.enrol(key, line.Choices); !found {
			return nil
		}
	}
	if contends {
		g.Taken.Contenders = append(g.Taken.Contenders, set)
	}
	if len(line.Runs) > 0 && g.servedBy[set] != g.files {
		g.keep(set, value)
	}
	return nil
}

// enrol returns the set of an earlier search's combination, if this search has those choices and allows them together.
func (g *Gatherer) enrol(key input.Key, choices []input.Key) (set int, found bool) {
	if set, found = g.enrolled[key]; found || len(g.enrolled) == search.MaxEnrolled {
		return set, found
	}
	c := g.in.Space().Empty()
	for _, choiceKey := range choices {
		at, known := g.picks[choiceKey]
		if !known {
			return 0, false
		}
		c[at.group] = at.pick
	}
	// The search opens with each single choice, so such a line is of a twin that it lacks.
	_, opens := slices.BinarySearchFunc(g.byKey, key, func(s keyedSet, key input.Key) int { return bytes.Compare(s.key[:], key[:]) })
	if opens || !g.in.Space().Legal(c) || g.in.CombinationKey(c) != key {
		return 0, false
	}
	g.enrolled[key], g.servedBy = len(g.servedBy), append(g.servedBy, 0)
	g.Taken.Combinations = append(g.Taken.Combinations, c)
	return g.enrolled[key], true
}

// chooseBaselines takes a file's runs of the baseline, unless those of a newer one were enough by themselves.
func (g *Gatherer) chooseBaselines(h header) (chosen []Baseline) {
	if g.wholeBaseline {
		return nil
	}
	for _, b := range h.Baselines {
		if g.baselines < maxBaselines && g.baselineBytes+b.Bytes <= maxBaselineBytes {
			chosen, g.baselines, g.baselineBytes = append(chosen, b), g.baselines+1, g.baselineBytes+b.Bytes
		}
	}
	g.wholeBaseline = h.WholeBaseline && len(chosen) > 0 && covers(h.Precision, g.precision)
	return chosen
}
