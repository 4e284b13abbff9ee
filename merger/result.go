package merger

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// writeBufferSize is the buffer through which a result file is written.
const writeBufferSize = 64 << 10

// Result is a merged sim. It does not change, and its methods may run concurrently.
type Result struct {
	sim      Sim
	baseline *Chunk
	ranking  []*rankedSet
	failed   []FailedSet
	warnings []string
	rounds   []round

	chunks      int
	builds      []string // the baseline's first
	metricTitle string
	totals      report.Totals
	cancelled   []report.Cancelled
	logs        []report.Log
}

// rankedSet is the final result of one set.
type rankedSet struct {
	index int
	name  string
	set   report.Set
	// build names the SimC builds that ran the set. It is empty unless the sim ran on more than one.
	build string
	standing
}

// Finish merges the chunks added so far. It fails if there is no baseline, or a set has no result and has not failed.
func (m *Merger) Finish() (*Result, error) {
	if m.baseline == nil {
		return nil, errors.New("no chunk holds the baseline")
	}
	if race := m.sim.Race; race != nil && len(race.Eliminated) != len(m.sim.Names) {
		return nil, fmt.Errorf("the race covers %d sets, but the sim has %d", len(race.Eliminated), len(m.sim.Names))
	}
	r := &Result{sim: m.sim, baseline: m.baseline, failed: []FailedSet{}}
	m.addUpChunks(r)

	failed := map[string]bool{}
	for _, f := range m.failed {
		if !failed[f.Name] {
			failed[f.Name] = true
			r.failed = append(r.failed, f)
		}
	}
	r.ranking = make([]*rankedSet, 0, len(m.sim.Names))
	var missing []string
	for index, name := range m.sim.Names {
		if failed[name] {
			continue
		}
		if len(m.pieces[index]) == 0 {
			missing = append(missing, name)
			continue
		}
		set, err := m.mergeSet(index, len(r.builds) > 1)
		if err != nil {
			return nil, fmt.Errorf("pooling set %q: %w", name, err)
		}
		r.ranking = append(r.ranking, set)
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("%d of %d sets have neither a result nor a failure; the first is %q", len(missing), len(m.sim.Names), missing[0])
	}

	rank(m.sim, r.ranking)
	r.rounds = m.rounds()
	r.warnings = warnings(r.builds, m.sim.Warnings)
	packInOrder(r.ranking) // last, when the pieces are no longer needed
	return r, nil
}

// packInOrder copies the sets and their names into memory in ranking order. Every result file reads them in
// that order, and in a large sim would otherwise miss the processor's cache at each set.
func packInOrder(ranked []*rankedSet) {
	packed := make([]rankedSet, len(ranked))
	for i, s := range ranked {
		packed[i], ranked[i] = *s, &packed[i]
	}
	for _, s := range ranked {
		s.name = strings.Clone(s.name)
	}
}

// addUpChunks fills in everything that comes from the chunks as a whole.
func (m *Merger) addUpChunks(r *Result) {
	r.chunks = len(m.chunks)
	r.builds = []string{m.baseline.Report.Build}
	cancelled := map[string]bool{}
	for _, id := range slices.SortedFunc(maps.Keys(m.chunks), chunkID.compare) {
		chunk := m.chunks[id]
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

// mergeSet pools the pieces of one set. With mixedBuilds it also records which builds ran them.
func (m *Merger) mergeSet(index int, mixedBuilds bool) (*rankedSet, error) {
	pieces := m.pieces[index]
	slices.SortFunc(pieces, func(a, b piece) int { return a.at.compare(b.at) })
	pieces = stats.Counted(stats.PoolingFor(m.sim.Deterministic), pieces, func(p piece) stats.Sample { return p.set.Sample })
	sets := make([]report.Set, len(pieces))
	var builds []string
	for i, p := range pieces {
		sets[i] = p.set
		if mixedBuilds && !slices.Contains(builds, p.at.chunk.build) {
			builds = append(builds, p.at.chunk.build)
		}
	}
	set, err := report.Pool(sets)
	return &rankedSet{index: index, name: m.sim.Names[index], set: set, build: strings.Join(builds, " + ")}, err
}
