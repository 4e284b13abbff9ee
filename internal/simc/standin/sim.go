package standin

import (
	"fmt"
	"maps"
	"slices"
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
	badAction string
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

// actorDraft is an actor whose options are still being read.
type actorDraft struct {
	name, class string
	options     effectiveOptions
}

func newSim(options []option, classes map[string]bool, warn func(string)) (sim, error) {
	s := sim{settings: defaultSettings()}
	fight := effectiveOptions{}
	var drafts []actorDraft
	for _, o := range options {
		isSetting, err := s.apply(o)
		if err != nil {
			return s, err
		}
		switch in := scopeOf(o.name); {
		case classes[o.name]:
			drafts = append(drafts, actorDraft{o.value, o.name, effectiveOptions{}})
		case o.name == "copy":
			d, err := copyOf(drafts, o.value)
			if err != nil {
				return s, err
			}
			drafts = append(drafts, d)
		case o.name == "name" && len(drafts) > 0:
			drafts[len(drafts)-1].name = o.value
		case in == actorScope && len(drafts) > 0:
			drafts[len(drafts)-1].options.apply(o)
		case in == fightScope, in == actorScope && strings.Contains(o.name, "."):
			fight.apply(o)
		case in != runScope && !isSetting:
			warn(fmt.Sprintf("Warning: Unknown option '%s' with value '%s', ignoring", o.name, o.value))
		}
	}
	if len(drafts) == 0 {
		return s, simcErrorf("Nothing to sim!")
	}
	for _, d := range drafts {
		all := maps.Clone(fight)
		maps.Copy(all, d.options)
		s.actors = append(s.actors, actor{d.name, d.class, newModel(all), badAction(d.options)})
	}
	return s, s.complete()
}

// copyOf reads copy=new or copy=new,source.
func copyOf(drafts []actorDraft, value string) (actorDraft, error) {
	name, source, _ := strings.Cut(value, ",")
	for _, d := range slices.Backward(drafts) {
		if source == "" || d.name == source {
			return actorDraft{name, d.class, maps.Clone(d.options)}, nil
		}
	}
	return actorDraft{}, simcErrorf("Invalid source for profile copy - format is copy=target[,source], source defaults to active player.")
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
		if a.badAction != "" {
			return simcErrorf("Actor '%s': Player '%[1]s' unable to create action: %s", a.name, a.badAction)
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
