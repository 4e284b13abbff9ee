package task

import (
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// rankActors has the board rank the named actors in place of sets.
func (b *Board) rankActors(names []string) (err error) {
	b.actors, b.leaders.OfActors = names, true
	b.sets, err = newTable(len(names)*b.rowsPerSet(), setResultSize)
	return err
}

// addPlayers takes in a run of the baseline of a sim that has several actors and no sets.
func (b *Board) addPlayers(res result, in *input.Input) error {
	players := res.report.Actors(in.Metric())
	if b.actors == nil {
		names := make([]string, len(players))
		for i, player := range players {
			names[i] = player.Name
		}
		if err := b.rankActors(names); err != nil {
			return err
		}
	}
	for i, player := range players[:min(len(players), len(b.actors))] {
		if err := b.addRun(stats.Group{Set: i}, stats.RunOn(res.report.Threads, player.Sample), in); err != nil {
			return err
		}
	}
	return nil
}

// showReference makes the actor that the others are compared with the baseline, once it has figures.
func (b *Board) showReference(in *input.Input, offset float64) error {
	reference := in.ReferenceAmong(b.actors)
	row, err := b.sets.read(reference)
	if err != nil {
		return err
	}
	if s := unpackSetResult(row); s.N > 0 {
		b.leaders.Baseline = new(boardRow(b.actors[reference], s.Runs, offset))
	}
	return nil
}

// name returns the name of one of the sets or actors that the board ranks.
func (b *Board) name(in *input.Input, index int) string {
	if b.actors != nil {
		return b.actors[index]
	}
	return in.Name(index)
}
