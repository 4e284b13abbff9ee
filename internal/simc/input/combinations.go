package input

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"

	"github.com/simfleet/simfleet/internal/domain/choice"
)

// baseCombination is the name of a search's first set, which changes nothing.
const baseCombination = "What you have"

// Space returns what the input's search explores, or nil if it is no search. The caller must not change it.
func (in *Input) Space() *choice.Space {
	if in.choices == nil {
		return nil
	}
	return &in.choices.space
}

// WithCombinations returns a search's input with those combinations as its sets, of which the first must be the base.
// The result shares the files of in, and is not to be closed or stored.
func (in *Input) WithCombinations(combinations []choice.Combination) *Input {
	return &Input{
		base: in.base, facts: in.facts, notices: in.notices, choices: in.choices, scenarios: in.scenarios,
		combinations: combinations, setTraits: make([]traits, len(combinations)),
	}
}

func combinationName(set int) string {
	if set == 0 {
		return baseCombination
	}
	return "Combination " + strconv.Itoa(set)
}

// lines yields a combination's options with their line ends: those of choice_start, then its choices' in the order of the input.
func (c *choices) lines(combination choice.Combination) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if combination == nil {
			return
		}
		for _, o := range c.options {
			if o.pick == choice.None && !yield(o.line) {
				return
			}
		}
		for _, o := range c.options {
			if o.pick != choice.None && combination[o.group] == o.pick && !yield(o.line) {
				return
			}
		}
	}
}

// memory is about what the choices occupy. c may be nil.
func (c *choices) memory() (size int) {
	if c == nil {
		return 0
	}
	const overhead = 64
	for _, o := range c.options {
		size += len(o.line) + overhead
	}
	return size + c.space.Choices()*(maxChoiceName+overhead)
}

// ownOptionsMarker stands in the stored form above the options of a search or of scenarios. The first release kept
// such options in the base, where SimC ignored them, and what it stored must be read in that way.
const ownOptionsMarker = "# simfleet's own options\n"

// writeChoices writes the stored form of a search.
func (o *output) writeChoices(c *choices) {
	o.write([]byte(ownOptionsMarker))
	for _, limit := range c.space.Limits {
		o.write(fmt.Appendf(nil, "%s\"%s\"=%d\n", limitPrefix, limit.Name, limit.Most))
	}
	// Always "+=": with "=", a name that ends in "+" would lose it.
	prefix := func(kind string, g choice.Group, pick choice.Pick) []byte {
		return fmt.Appendf(nil, `%s"%s.%s"+=`, kind, g.Name, g.Choices[pick-1].Name)
	}
	for _, g := range c.space.Groups {
		for pick := choice.Pick(1); int(pick) < g.Picks(); pick++ {
			o.write(append(prefix(choicePrefix, g, pick), '\n'))
			for _, cost := range g.Costs(pick) {
				o.write(fmt.Appendf(prefix(costPrefix, g, pick), "\"%s:%d\"\n", c.space.Limits[cost.Limit].Name, cost.Amount))
			}
		}
	}
	for _, option := range c.options {
		start := []byte(optStart + "+=")
		if option.pick != choice.None {
			start = prefix(choicePrefix, c.space.Groups[option.group], option.pick)
		}
		o.write(append(start, option.line...))
	}
}

// maxAppliedProfile is the largest base in which WriteApplied looks for the end of the actor. It appends to a larger one.
const maxAppliedProfile = 1 << 20

// WriteApplied writes the base with a set's options under the actor that sets change, as an input
// that SimC runs by itself. players are the names in the sim's report, as for [Input.Profile].
func (in *Input) WriteApplied(w io.Writer, set int, players []string) error {
	actorEnd := -1
	if p := in.Profile(players, maxAppliedProfile); p != nil && p.Main+1 < len(p.Starts) {
		actorEnd = p.Starts[p.Main+1]
	}
	out, number := newOutput(in, w), 0
	writeLine := func(line []byte) { out.write(append(slices.Clip(line), '\n')) }
	writeSet := func() {
		for line := range in.Lines(set) {
			writeLine(line)
		}
	}
	for line := range in.BaseLines() {
		if number == actorEnd {
			writeSet()
		}
		if number++; !bytes.HasPrefix(line, []byte("profileset_")) {
			writeLine(line)
		}
	}
	if actorEnd < 0 {
		writeSet()
	}
	return out.finish()
}
