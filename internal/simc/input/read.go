package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
)

// Read reads and guards an input, plain or gzipped. Every fault of the input is an *Error. A failure
// of r, of the bundled profiles or of the disk is not.
func Read(r io.Reader, p Policy) (*Input, error) {
	rd := newReader(p)
	rd.sets.numbers = map[nameHash]int32{}
	return rd.read(r)
}

// ReadStored reads what WriteTo wrote. The limits and the operator's consent were applied when the input was
// accepted, and do not apply again. It needs less memory than Read, since each set's lines stand together.
func ReadStored(r io.Reader) (*Input, error) {
	rd := newReader(Policy{AllowArmory: true})
	rd.stored = true
	return rd.read(r)
}

// reader builds an Input from tokens.
type reader struct {
	parser
	allowArmory bool
	bundled     bundledProfiles
	key         []byte // scratch space of the guard

	in        *Input
	sets      setsBuilder
	search    choicesBuilder
	scenarios scenariosBuilder
	player    playerFinder
	// openDepth is the depth of includes at which a set was last mentioned.
	openDepth int
	// wantsLog is the last value of log= in the base.
	wantsLog bool
}

func newReader(p Policy) *reader {
	return &reader{parser: newParser(p.Limits), allowArmory: p.AllowArmory, bundled: bundledProfiles{profiles: p.Profiles}, in: &Input{}}
}

func (r *reader) read(text io.Reader) (*Input, error) {
	defer r.sets.close() //nolint:errcheck // what is left in it is never read again
	err := r.stream(text, r.baseToken)
	if err == nil {
		err = r.finish()
	}
	if err != nil {
		_ = r.in.Close() // err says what matters
		return nil, err
	}
	return r.in, nil
}

func (r *reader) finish() error {
	in := r.in
	if in.base.text.Len() == 0 && len(r.sets.traits) == 0 && len(r.notices) == 0 {
		return &Error{Cause: "the input is empty", Try: "send a SimC profile, such as the text that the SimulationCraft addon exports"}
	}
	if !in.facts.hasPlayer {
		return &Error{Cause: "the input has no actor to simulate", Try: "add a character outside the sets, starting with a line such as mage=Name"}
	}
	if err := r.finishSearch(); err != nil {
		return err
	}
	r.finishLog()
	r.pointSetsAtPlayer()
	r.templates, r.key = nil, nil // makes room for gathering the sets
	in.facts.roster.finish()
	in.base.endEntry()
	if err := errors.Join(in.base.flush(), r.sets.finish(in)); err != nil {
		return fmt.Errorf("keep the input on disk: %w", err)
	}
	for _, t := range in.setTraits {
		in.anySet |= t
	}
	if r.stored {
		// The sim's record says whether it runs whole. An earlier release split and raced these sims, and one that
		// is under way must go on as it began.
		in.facts.traits &^= hasNamedController
		in.anySet &^= hasNamedController
	}
	err := r.finishScenarios()
	in.notices = r.notices
	return err
}

// hasSets reports whether the input has sets, or choices from which a search makes them.
func (r *reader) hasSets() bool { return len(r.sets.traits) > 0 || r.in.choices != nil }

func (r *reader) baseToken(token []byte) error {
	st, err := r.interpret(baseScope, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(baseScope, st, r.baseToken)
	case bytes.HasPrefix(st.name, []byte(setPrefix)):
		return r.setOption(st)
	case isSearchOption(st.name) && (!r.stored || r.sawOwnOptions):
		return r.searchOption(st)
	case isScenarioOption(st.name) && (!r.stored || r.sawOwnOptions):
		return r.scenarioOption(st)
	case string(st.name) == optLog && (string(st.value) == "0" || string(st.value) == "1"):
		r.wantsLog = string(st.value) == "1"
		return nil
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	if err := r.checkPrecision(st.name, st.value); err != nil {
		return err
	}
	r.noticeMisspeltSet(st.name, st.value)
	r.in.base.writeOption(st.name, st.value)
	r.in.facts.note(st.name, st.value)
	r.player.note(st.name, st.value)
	return nil
}

// setOption applies profileset.NAME=value or profileset.NAME+=value.
func (r *reader) setOption(st statement) error {
	name, appends, err := r.setName(st.name)
	if err != nil {
		return err
	}
	if r.search.first.line > 0 {
		return r.mixesSetsAndChoices()
	}
	r.sets.start(name, !appends)
	if r.limits.Sets > 0 && len(r.sets.traits) > r.limits.Sets {
		return r.refuse(fmt.Sprintf("the input has more than the limit of %s sets", humanize.Comma(int64(r.limits.Sets))), trySmaller)
	}
	if !appends {
		r.forgetTemplates(r.sets.openName)
	}
	r.openDepth = r.depth
	return r.setToken(st.value)
}

func (r *reader) setToken(token []byte) error {
	st, err := r.interpret(r.sets.openName, token)
	switch {
	case err != nil || st.kind == noStatement:
		return err
	case st.kind != optionStatement:
		return r.includeBundled(r.sets.openName, st, r.setToken)
	case bytes.HasPrefix(st.name, []byte(setPrefix)):
		r.notice(fmt.Sprintf("dropped %s inside a set: SimC does not run a set within a set", quoteShort(st.name)))
		return nil
	}
	if keep, err := r.guard(st.name, st.value); !keep {
		return err
	}
	if r.depth > r.openDepth {
		// Written out, each included option repeats the set's name.
		if err := r.charge(len(setPrefix) + len(r.sets.openName)); err != nil {
			return err
		}
	}
	_ = r.checkPrecision(st.name, st.value) // A value that is no number fails only this set, in SimC.
	r.sets.add(st.name, st.value)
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
			"put double quotes around text with spaces, and # before a remark; if it names a file of yours, check the path, and "+inline)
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
	case "seed":
		if string(value) != "0" {
			return hasSeed
		}
	case optDeterministic:
		if string(value) == "1" {
			return hasDeterministic
		}
	}
	if bytes.HasPrefix(name, []byte("profileset_controller.")) {
		return hasNamedController
	}
	return 0
}
