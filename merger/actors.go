package merger

import (
	"cmp"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// Actors are ranked by the code that ranks sets. In a sim that is split by actors they simply are its pieces.
// In any other, they are the players of the baseline's reports, and are ranked in a second pass.

// reportedActors are the players of the baseline, if it has several, in the order of its reports.
type reportedActors struct {
	names       []string
	newestPiece []extent
}

// pieces returns what a chunk's report has of the sim's pieces.
func (m *Merger) pieces(c Chunk) []report.Set {
	if m.sim.ByActors {
		return c.Report.Actors(m.sim.Metric)
	}
	return c.Report.Sets
}

// reportPiece returns what a chunk adds to the pooled report. Of a chunk of actors, that is those which it measured.
func (m *Merger) reportPiece(c Chunk) report.Piece {
	p := report.Piece{Source: c.Report.Source, Iterations: c.Report.Iterations, Weights: c.Report.Weights(c.Log)}
	if !m.sim.ByActors {
		return p
	}
	p.Players = map[string]bool{}
	for _, actor := range m.pieces(c) {
		if _, counts := c.Sets[actor.Name]; counts {
			p.Players[actor.Name], p.Iterations = true, actor.Iterations
		}
	}
	return p
}

// addReportedActors takes in the players of a run of the baseline. They go by position, since names may repeat.
func (m *Merger) addReportedActors(c Chunk, record *chunkRecord) {
	if m.sim.ByActors || c.Report.ActorCount() < 2 {
		return
	}
	known := &m.reported
	for i, actor := range c.Report.Actors(m.sim.Metric) {
		if i == len(known.names) {
			known.names, known.newestPiece = append(known.names, actor.Name), append(known.newestPiece, extent{})
		}
		known.newestPiece[i] = m.spillPiece(piece{at: position{record, i}, set: actor}, known.newestPiece[i])
	}
}

// rankActors completes a result whose pieces have been ranked. Its actors become its main ranking unless it has sets.
func (m *Merger) rankActors(r *Result) error {
	if m.sim.ByActors {
		return r.chooseReference()
	}
	names := m.reported.names
	if len(names) == 0 {
		return nil
	}
	second := *m
	second.newestPiece = m.reported.newestPiece
	second.sim.Sets, second.sim.Name = len(names), func(actor int) string { return names[actor] }
	second.sim.Race, second.sim.Options, second.sim.Scenarios, second.ignored = nil, nil, nil, ignoredOptions{}
	actors := r
	if m.sim.Sets > 0 {
		r.actors = &Result{baseline: r.baseline, builds: r.builds, setsOffset: r.offset, warnings: []string{}}
		actors = r.actors
	}
	actors.sim = second.sim
	scores, err := second.mergeSets(actors, make([]bool, len(names)))
	if err != nil {
		return err
	}
	if err := second.rank(actors, scores); err != nil {
		return err
	}
	return actors.chooseReference()
}

// chooseReference makes the result one of actors, and its baseline the actor that the others are compared
// with: the ReferenceActor, or else the sim's Player, or else the first that has a result.
func (r *Result) chooseReference() (err error) {
	order := func(s rankedSet) int {
		switch {
		case s.name == r.sim.ReferenceActor:
			return -2
		case s.index == r.sim.Player:
			return -1
		}
		return s.index
	}
	for s := range r.rankedSets(&err) {
		if r.reference == nil || order(s) < order(*r.reference) {
			r.reference = &s
		}
	}
	if r.reference == nil {
		return err
	}
	baseline, pooled := *r.baseline, *r.baseline.Report
	pooled.Player = r.playerIndex()(*r.reference)
	baseline.Report, r.baseline = &pooled, &baseline
	return err
}

// playerIndex returns a function that finds a ranked actor in sim.players. In a sim that is split by actors,
// those that failed may be missing there, and no two have one name.
func (r *Result) playerIndex() func(rankedSet) int {
	if !r.sim.ByActors {
		return func(s rankedSet) int { return s.index }
	}
	byName := map[string]int{}
	for i, player := range r.baseline.Report.Actors(r.sim.Metric) {
		byName[player.Name] = i
	}
	return func(s rankedSet) int { return byName[s.name] }
}

// ofActors reports whether the result's main ranking is of actors.
func (r *Result) ofActors() bool { return r.reference != nil }

// isReference reports whether a row of the ranking is the baseline itself.
func (r *Result) isReference(s rankedSet) bool { return r.ofActors() && s.index == r.reference.index }

// actorAdditions is what data.json says of a sim's actors, beside SimC's own sim.players.
type actorAdditions struct {
	Reference string        `json:"reference"`
	Ranking   []ranking.Row `json:"ranking"`
	Failed    failedList    `json:"failed"`
}

// actorAdditions is nil for a sim with one actor.
func (r *Result) actorAdditions() (_ *actorAdditions, err error) {
	actors := cmp.Or(r.actors, r)
	if !actors.ofActors() {
		return nil, nil
	}
	all, base := &actorAdditions{Reference: actors.reference.name, Failed: failedList{actors}}, actors.emptySummary().Baseline
	for s := range actors.rankedSets(&err) {
		all.Ranking = append(all.Ranking, actors.row(s, base))
	}
	return all, err
}
