package merger

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// maxIgnored bounds the warnings that are traced to their sets.
	maxIgnored = 1000
	// maxNamedSets is how many sets a warning names.
	maxNamedSets = 3
)

// unknownOption matches SimC's warnings about an option that it does not know. The first group tells the level.
var unknownOption = regexp.MustCompile(
	`(Unknown|Unknown item|Unknown raid event '[^']*'| unknown) option '([^']+)' with value '(.*?)'(?: for '.*')?, ignoring`)

// optionLevel says whether an option has a line of its own, or is part of one. SimC knows other names at each level.
type optionLevel int

const (
	ownLine optionLevel = iota
	inItem
	inRaidEvent
	inAction
)

func levelOfWarning(opening string) optionLevel {
	switch opening {
	case "Unknown":
		return ownLine
	case "Unknown item":
		return inItem
	case " unknown":
		return inAction
	}
	return inRaidEvent
}

func levelOfParts(option []byte) optionLevel {
	switch {
	case bytes.HasPrefix(option, []byte("actions")):
		return inAction
	case bytes.HasPrefix(option, []byte("raid_events")):
		return inRaidEvent
	}
	return inItem
}

type optionKey struct {
	level optionLevel
	name  string
}

// ignoredOptions traces SimC's warnings about unknown options to the sets that hold them, which SimC does not name.
//
// A set is matched by the option's name, since a worker passes on only so many warnings, and a typo in a
// generated input comes with a thousand values. In an action the value must match too, because each action
// has options of its own.
type ignoredOptions struct {
	options map[optionKey]*ignoredOption
	held    int
}

type ignoredOption struct {
	// warnings has SimC's warning for each value.
	warnings map[string]string
	// sets counts the sets that hold the option, and names has the first few, quoted.
	sets  int
	names []string
	// earlier says that only an earlier sim was warned, perhaps of a set that this one lacks.
	earlier bool
}

// hold keeps a warning back if it is about an unknown option, and reports whether it did.
func (ig *ignoredOptions) hold(warning string) bool {
	match := unknownOption.FindStringSubmatch(warning)
	if match == nil {
		return false
	}
	key, value := optionKey{levelOfWarning(match[1]), match[2]}, match[3]
	option := ig.options[key]
	if ig.held == maxIgnored {
		return option != nil
	}
	if option == nil {
		if ig.options == nil {
			ig.options = map[optionKey]*ignoredOption{}
		}
		option = &ignoredOption{warnings: map[string]string{}}
		ig.options[key] = option
	}
	if option.warnings[value] == "" {
		option.warnings[value] = warning
		ig.held++
	}
	return true
}

// holdEarlier is hold for a warning of an earlier sim, which is shown only if this sim has the option. It follows all calls of hold.
func (ig *ignoredOptions) holdEarlier(warning string) bool {
	known, match := len(ig.options), unknownOption.FindStringSubmatch(warning)
	if ig.hold(warning) && len(ig.options) > known {
		ig.options[optionKey{levelOfWarning(match[1]), match[2]}].earlier = true
	}
	return match != nil
}

// releaseBase returns the warnings that the base explains, and forgets them. An option that is unknown where the
// base has it, as above the actor, may be valid in a set.
func (ig *ignoredOptions) releaseBase(base iter.Seq[[]byte]) (warnings []string) {
	if len(ig.options) == 0 {
		return nil
	}
	for key, value := range optionsIn(base) {
		option := ig.options[key]
		if option == nil || option.warnings[string(value)] == "" {
			continue
		}
		warnings = append(warnings, option.warnings[string(value)])
		if delete(option.warnings, string(value)); len(option.warnings) == 0 {
			delete(ig.options, key)
		}
	}
	return warnings
}

// trace reports whether SimC ignored one of a set's options, and counts the set for each such option.
func (ig *ignoredOptions) trace(setName string, lines iter.Seq[[]byte]) bool {
	var found []*ignoredOption
	for key, value := range optionsIn(lines) {
		option := ig.options[key]
		if option == nil || slices.Contains(found, option) || key.level == inAction && option.warnings[string(value)] == "" {
			continue
		}
		found = append(found, option)
		if option.sets++; option.sets <= maxNamedSets {
			option.names = append(option.names, fmt.Sprintf("%.200q", setName))
		}
	}
	return len(found) > 0
}

// warnings returns one warning for each option that was traced to sets, and SimC's own for the others. noun is
// what the sets are called.
func (ig *ignoredOptions) warnings(noun string) (list []string) {
	byName := func(a, b optionKey) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.level, b.level)) }
	for _, key := range slices.SortedFunc(maps.Keys(ig.options), byName) {
		option := ig.options[key]
		sets := strings.Join(option.names, ", ")
		switch {
		case option.sets == 0 && option.earlier:
			continue
		case option.sets == 0:
			list = append(list, slices.Sorted(maps.Values(option.warnings))...)
			continue
		case option.sets == 1:
			sets = noun + " " + sets
		case option.sets <= maxNamedSets:
			sets = noun + "s " + sets
		default:
			sets = fmt.Sprintf("%ss %s and %d more", noun, sets, option.sets-maxNamedSets)
		}
		list = append(list, fmt.Sprintf("The %s ran without the option %q, which SimC does not know.", sets, key.name))
	}
	return list
}

// optionsIn yields the option of each line with its value, and then its parts, such as the if=... of an action.
func optionsIn(lines iter.Seq[[]byte]) iter.Seq2[optionKey, []byte] {
	return func(yield func(optionKey, []byte) bool) {
		for line := range lines {
			name, value, _ := bytes.Cut(line, []byte{'='})
			name, value = bytes.Trim(name, `"`), bytes.Trim(value, `"`)
			if !yield(optionKey{ownLine, string(name)}, value) {
				return
			}
			level := levelOfParts(name)
			// A slash separates actions and raid events, but is part of a value in an item.
			for part := range bytes.FieldsFuncSeq(value, func(c rune) bool { return c == ',' || c == '/' && level != inItem }) {
				if name, value, isPair := bytes.Cut(part, []byte{'='}); isPair && !yield(optionKey{level, string(name)}, value) {
					return
				}
			}
		}
	}
}
