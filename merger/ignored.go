package merger

import (
	"bytes"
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

// unknownOption matches SimC's warning about an option, or a part of an action or item, that it does not know.
var unknownOption = regexp.MustCompile(`[Uu]nknown option '([^']+)' with value '(.*)', ignoring`)

// ignoredOptions traces SimC's warnings about unknown options to the sets that hold them, which SimC does not name.
//
// A set is matched by the option's name alone, since a worker passes on only so many warnings, and a typo in a
// generated input comes with a thousand values.
type ignoredOptions struct {
	byName map[string]*ignoredOption
	held   int
}

type ignoredOption struct {
	// warnings has SimC's warning for each value.
	warnings map[string]string
	// sets counts the sets that hold the option, and names has the first few, quoted.
	sets  int
	names []string
}

// hold keeps a warning back if it is about an unknown option, and reports whether it did.
func (ig *ignoredOptions) hold(warning string) bool {
	match := unknownOption.FindStringSubmatch(warning)
	if match == nil {
		return false
	}
	name, value := match[1], match[2]
	option := ig.byName[name]
	if ig.held == maxIgnored {
		return option != nil
	}
	if option == nil {
		if ig.byName == nil {
			ig.byName = map[string]*ignoredOption{}
		}
		option = &ignoredOption{warnings: map[string]string{}}
		ig.byName[name] = option
	}
	if option.warnings[value] == "" {
		option.warnings[value] = warning
		ig.held++
	}
	return true
}

// releaseBase returns the warnings that the base explains, and forgets them. An option that is unknown where the
// base has it, as above the actor, may be valid in a set.
func (ig *ignoredOptions) releaseBase(base iter.Seq[[]byte]) (warnings []string) {
	if len(ig.byName) == 0 {
		return nil
	}
	for name, value := range namesAndValues(base) {
		option := ig.byName[string(name)]
		if option == nil || option.warnings[string(value)] == "" {
			continue
		}
		warnings = append(warnings, option.warnings[string(value)])
		if delete(option.warnings, string(value)); len(option.warnings) == 0 {
			delete(ig.byName, string(name))
		}
	}
	return warnings
}

// trace reports whether SimC ignored one of a set's options, and counts the set for each such option.
func (ig *ignoredOptions) trace(setName string, lines iter.Seq[[]byte]) bool {
	var found []*ignoredOption
	for name := range namesAndValues(lines) {
		if option := ig.byName[string(name)]; option != nil && !slices.Contains(found, option) {
			found = append(found, option)
			if option.sets++; option.sets <= maxNamedSets {
				option.names = append(option.names, fmt.Sprintf("%.200q", setName))
			}
		}
	}
	return len(found) > 0
}

// warnings returns one warning for each option that was traced to sets, and SimC's own for the others.
func (ig *ignoredOptions) warnings() (list []string) {
	for _, name := range slices.Sorted(maps.Keys(ig.byName)) {
		option := ig.byName[name]
		sets := strings.Join(option.names, ", ")
		switch {
		case option.sets == 0:
			list = append(list, slices.Sorted(maps.Values(option.warnings))...)
			continue
		case option.sets == 1:
			sets = "set " + sets
		case option.sets <= maxNamedSets:
			sets = "sets " + sets
		default:
			sets = fmt.Sprintf("sets %s and %d more", sets, option.sets-maxNamedSets)
		}
		list = append(list, fmt.Sprintf("The %s ran without the option %q, which SimC does not know.", sets, name))
	}
	return list
}

// namesAndValues yields the option of each line, and then its parts, such as the if=... of an action.
func namesAndValues(lines iter.Seq[[]byte]) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for line := range lines {
			name, value, _ := bytes.Cut(line, []byte{'='})
			value = bytes.Trim(value, `"`)
			if !yield(bytes.Trim(name, `"`), value) {
				return
			}
			for part := range bytes.FieldsFuncSeq(value, func(c rune) bool { return c == ',' || c == '/' }) {
				if name, value, isPair := bytes.Cut(part, []byte{'='}); isPair && !yield(name, value) {
					return
				}
			}
		}
	}
}
