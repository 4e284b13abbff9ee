// Package calendar reads the operator's calendar of expected rushes, such as raid
// nights and patch days, and says how many nodes they need at any time.
package calendar

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/robfig/cron/v3"
)

// Calendar is a set of events. It never changes, and its zero value is empty.
type Calendar struct {
	dated     []Event
	recurring []recurrence
}

// Event is one rush. It asks for Nodes from Lead before Start until just before End.
type Event struct {
	Name       string
	Start, End time.Time
	Lead       time.Duration
	Nodes      int
}

// Rises is when the event begins to ask for its nodes.
func (e Event) Rises() time.Time { return e.Start.Add(-e.Lead) }

// Step is the nodes that a calendar asks for from a time until the next step.
type Step struct {
	At    time.Time
	Nodes int
}

// Nodes is the most that any event asks for at that time. Events do not add up.
func (c Calendar) Nodes(at time.Time) int {
	nodes := 0
	for _, e := range c.Events(at, at) {
		nodes = max(nodes, e.Nodes)
	}
	return nodes
}

// Events returns the events that ask for nodes at from, or begin to ask before to.
// They are sorted by when they begin to ask.
func (c Calendar) Events(from, to time.Time) []Event {
	events := slices.Clone(c.dated)
	for _, r := range c.recurring {
		events = append(events, r.occurrences(from, to)...)
	}
	events = slices.DeleteFunc(events, func(e Event) bool {
		return !e.End.After(from) || e.Rises().After(from) && !e.Rises().Before(to)
	})
	slices.SortFunc(events, func(a, b Event) int {
		return cmp.Or(a.Rises().Compare(b.Rises()), cmp.Compare(a.Name, b.Name))
	})
	return events
}

// Steps returns a step at from, and one for every change before to. Their
// times are in from's zone.
func (c Calendar) Steps(from, to time.Time) []Step {
	type edge struct {
		at            time.Time
		nodes, change int
	}
	var edges []edge
	for _, e := range c.Events(from, to) {
		edges = append(edges, edge{e.Rises(), e.Nodes, +1}, edge{e.End, e.Nodes, -1})
	}
	slices.SortFunc(edges, func(a, b edge) int { return a.at.Compare(b.at) })

	var steps []Step
	asking := map[int]int{0: 1} // how many events ask for each size
	for at := from; ; at = edges[0].at.In(from.Location()) {
		for ; len(edges) > 0 && !edges[0].at.After(at); edges = edges[1:] {
			e := edges[0]
			if asking[e.nodes] += e.change; asking[e.nodes] == 0 {
				delete(asking, e.nodes)
			}
		}
		nodes := slices.Max(slices.Collect(maps.Keys(asking)))
		if len(steps) == 0 || steps[len(steps)-1].Nodes != nodes {
			steps = append(steps, Step{at, nodes})
		}
		if len(edges) == 0 || !edges[0].at.Before(to) {
			return steps
		}
	}
}

// kind is what events of one sort have in common.
type kind struct {
	nodes          int
	lead, duration time.Duration
}

func (k kind) event(name string, start time.Time) Event {
	return Event{Name: name, Start: start, End: start.Add(k.duration), Lead: k.lead, Nodes: k.nodes}
}

// recurrence is an event that starts whenever the clocks of a zone match a cron expression.
type recurrence struct {
	kind
	name string
	cron cron.Schedule
	zone *time.Location
}

// occurrences returns all occurrences that ask for nodes between from and to, and
// possibly some more. The cron expression is evaluated in UTC, which has no daylight
// saving, and wallToInstant converts each match to the zone. So a change of the clocks
// neither skips nor doubles an event.
func (r recurrence) occurrences(from, to time.Time) []Event {
	var events []Event
	wall, last := from.UTC().Add(-r.duration-maxOffset), to.UTC().Add(r.lead+maxOffset)
	for {
		if wall = r.cron.Next(wall); wall.IsZero() || wall.After(last) {
			return events
		}
		events = append(events, r.event(r.name, wallToInstant(wall, r.zone)))
	}
}
