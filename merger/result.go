package merger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// writeBufferSize is the buffer through which a result file is written.
const writeBufferSize = 64 << 10

// Result is a merged sim. It does not change, and its methods may run concurrently.
// They read the Spill, so that must stay open.
type Result struct {
	sim        Sim
	ranking    section // of rankedSet records, best first
	failed     section // of failedSet records
	sidegrades int
	finishers  finishers
	search     *ranking.Search
	scoring    *scoring // nil without scenarios
	warnings   []string
	rounds     rounds
	// setIterations are those behind the figures of the ranked sets.
	setIterations iterationCount

	// baseline has the pooled report, and the log of one piece, which ran logIterations.
	baseline       *Chunk
	baselinePieces []baselinePiece
	logIterations  int
	details        ranking.Details

	// reference is the baseline's row if the ranking is of actors. actors ranks those of a sim that has sets.
	reference *rankedSet
	actors    *Result

	// scatter gives offset, and baselineRuns say how much of it is in the baseline's error. The sets' errors have setsOffset.
	scatter            stats.Scatter
	offset, setsOffset float64
	baselineRuns       stats.Runs

	chunks      int
	builds      []string // the baseline's first
	metricTitle string
	totals      report.Totals
	cancelled   []report.Cancelled
	logs        []report.Log
}

// Finish merges the chunks added so far. It fails if there is no baseline, or a set has no result and has not failed.
func (m *Merger) Finish() (*Result, error) {
	if len(m.sim.Scenarios) > 0 { // Such a sim ends early if it has no baseline, and this says why.
		if _, err := m.baselinePiecesInScenarios(); err != nil {
			return nil, err
		}
	}
	if m.mainPiece == nil {
		return nil, errors.New("no chunk holds the baseline")
	}
	if race := m.sim.Race; race != nil && len(race.Eliminated) != m.sim.Sets {
		return nil, fmt.Errorf("the race covers %d sets, but the sim has %d", len(race.Eliminated), m.sim.Sets)
	}
	if err := m.addReused(); err != nil {
		return nil, err
	}
	r := &Result{sim: m.sim}
	if err := m.poolBaseline(r); err != nil {
		return nil, err
	}
	if err := m.addDetails(r); err != nil {
		return nil, err
	}
	m.addUpChunks(r)
	if err := m.measureOffset(r); err != nil {
		return nil, err
	}
	failed, err := m.listFailures(r)
	if err != nil {
		return nil, err
	}
	scores, err := m.mergeSets(r, failed)
	if err != nil {
		return nil, err
	}
	m.warnings.add(m.ignored.releaseBase(m.sim.Base))
	if err := m.rank(r, scores); err != nil {
		return nil, err
	}
	if err := r.summariseSearch(); err != nil {
		return nil, err
	}
	if err := m.rankActors(r); err != nil {
		return nil, err
	}
	m.warnings.add(m.ignored.warnings(ranking.Noun(m.sim.ByActors)))
	r.warnings = m.warnings.list(slices.Concat(m.sim.Search.notices(), r.metricNotices(), r.shortfallNotice(), r.offsetNotice()), r.builds, m.remarkBytes > maxRemarkBytes)
	return r, nil
}

// addUpChunks fills in everything that comes from the chunks as a whole.
func (m *Merger) addUpChunks(r *Result) {
	r.builds = []string{m.chunks[m.mainPiece.id()].build}
	cancelled := map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(m.chunks), chunkID.compare) {
		chunk := m.chunks[id]
		if !id.reused() {
			r.chunks++
		}
		r.totals = r.totals.Add(chunk.totals)
		r.metricTitle = cmp.Or(r.metricTitle, chunk.metricTitle)
		if !slices.Contains(r.builds, chunk.build) {
			r.builds = append(r.builds, chunk.build)
		}
		for _, c := range chunk.cancelled {
			if !cancelled[c.Name] {
				cancelled[c.Name] = true
				r.cancelled = append(r.cancelled, c)
			}
		}
	}
	r.logs = slices.SortedFunc(maps.Keys(m.logs), func(a, b report.Log) int { return m.logs[a].compare(m.logs[b]) })
}
