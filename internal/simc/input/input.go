// Package input reads untrusted SimC input and renders the input of a chunk.
//
// Read applies SimC's grammar, expands templates and includes, and passes every option through the guard,
// which drops or refuses those that would touch the node's files or network. What it keeps is a flat list of
// options. That is written back in a form that SimC cannot read in any other way, so the options that the
// guard saw are the options that SimC sees.
//
// The text of a large input is kept in temporary files (table.go), and takes a byte of memory for each set.
package input

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/support/spill"
)

// Option is one name=value pair. The name of an appending option ends in "+".
type Option struct{ Name, Value string }

// Input is an accepted input: a base and its sets, numbered from 0 in order of first mention.
// It never changes, so it is safe for concurrent use.
//
// Name, Lines, Base, Render and Expect may read from disk. If that fails their results are incomplete, so a
// caller must check Err before it stores or shows anything that it made from them.
type Input struct {
	// base has one entry, and names and options have one for each set. Options are lines as appendOption writes
	// them. No name holds "=", and neither a name nor a value holds a line feed, a quote or "$(".
	base, names, options table
	readFailure          firstError

	facts     baseFacts
	setTraits []traits
	anySet    traits // the union of setTraits
	notices   []string

	// choices is nil unless the input is a search. Its sets are then combinations, and not in names and options.
	choices      *choices
	combinations []choice.Combination
	scenarios    []scenario
}

// traits records which options of special interest a list holds, so that nobody has to search it.
type traits uint8

const (
	hasPrecision traits = 1 << iota
	hasScaleFactors
	hasArmory
	hasController
	hasDeterministic
	// hasNamedController is for the form profileset_controller.NAME=..., and hasController for that without a dot.
	hasNamedController
	hasSeed
)

// Err returns the first error in reading the input's temporary files.
func (in *Input) Err() error {
	if err := in.readFailure.get(); err != nil {
		return fmt.Errorf("read the input back from disk: %w", err)
	}
	return nil
}

// Close frees the input's temporary files. Without it, they are freed when the input is garbage collected.
func (in *Input) Close() error {
	return errors.Join(in.base.close(), in.names.close(), in.options.close())
}

// Usage returns about how much the input occupies.
func (in *Input) Usage() spill.Usage {
	const structBytes = 1 << 10
	memory := structBytes + len(in.setTraits) + len(in.facts.metric) + in.facts.roster.memory() + in.choices.memory()
	if in.scenarios != nil {
		memory += maxScenarioBytes
	}
	for _, notice := range in.notices {
		memory += len(notice)
	}
	return spill.Usage{Memory: int64(memory)}.Plus(in.base.usage()).Plus(in.names.usage()).Plus(in.options.usage())
}

// Len returns the number of sets.
func (in *Input) Len() int { return len(in.setTraits) }

// Name returns the name that the user gave a set.
func (in *Input) Name(set int) string {
	if in.choices != nil {
		return combinationName(set)
	}
	names := in.names.reader(0, &in.readFailure)
	return string(names.read(names.bounds(set)))
}

// Base returns every option outside the sets in order, whether it stood above or below them. It takes as much
// memory as they have text.
func (in *Input) Base() []Option { return in.unpack(&in.base, 0) }

func (in *Input) unpack(t *table, entry int) []Option {
	var list []Option
	for line := range in.lines(t, entry) {
		name, value := splitOption(line)
		list = append(list, Option{string(name), string(value)})
	}
	return list
}

// splitOption is the reverse of appendOption.
func splitOption(line []byte) (name, value []byte) {
	name, value, _ = bytes.Cut(line, []byte{'='})
	return bytes.Trim(name, `"`), bytes.Trim(value, "\"\n")
}

// Notices returns the warnings for the user about an accepted input, without repeats.
func (in *Input) Notices() []string { return slices.Clone(in.notices) }

// Deterministic reports whether the base or any set has deterministic=1, so that a second run may repeat the samples of the first.
func (in *Input) Deterministic() bool {
	return in.facts.deterministic || in.anySet&hasDeterministic != 0
}

// Splittable reports whether the sim may run in several chunks. A profileset controller compares
// sets within one process, and an armory character can change between two downloads. A combat log is of one run.
func (in *Input) Splittable() bool {
	return !in.has(hasArmory|hasController|hasNamedController) && !in.Logs()
}

// has reports whether the base or any set has one of the traits.
func (in *Input) has(t traits) bool { return (in.facts.traits|in.anySet)&t != 0 }

// Controlled reports whether the base has a profileset controller.
func (in *Input) Controlled() bool { return in.facts.traits&(hasController|hasNamedController) != 0 }

// Metric returns the metric that ranks the sets, in lower case.
func (in *Input) Metric() string { return cmp.Or(in.facts.metric, "dps") }

// ReportedPlayer returns the index of the actor that the sets measure.
func (in *Input) ReportedPlayer() int { return in.facts.reportedPlayer }

// ExtraBaselines reports whether scale factors or plots make SimC run the baseline several times.
func (in *Input) ExtraBaselines() bool {
	return in.facts.stated.scaleFactors || in.facts.dpsPlot || in.facts.reforgePlot
}

// OwnPrecision reports whether some set has its own iterations or target_error.
func (in *Input) OwnPrecision() bool { return in.anySet&hasPrecision != 0 }
