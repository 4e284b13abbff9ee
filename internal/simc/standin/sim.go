package standin

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// unknownSpell starts the names of the only actions that the stand-in cannot create.
const unknownSpell = "no_such"

// sim is the settings and actors that a list of options describes: the base input, or the base with one set
// applied.
type sim struct {
	settings
	actors []actor
}

// actor is a player, reduced to what its samples depend on.
type actor struct {
	name, class string
	model
	options  effectiveOptions
	sleeping bool
	// statisticsLevel is the option's value where the actor was defined. SimC ignores a later one.
	statisticsLevel int
}

// effectiveOptions maps an option's name to its last value, with what was appended to it.
type effectiveOptions map[string]string

func (e effectiveOptions) apply(o option) {
	if name, appends := strings.CutSuffix(o.name, "+"); appends {
		e[name] += o.value
	} else {
		e[name] = o.value
	}
}

func newSim(options []option, classes map[string]bool, warn func(string)) (sim, error) {
	s := sim{settings: defaultSettings()}
	fight := effectiveOptions{}
	active := -1 // the actor that takes the options that follow
	for _, o := range options {
		isSetting, err := s.apply(o)
		if err != nil {
			return s, err
		}
		switch in := scopeOf(o.name); {
		case classes[o.name]:
			active = s.add(actor{name: o.value, class: o.name, options: effectiveOptions{}})
		case o.name == "copy":
			active, err = s.addCopy(o.value, active)
		case o.name == "active":
			active, err = s.activate(o.value, active, fight)
		case o.name == "name" && active >= 0:
			s.actors[active].name = o.value
		case o.name == "sleeping" && active >= 0:
			s.actors[active].sleeping = o.value != "0"
		case in == actorScope && active >= 0:
			s.actors[active].options.apply(o)
		case in == fightScope, in == actorScope && strings.Contains(o.name, ".") && len(s.actors) == 0:
			fight.apply(o)
		case in != runScope && !isSetting:
			warn(fmt.Sprintf("Warning: Unknown option '%s' with value '%s', ignoring", o.name, o.value))
		}
		if err != nil {
			return s, err
		}
	}
	if len(s.actors) == 0 {
		return s, simcErrorf("Nothing to sim!")
	}
	for i := range s.actors {
		all := maps.Clone(fight)
		maps.Copy(all, s.actors[i].options)
		s.actors[i].model = newModel(all)
	}
	s.renameDuplicates(warn)
	return s, s.complete()
}

// add returns the position of the new actor.
func (s *sim) add(a actor) int {
	a.statisticsLevel = s.statisticsLevel
	s.actors = append(s.actors, a)
	return len(s.actors) - 1
}

// find returns the position of the first actor of that name, or -1.
func (s *sim) find(name string) int {
	return slices.IndexFunc(s.actors, func(a actor) bool { return a.name == name })
}

// addCopy reads copy=new or copy=new,source. The source is the active actor by default.
func (s *sim) addCopy(value string, source int) (int, error) {
	name, sourceName, _ := strings.Cut(value, ",")
	if sourceName != "" {
		source = s.find(sourceName)
	}
	if source < 0 {
		return 0, simcErrorf("Invalid source for profile copy - format is copy=target[,source], source defaults to active player.")
	}
	a := s.actors[source]
	a.name, a.options = name, maps.Clone(a.options)
	return s.add(a), nil
}

// activate reads active=. Pets and enemies are no actors here, so their options stay with the current one.
func (s *sim) activate(name string, current int, fight effectiveOptions) (int, error) {
	switch i := s.find(name); {
	case name == "none", name == "0":
		return -1, nil
	case i >= 0:
		return i, nil
	case name == "owner", name == fight["enemy"], name == fight["pet"]:
		return current, nil
	}
	return 0, simcErrorf("Option 'active' with value '%s': Unable to find player '%[1]s' to make active.", name)
}

// renameDuplicates numbers each actor whose name a later one has too.
func (s *sim) renameDuplicates(warn func(string)) {
	left := map[string]int{}
	for _, a := range s.actors {
		left[a.name]++
	}
	renamed := map[string]int{}
	for i, a := range s.actors {
		if left[a.name]--; left[a.name] > 0 {
			renamed[a.name]++
			s.actors[i].name += strconv.Itoa(renamed[a.name])
			warn(fmt.Sprintf("%s has duplicate name, renaming to %s. Please use unique names for all players in simulation.", a.name, s.actors[i].name))
		}
	}
}

func badAction(options effectiveOptions) string {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !strings.HasPrefix(name, "actions") {
			continue
		}
		for action := range strings.SplitSeq(options[name], "/") {
			if spell, _, _ := strings.Cut(action, ","); strings.HasPrefix(spell, unknownSpell) {
				return spell
			}
		}
	}
	return ""
}

// check finds the errors that SimC finds when it sets a sim up.
func (s *sim) check() error {
	for _, a := range s.actors {
		if spell := badAction(a.options); spell != "" {
			return simcErrorf("Actor '%s': Player '%[1]s' unable to create action: %s", a.name, spell)
		}
	}
	if s.reportActor >= len(s.actors) {
		return simcErrorf("Option profileset_report_player_index=%d is out of range for a Profileset with %d players.", s.reportActor, len(s.actors))
	}
	if s.fault == faultError && s.faultFires() {
		return simcErrorf("Actor '%s': standin_fault=error", s.actors[0].name)
	}
	return nil
}
