package input

import (
	"bytes"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

// Read reads and guards an input, plain or gzipped. Every fault of the input is an *Error. A failure
// of r, or of the bundled profiles, is not.
func Read(r io.Reader, p Policy) (*Input, error) {
	rd := &reader{
		parser:      newParser(p.Limits),
		allowArmory: p.AllowArmory,
		bundled:     bundledProfiles{profiles: p.Profiles},
		in:          &Input{},
		numbers:     map[string]int{},
	}
	if err := rd.stream(r, rd.baseToken); err != nil {
		return nil, err
	}
	rd.flush()
	in := rd.in
	if len(in.base) == 0 && len(in.sets) == 0 && len(rd.notices) == 0 {
		return nil, &Error{Cause: "the input is empty", Try: "send a SimC profile, such as the text that the SimulationCraft addon exports"}
	}
	if !mayHaveActor(in.base) {
		return nil, &Error{Cause: "the input has no actor to simulate", Try: "add a character outside the sets, starting with a line such as mage=Name"}
	}
	in.notices = rd.notices
	in.summarize()
	return in, nil
}

// reader builds an Input from tokens.
type reader struct {
	parser
	allowArmory bool
	bundled     bundledProfiles
	key         []byte // scratch space of the guard

	in      *Input
	numbers map[string]int // of the sets, by name
	// open is the set mentioned last. Its new options gather in pending, so that a set whose lines
	// stand together is allocated once, at its exact size.
	open      *set
	openDepth int
	pending   options
}

func (r *reader) baseToken(token []byte) error {
	st, err := r.interpret(baseScope, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(baseScope, st, r.baseToken)
	case bytes.HasPrefix(st.name, []byte(setPrefix)):
		return r.setOption(st)
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	if err := r.checkPrecision(st.name, st.value); err != nil {
		return err
	}
	r.noticeMisspeltSet(st.name, st.value)
	r.in.base = r.in.base.add(st.name, st.value)
	r.in.traits |= traitsOf(st.name, st.value)
	return nil
}

// setOption applies profileset.NAME=value or profileset.NAME+=value.
func (r *reader) setOption(st statement) error {
	name, appends, err := r.setName(st.name)
	if err != nil {
		return err
	}
	if err := r.openSet(name); err != nil {
		return err
	}
	if !appends {
		r.open.options, r.open.traits, r.pending = nil, 0, r.pending[:0]
		delete(r.templates, r.open.name)
	}
	r.openDepth = r.depth
	return r.setToken(st.value)
}

func (r *reader) openSet(name []byte) error {
	if r.open != nil && r.open.name == string(name) {
		return nil
	}
	r.flush()
	number, known := r.numbers[string(name)]
	if !known {
		number = len(r.in.sets)
		if r.limits.Sets > 0 && number == r.limits.Sets {
			return r.refuse(fmt.Sprintf("the input has more than the limit of %s sets", humanize.Comma(int64(number))), trySmaller)
		}
		r.in.sets = append(r.in.sets, set{name: string(name)})
		r.numbers[r.in.sets[number].name] = number
	}
	r.open = &r.in.sets[number]
	return nil
}

func (r *reader) flush() {
	if r.open != nil {
		r.open.options = append(r.open.options, r.pending...)
		r.pending = r.pending[:0]
	}
}

func (r *reader) setToken(token []byte) error {
	st, err := r.interpret(r.open.name, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(r.open.name, st, r.setToken)
	case bytes.HasPrefix(st.name, []byte(setPrefix)):
		r.notice(fmt.Sprintf("dropped %s inside a set: SimC does not run a set within a set", quoteShort(st.name)))
		return nil
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	if r.depth > r.openDepth {
		// Written out, each included option repeats the set's name.
		if err := r.charge(len(setPrefix) + len(r.open.name)); err != nil {
			return err
		}
	}
	_ = r.checkPrecision(st.name, st.value) // A value that is no number fails only this set, in SimC.
	r.pending = r.pending.add(st.name, st.value)
	r.open.traits |= traitsOf(st.name, st.value)
	return nil
}

func (r *reader) includeBundled(scope string, st statement, each tokenFunc) error {
	file, err := r.bundled.find(&r.parser, string(st.value))
	const inline = "send it with `simfleet run` or `simfleet submit`, which inline the files that they find"
	switch {
	case err != nil:
		return err
	case file != nil:
		return r.include(scope, st.kind, file, each)
	case st.kind == inputInclude:
		return r.refuse(fmt.Sprintf("input= names the file %s, which is not one of SimC's bundled profiles", quoteShort(st.value)), "check the path, and "+inline)
	case st.value[0] == '#':
		return r.refuse(fmt.Sprintf("%s is not of the form name=value", quoteShort(st.value)), "put a comment on a line of its own")
	default:
		return r.refuse(fmt.Sprintf("%s is neither of the form name=value nor one of SimC's bundled profiles", quoteShort(st.value)),
			"put quotes around text with spaces; if it names a file of yours, check the path, and "+inline)
	}
}

func traitsOf(name, value []byte) traits {
	switch string(name) {
	case optIterations, optTargetError:
		return hasPrecision
	case optScaleFactors:
		return hasScaleFactors
	case "armory":
		return hasArmory
	case "profileset_controller", "profileset_controller+":
		return hasController
	case optDeterministic:
		if string(value) == "1" {
			return hasDeterministic
		}
	}
	return 0
}
