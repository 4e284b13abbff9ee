package input

import (
	"bytes"
	"slices"
	"strings"
	"unicode"
)

// The bounds on a roster's memory. An input beyond them is not split by actors.
const (
	maxActors    = 4096
	maxActorName = 256
)

// roster is the actors of a base, as far as its text shows them. It is noted option by option.
//
// Class names differ between builds of SimC, so the roster takes every option that might name a class for
// one, and trusts that only if the input bears it out. Whatever would make an actor depend on more than
// its own lines and those that it copies makes the roster unclear.
type roster struct {
	// sections divide the base from its first actor or enemy on.
	sections []section
	// actors has the index in sections of each actor, and byName that of each actor and enemy.
	actors []int
	byName map[string]int
	// classes has the options that were taken for a class, and whether the input has referred to such an actor by name.
	classes map[string]bool

	lines     int
	batch     bool
	reference string
	unclear   bool
}

// section is the lines from one that starts an actor or an enemy up to the next such line.
type section struct {
	name      string
	firstLine int
	// class is the option that starts an actor which is no copy.
	class string
	// actor is the actor's number, or none for an enemy. source is the number of the actor that it copies, or none.
	actor, source int
}

const none = -1

func (r *roster) note(name, value []byte) {
	r.lines++
	switch string(name) {
	case "single_actor_batch":
		r.batch = string(value) == "1"
	case "relative_difference_base":
		r.reference = string(value[:min(len(value), maxLabel)])
	case "enemy", "tank_dummy":
		r.add(section{actor: none, source: none}, value)
	case "copy":
		r.addCopy(value)
	case "active", "name", "pet", "guardian", "party", "strict_parsing":
		r.giveUp()
	case "sleeping":
		if len(r.sections) == 0 || r.sections[len(r.sections)-1].actor != none {
			r.giveUp()
		}
	case "ptr": // It holds for the actors after it only.
		if len(r.actors) > 0 {
			r.giveUp()
		}
	default:
		if _, known := r.classes[string(name)]; known || mayBeClass(name, value) {
			r.add(section{class: string(name[:min(len(name), maxActorName)]), actor: len(r.actors), source: none}, value)
		}
	}
}

// mayBeClass is mayBeActor without the further options that inputs with several actors are known to hold.
func mayBeClass(name, value []byte) bool {
	switch string(name) {
	case "weapon", "tempering", "target", "distance", "skill", "quiet", "timeofday", "tabard", "shirt", "initial_resource",
		"class_talents", "spec_talents", "hero_talents", "set_bonus", "scale_over", "scale_over_player":
		return false
	}
	isItem := bytes.IndexByte(value, ',') >= 0 && bytes.IndexByte(value, '=') >= 0
	return mayBeActor(name, value) && !isItem && !bytes.HasPrefix(name, []byte("gear_")) && !bytes.HasPrefix(name, []byte("standin_"))
}

// addCopy takes in copy=NAME, which copies the latest actor, or copy=NAME,SOURCE.
func (r *roster) addCopy(value []byte) {
	name, sourceName, named := bytes.Cut(value, []byte{','})
	source, found := len(r.sections)-1, len(r.sections) > 0
	if named {
		source, found = r.refer(string(sourceName))
	}
	if !found || r.sections[source].actor == none {
		r.giveUp()
		return
	}
	r.add(section{actor: len(r.actors), source: r.sections[source].actor}, name)
}

// refer finds the section that the input names, which proves that its first line starts an actor.
func (r *roster) refer(name string) (index int, found bool) {
	index, found = r.byName[name]
	if found && r.sections[index].class != "" {
		r.classes[r.sections[index].class] = true
	}
	return index, found
}

func (r *roster) add(s section, name []byte) {
	_, taken := r.byName[string(name)]
	if r.unclear || taken || len(r.sections) == maxActors || len(name) > maxActorName || !canBeMadeActive(string(name)) {
		r.giveUp()
		return
	}
	if r.byName == nil {
		r.byName, r.classes = map[string]int{}, map[string]bool{}
	}
	s.name, s.firstLine = string(name), r.lines-1
	r.byName[s.name] = len(r.sections)
	if s.actor != none {
		r.actors = append(r.actors, len(r.sections))
	}
	if s.class != "" && !r.classes[s.class] {
		r.classes[s.class] = false
	}
	r.sections = append(r.sections, s)
}

// canBeMadeActive reports whether active= finds an actor by that name, and SimC's messages show it unchanged.
func canBeMadeActive(name string) bool {
	return !slices.Contains([]string{"", "0", "none", "owner"}, name) && !strings.ContainsFunc(name, unicode.IsControl)
}

func (r *roster) giveUp() {
	*r = roster{unclear: true, batch: r.batch, reference: r.reference}
}

// finish drops a roster of actors that are not known to be independent. A lone class needs no proof, since
// there must be one.
func (r *roster) finish() {
	r.refer(r.reference)
	for _, proven := range r.classes {
		r.unclear = r.unclear || !proven && len(r.classes) > 1
	}
	if r.unclear || !r.batch || len(r.actors) < 2 {
		r.giveUp()
	}
	r.byName, r.classes = nil, nil
}

func (r *roster) memory() int {
	const sectionBytes = 64
	total := len(r.reference)
	for _, s := range r.sections {
		total += sectionBytes + len(s.name) + len(s.class)
	}
	return total
}

// Actors returns the number of actors if each can run without the others, and otherwise 0. They are numbered
// from 0 in the order of the input. That takes single_actor_batch=1, and a text that leaves no doubt about them.
func (in *Input) Actors() int { return len(in.facts.roster.actors) }

// ActorName returns the name of one of the Actors. No two have the same.
func (in *Input) ActorName(actor int) string { return in.facts.roster.actor(actor).name }

// ActorNames returns the names of all Actors, in order.
func (in *Input) ActorNames() []string {
	names := make([]string, in.Actors())
	for actor := range names {
		names[actor] = in.ActorName(actor)
	}
	return names
}

// Copies reports whether an actor is the named one, or is copied from it, directly or through others.
func (in *Input) Copies(actor int, name string) bool {
	r := &in.facts.roster
	for actor != none && r.actor(actor).name != name {
		actor = r.actor(actor).source
	}
	return actor != none
}

// ReferenceActor returns the input's relative_difference_base, the actor that the others are compared with. It may be empty.
func (in *Input) ReferenceActor() string { return in.facts.roster.reference }

func (r *roster) actor(number int) section { return r.sections[r.actors[number]] }

// ReferenceAmong returns the index of the actor that the others are compared with, given the names of all in
// order. Without a ReferenceActor among them it is the ReportedPlayer, which is usually the first.
func (in *Input) ReferenceAmong(names []string) int {
	if named := slices.Index(names, in.ReferenceActor()); named >= 0 {
		return named
	}
	if player := in.ReportedPlayer(); player > 0 && player < len(names) {
		return player
	}
	return 0
}
