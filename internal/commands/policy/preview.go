package policy

import (
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/domain/calendar"
)

// Stretch is a period in which a policy's minimum capacity stays the same.
type Stretch struct {
	From, To time.Time
	// Nodes is within the policy's min and max, and Asked is the calendar's own figure.
	Nodes, Asked int
	// Events names the calendar's events that ask for nodes in the period.
	Events []string
}

// Preview returns the capacity that the policy keeps up whatever the queue
// holds. Its times are in from's zone.
func (p Policy) Preview(c calendar.Calendar, from, to time.Time) []Stretch {
	if !p.Asks(QueryCalendar) {
		c = calendar.Calendar{}
	}
	steps := c.Steps(from, to)
	stretches := make([]Stretch, len(steps))
	for i, step := range steps {
		s := Stretch{From: step.At, To: to.In(from.Location()), Nodes: min(max(step.Nodes, p.Min), p.Max), Asked: step.Nodes}
		if i+1 < len(steps) {
			s.To = steps[i+1].At
		}
		for _, e := range c.Events(s.From, s.To) {
			if !slices.Contains(s.Events, e.Name) {
				s.Events = append(s.Events, e.Name)
			}
		}
		stretches[i] = s
	}
	return stretches
}
