package merger

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

// What a sim reuses enters the merge as chunks with negative numbers: one for each run of
// the baseline, which the caller adds, and reusedSets for all samples of sets.
var reusedSets = chunkID{number: math.MinInt}

func (id chunkID) reused() bool { return id.number < 0 }

// iterationCount sums the iterations behind a result's figures.
type iterationCount struct{ all, reused int64 }

func (c *iterationCount) add(from chunkID, iterations int) {
	if c.all += int64(iterations); from.reused() {
		c.reused += int64(iterations)
	}
}

// reuse is nil in a sim that did not look for earlier samples.
func (r *Result) reuse() *ranking.Reuse {
	if r.sim.Reused == nil {
		return nil
	}
	count := r.setIterations
	for _, piece := range r.baselinePieces {
		count.add(piece.id, piece.Iterations)
	}
	return &ranking.Reuse{Iterations: count.reused, Share: float64(count.reused) / float64(max(count.all, 1))}
}

// addReused takes in the reused samples of sets. It follows all chunks.
func (m *Merger) addReused() error {
	reused := m.sim.Reused
	if reused == nil || m.chunks[reusedSets] != nil {
		return nil
	}
	record := &chunkRecord{id: reusedSets, build: m.chunks[m.mainPiece.id()].build, metricTitle: reused.MetricTitle}
	m.chunks[record.id] = record
	for _, warning := range reused.Warnings {
		if !m.ignored.holdEarlier(warning) && !m.warnings.has(warning) {
			m.warnings.add([]string{"An earlier sim, whose samples count here, had this warning: " + warning})
		}
	}
	added := 0
	err := reused.Each(func(set int, runs []samples.Run) error {
		if set < 0 || set >= m.sim.Sets {
			return fmt.Errorf("there are reused samples of set %d, but the sim has %d sets", set, m.sim.Sets)
		}
		for _, run := range runs {
			m.addPiece(set, piece{at: position{record, added}, set: run.Result, purpose: run.Purpose, effective: run.Effective})
			added++
		}
		return nil
	})
	return cmp.Or(err, m.spill.flush())
}

// comparedIn returns the round with whose runs a piece may be compared, or false if there is none.
// Like a first round, an earlier plain sim ran the set whatever its luck.
func (p piece) comparedIn() (round int, comparable bool) {
	if p.at.chunk.id.reused() {
		return 1, p.purpose == samples.Plain
	}
	return p.at.chunk.id.round, true
}

// counts reports whether a piece is part of its set's result. In a search, those by which the set was chosen are not.
func (m *Merger) counts(set int, p piece) bool {
	first := m.sim.Search.firstRound(set)
	if p.at.chunk.id.reused() {
		return first == 0 || p.purpose == m.sim.Search.LastPurpose(set)
	}
	return p.at.chunk.id.round >= first
}

// purposeOf says why the sim ran a round.
func (m *Merger) purposeOf(round int) samples.Purpose {
	switch {
	case m.sim.Search != nil:
		return m.sim.Search.Purpose(round)
	case m.sim.Race != nil:
		return samples.Selecting
	}
	return samples.Plain
}

// OwnSamples returns what the sim has measured of its sets. Reused samples are left out, so
// that no later sim can get one by two ways. It is for after Finish, in a sim of sets without scenarios.
func (m *Merger) OwnSamples(r *Result) (*samples.Collection, error) {
	ownPieces := func(set int) ([]piece, error) {
		pieces, err := m.readPieces(set)
		return slices.DeleteFunc(pieces, func(p piece) bool { return p.at.chunk.id.reused() }), err
	}
	compared := make([]stats.Comparer, 1)
	if err := m.compareSets(compared, ownPieces); err != nil {
		return nil, err
	}
	own := &samples.Collection{Scatter: compared[0].Scatter, MetricTitle: r.metricTitle}
	for set := range m.sim.Sets {
		if m.sim.Search.firstRound(set) > 0 {
			own.Contenders = append(own.Contenders, set)
		}
	}
	own.Each = func(visit func(int, []samples.Run) error) error {
		for set := range m.sim.Sets {
			if m.failures != nil && m.failures[set] != (extent{}) {
				continue
			}
			pieces, err := ownPieces(set)
			if err != nil {
				return err
			}
			runs, err := m.poolByPurpose(pieces)
			if err == nil && (len(runs) > 0 || m.sim.Search.firstRound(set) > 0) {
				err = visit(set, runs)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return own, nil
}

// poolByPurpose takes pieces in the order of their chunks, in which those of one purpose are neighbours.
func (m *Merger) poolByPurpose(pieces []piece) (runs []samples.Run, err error) {
	for len(pieces) > 0 {
		run, n := samples.Run{Purpose: m.purposeOf(pieces[0].at.chunk.id.round)}, 0
		var all stats.Runs
		for ; n < len(pieces) && m.purposeOf(pieces[n].at.chunk.id.round) == run.Purpose; n++ {
			all = all.Add(pieces[n].run())
		}
		if run.Result, err = poolPieces(pieces[:n], 0); err != nil {
			return nil, err
		}
		run.Effective = all.Effective
		runs, pieces = append(runs, run), pieces[n:]
	}
	return runs, nil
}
