package report

import (
	"cmp"

	"github.com/go-json-experiment/json"

	"github.com/simfleet/simfleet/internal/domain/stats"
)

// ActorCount is the length of sim.players.
func (r *Report) ActorCount() int { return len(r.players) }

// Actors returns each actor's result in a profileset_metric, in the report's order and in the form of a set's, so
// that actors can be pooled and ranked as sets are. SimC leaves out a metric that is always 0, so a missing one is 0.
func (r *Report) Actors(metric string) []Set {
	of := *r
	of.Player = len(r.players) - 1
	lastCount := of.measured(metric).Count
	actors := make([]Set, len(r.players))
	for of.Player = range actors {
		c := of.measured(metric)
		// With single_actor_batch=1 the report's iterations are the last actor's. Each thread discards one.
		iterations := c.Count + r.Threads
		if c.Count == lastCount {
			iterations = r.Iterations
		}
		actors[of.Player] = actorSet(of.Actor(), c, iterations)
	}
	return actors
}

// measured is the Player's metric, or zeros with the number of fights that it had.
func (r *Report) measured(metric string) collected {
	if c := r.metric(metric); c != nil {
		return *c
	}
	return collected{Count: cmp.Or(r.player().Data.FightLength, &collected{}).Count}
}

func actorSet(name string, c collected, iterations int) Set {
	figures := Figures{Mean: c.Mean, Min: c.Min, Max: c.Max, StdDev: c.StdDev, MeanStdDev: c.MeanStdDev}
	// Neither step can fail: the figures were read from JSON, and the entry has all that a set needs.
	entry, _ := json.Marshal(struct {
		Name string `json:"name"`
		Figures
		Iterations int `json:"iterations"`
	}{name, figures, iterations}, lenientJSON)
	set, _, _ := parseSet(entry)
	set.Sample, set.confidence = stats.FromStdDev(c.Count, c.Mean, c.StdDev), stats.Z95
	return set
}
