package input

import (
	"bytes"
	"iter"
	"slices"

	"github.com/simfleet/simfleet/internal/simc/process"
)

// role is what a chunk does with an actor.
type role uint8

const (
	leftOut role = iota
	// asleep is for an actor that is there only to be copied.
	asleep
	measured
)

// roles gives each actor its role in a chunk that measures the given ones.
func (r *roster) roles(actors []int) []role {
	roles := make([]role, len(r.actors))
	for _, actor := range actors {
		roles[actor] = measured
	}
	// A source comes before its copies, so one pass from the end reaches the sources of sources.
	for actor := len(roles) - 1; actor >= 0; actor-- {
		if source := r.actor(actor).source; roles[actor] != leftOut && source != none {
			roles[source] = max(roles[source], asleep)
		}
	}
	return roles
}

// renderActors writes the input of a chunk that runs some of the Actors.
//
// The others are left out rather than put to sleep. SimC runs a sleeper through all its fights, at a good part
// of the cost, and rejects the whole input if it rejects a sleeper. But an option among their lines may be one
// of the sim's. So unless it is known to be an actor's it stays, under active=none, where SimC either applies
// it to the sim or ignores it.
func (in *Input) renderActors(out *output, c Chunk) {
	r := &in.facts.roster
	roles := r.roles(c.Actors)
	out.write(in.facts.metrics.levelOption())
	out.write(appendTargetError(appendIterations([]byte("item_db_source=local\n"), c.Precision.Iterations), 0))
	base := in.base.reader(0, &in.readFailure)
	line, next, omitting, skipping := -1, 0, false, false
	for part := range base.lineParts(0) {
		if part.first {
			name, _, _ := bytes.Cut(part.text, []byte{'='})
			skipping = isPrecision(name) || in.facts.metrics.replaces(name) || omitting && isActorOption(name)
			if line++; next < len(r.sections) && r.sections[next].firstLine == line {
				wasOmitting, actor := omitting, r.sections[next].actor
				omitting = actor != none && roles[actor] == leftOut
				skipping, next = omitting, next+1
				out.markLeftOut(wasOmitting, omitting)
			}
		}
		if !skipping {
			out.write(part.text)
		}
	}
	out.markLeftOut(omitting, false)
	if in.scenarios != nil {
		out.write([]byte("active=none\n")) // or an actor's option would change the last one only
		out.writeScenario(in.scenarios[c.Scenario], nil)
	}
	for actor, role := range roles {
		name := []byte(r.actor(actor).name)
		switch role {
		case asleep: // Last, so that its copies are made while it is awake.
			out.write(append(appendOption([]byte("active=none\n"), []byte("active"), name), "sleeping=1\n"...))
		case measured:
			out.write(append(append([]byte(process.MeasuredActor), name...), '\n'))
		}
	}
	// With the user's seed, every run of an actor would repeat the same samples. 0 has SimC pick one.
	out.write([]byte("seed=0\n"))
}

// markLeftOut starts or ends a stretch of actors that are left out.
func (o *output) markLeftOut(was, is bool) {
	switch {
	case is && !was:
		o.write([]byte(process.LeftOutStart + "\nactive=none\n"))
	case was && !is:
		o.write([]byte(process.LeftOutEnd + "\n"))
	}
}

// actorOptions are known to belong to the actor above them. The first line has those that would mean something
// else to the sim. The others only keep a chunk's input and log short.
var actorOptions = []string{
	"distance", "race", "region", "server", "skill", "spec", "stat_cache", "target",
	"level", "role", "position", "professions", "talents", "actions", "potion", "flask", "food", "augmentation", "temporary_enchant",
	"head", "neck", "shoulder", "shoulders", "back", "chest", "wrist", "wrists", "hands", "waist", "legs", "feet",
	"finger1", "finger2", "trinket1", "trinket2", "main_hand", "off_hand",
}

func isActorOption(name []byte) bool {
	name = bytes.TrimSuffix(name, []byte{'+'})
	return slices.Contains(actorOptions, string(name)) || bytes.HasPrefix(name, []byte("actions.")) || bytes.HasPrefix(name, []byte("gear_"))
}

// ActorLines yields the lines from an actor's first up to the next actor or enemy, as Lines does for a set.
func (in *Input) ActorLines(actor int) iter.Seq[[]byte] {
	r := &in.facts.roster
	from, to := r.actor(actor).firstLine, r.lines
	if next := r.actors[actor] + 1; next < len(r.sections) {
		to = r.sections[next].firstLine
	}
	return in.baseLinesBetween(from, to)
}

// LinesAboveActors yields the lines before the first of the Actors.
func (in *Input) LinesAboveActors() iter.Seq[[]byte] {
	return in.baseLinesBetween(0, in.facts.roster.actor(0).firstLine)
}

func (in *Input) baseLinesBetween(from, to int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		number := 0
		for line := range in.lines(&in.base, 0) {
			if number >= to || number >= from && !yield(line) {
				return
			}
			number++
		}
	}
}
