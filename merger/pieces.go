package merger

import (
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/samples"
	"github.com/simfleet/simfleet/internal/support/packed"
)

// piece is one run of a set. In the spill, each piece points to the one of its set that was added before it.
type piece struct {
	at  position
	set report.Set
	// scenario is 0 in a sim without any.
	scenario int
	// A reused piece pools several runs. It has their purpose, and their number as in stats.Runs.
	purpose   samples.Purpose
	effective float64
}

// addPiece takes in a piece of the set with that index.
func (m *Merger) addPiece(index int, p piece) {
	if m.newestPiece[index] != (extent{}) && p.set.Sample.N >= stats.MinComparedSamples {
		m.repeated[index] = true
	}
	m.newestPiece[index] = m.spillPiece(p, m.newestPiece[index])
}

func (m *Merger) spillPiece(p piece, previous extent) extent {
	id := p.at.chunk.id
	record := packed.AppendInts(m.spill.buffer(), previous.offset, previous.size, id.number, id.round, p.at.index, p.scenario, int(p.purpose))
	return m.spill.add(p.set.AppendPacked(packed.AppendFloats(record, p.effective)))
}

func (m *Merger) readPiece(at extent) (p piece, previous extent, err error) {
	r, err := m.spill.read(at)
	if err != nil {
		return piece{}, extent{}, err
	}
	previous = extent{r.Int(), r.Int()}
	p.at = position{m.chunks[chunkID{r.Int(), r.Int()}], r.Int()}
	p.scenario, p.purpose, p.effective = r.Int(), samples.Purpose(r.Int()), r.Float()
	p.set = report.UnpackSet(&r)
	return p, previous, nil
}

// readPieces returns a set's pieces in the order of their positions.
func (m *Merger) readPieces(index int) ([]piece, error) { return m.readList(m.newestPiece[index]) }

func (m *Merger) readList(newest extent) ([]piece, error) {
	var pieces []piece
	for at := newest; at != (extent{}); {
		p, previous, err := m.readPiece(at)
		if err != nil {
			return nil, err
		}
		pieces, at = append(pieces, p), previous
	}
	slices.SortFunc(pieces, func(a, b piece) int { return a.at.compare(b.at) })
	return pieces, nil
}

// mergeSets pools the pieces of each set that has not failed, and sums up the rounds of a race.
func (m *Merger) mergeSets(r *Result, failed []bool) ([]score, error) {
	r.rounds = m.newRounds()
	scores := make([]score, 0, max(m.sim.Sets-r.failed.records, 0))
	missing, firstMissing := 0, ""
	for index := range m.sim.Sets {
		pieces, err := m.readPieces(index)
		if err != nil {
			return nil, err
		}
		if m.sim.Race != nil {
			r.rounds.addSet(pieces, m.sim.Race.Eliminated[index])
		}
		pieces = slices.DeleteFunc(pieces, func(p piece) bool { return !m.counts(index, p) })
		switch {
		case failed[index]:
		case len(pieces) == 0:
			if missing++; missing == 1 {
				firstMissing = m.sim.Name(index)
			}
		default:
			s, err := m.mergeSet(r, index, pieces)
			if err != nil {
				return nil, fmt.Errorf("pooling set %q: %w", m.sim.Name(index), err)
			}
			scores = append(scores, s)
		}
	}
	if missing > 0 {
		return nil, fmt.Errorf("%d of %d sets have neither a result nor a failure; the first is %q", missing, m.sim.Sets, firstMissing)
	}
	return scores, m.spill.flush()
}

// mergeSet pools the pieces of one set. If the sim ran on several builds, it also records which ran them.
func (m *Merger) mergeSet(r *Result, index int, pieces []piece) (_ score, err error) {
	counted := stats.Counted(stats.PoolingFor(m.sim.Deterministic), pieces, func(p piece) stats.Sample { return p.set.Sample })
	var builds []string
	for _, p := range counted {
		r.setIterations.add(p.at.chunk.id, p.set.Iterations)
		if len(r.builds) > 1 && !slices.Contains(builds, p.at.chunk.build) {
			builds = append(builds, p.at.chunk.build)
		}
	}
	var set report.Set
	merged := m.newestPiece[index]
	if r.scoring != nil {
		set, merged, err = m.blendSet(r.scoring, counted)
	} else if set, err = poolPieces(counted, r.setsOffset); len(pieces) > 1 || r.setsOffset > 0 || m.sim.Search != nil {
		merged = m.spillPiece(piece{at: counted[0].at, set: set}, extent{})
	}
	return score{
		mean: set.Sample.Mean, merged: merged, index: int32(index),
		eliminated: m.sim.Race != nil && m.sim.Race.Eliminated[index] > 0, build: unique.Make(strings.Join(builds, " + ")),
	}, err
}

// poolPieces pools runs of one set in one fight, with the offset in its error.
func poolPieces(pieces []piece, offset float64) (report.Set, error) {
	sets := make([]report.Set, len(pieces))
	for i, p := range pieces {
		sets[i] = p.set
	}
	set, err := report.Pool(sets)
	if err != nil || offset == 0 {
		return set, err
	}
	return withOffset(set, pieces, offset)
}
