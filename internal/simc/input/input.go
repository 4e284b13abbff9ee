// Package input reads untrusted SimC input and renders the input of a chunk.
//
// Read applies SimC's grammar, expands templates and includes, and passes every option through the guard,
// which drops or refuses those that would touch the node's files or network. What it keeps is a flat list of
// options. That is written back in a form that SimC cannot read in any other way, so the options that the
// guard saw are the options that SimC sees.
package input

import (
	"bytes"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// Option is one name=value pair. The name of an appending option ends in "+".
type Option struct{ Name, Value string }

// Input is an accepted input: a base and its sets, numbered from 0 in order of first mention.
// It never changes, so it is safe for concurrent use.
type Input struct {
	base    options
	sets    []set
	notices []string

	traits        traits // of the base and of every set
	ownPrecision  bool
	stated        statedPrecision // the base's precision
	latePrecision bool            // the base may set its precision after a second actor, where it overrides the sets' own
	deterministic bool
	plots         bool
	metric        string
}

type set struct {
	name    string
	options options
	traits  traits
}

// traits records which options of special interest a list holds, so that nobody has to search it.
type traits uint8

const (
	hasPrecision traits = 1 << iota
	hasScaleFactors
	hasArmory
	hasController
	hasDeterministic
)

// options packs a list as "name=value\n" records, because a million sets cannot afford an allocation
// for each option. No name holds "=", and neither part holds a line feed, a quote or "$(".
type options []byte

func (o options) add(name, value []byte) options {
	return append(append(append(append(o, name...), '='), value...), '\n')
}

func (o options) all() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for rest := o; len(rest) > 0; {
			cut, end := bytes.IndexByte(rest, '='), bytes.IndexByte(rest, '\n')
			if !yield(rest[:cut], rest[cut+1:end]) {
				return
			}
			rest = rest[end+1:]
		}
	}
}

func (o options) count() int { return bytes.Count(o, []byte{'\n'}) }

func (o options) unpack() []Option {
	var list []Option
	for name, value := range o.all() {
		list = append(list, Option{string(name), string(value)})
	}
	return list
}

// Len returns the number of sets.
func (in *Input) Len() int { return len(in.sets) }

// Name returns the name that the user gave a set.
func (in *Input) Name(set int) string { return in.sets[set].name }

// Base returns every option outside the sets in order, whether it stood above or below them.
func (in *Input) Base() []Option { return in.base.unpack() }

// Notices returns the warnings for the user about an accepted input, without repeats.
func (in *Input) Notices() []string { return slices.Clone(in.notices) }

// Deterministic reports whether the base or any set has deterministic=1, so that a second run may repeat the samples of the first.
func (in *Input) Deterministic() bool { return in.deterministic }

// Splittable reports whether the sets may run in several chunks. A profileset controller compares
// sets within one process, and an armory character can change between two downloads.
func (in *Input) Splittable() bool {
	return len(in.sets) > 0 && in.traits&(hasArmory|hasController) == 0
}

// Metric returns the metric that ranks the sets, in lower case.
func (in *Input) Metric() string { return in.metric }

// ReportedPlayer returns the index of the actor that the sets measure.
func (in *Input) ReportedPlayer() int {
	index := 0
	for name, value := range in.base.all() {
		if string(name) == "profileset_report_player_index" {
			index, _ = strconv.Atoi(string(value)) // SimC refuses what is not a number
		}
	}
	return index
}

// ExtraBaselines reports whether scale factors or plots make SimC run the baseline several times.
func (in *Input) ExtraBaselines() bool { return in.stated.scaleFactors || in.plots }

// OwnPrecision reports whether some set has its own iterations or target_error.
func (in *Input) OwnPrecision() bool { return in.ownPrecision }

// summarize derives the facts about the whole input. It runs last, since a later option overrides an
// earlier one and a set can be redefined.
func (in *Input) summarize() {
	var sets traits
	for i := range in.sets {
		sets |= in.sets[i].traits
	}
	in.traits |= sets
	in.ownPrecision = sets&hasPrecision != 0
	in.stated, _ = statedPrecision{}.with(in.base) // Read has refused a base whose precision does not parse.

	var metrics string
	var actors int
	var dpsPlot, reforgePlot bool
	for name, value := range in.base.all() {
		switch string(name) {
		case optIterations, optTargetError:
			in.latePrecision = actors > 1
		case optDeterministic:
			in.deterministic = string(value) == "1"
		case "profileset_metric":
			metrics = string(value)
		case optDPSPlot:
			dpsPlot = dpsPlot || len(value) > 0
		case optReforgePlot:
			reforgePlot = len(value) > 0
		default:
			if actors <= 1 && mayBeActor(name, value) {
				actors++
			}
		}
	}
	in.deterministic = in.deterministic || sets&hasDeterministic != 0
	in.plots = dpsPlot || reforgePlot
	in.metric = "dps"
	for metric := range strings.FieldsFuncSeq(metrics, func(r rune) bool { return strings.ContainsRune("/:,", r) }) {
		in.metric = strings.ToLower(metric)
		break
	}
}
