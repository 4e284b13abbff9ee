// Package merger turns the reports of a sim's chunks into the report that one SimC process would have written,
// and writes it as the result files. It keeps a few dozen bytes of each set in memory, and the rest in a [Spill].
//
// It is not meant for other programs, and stays importable only because a release exported it.
package merger

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/simc/samples"
)

// Sim is what the merger must know beyond the chunks' reports.
type Sim struct {
	ID string
	// Metric is the first profileset_metric. Empty means dps.
	Metric string
	// Player is the input's profileset_report_player_index, which SimC's reports usually leave out.
	Player int
	// PlayerOrder names the players in the order for sim.players, where the baseline's pieces each hold only some.
	PlayerOrder []string
	// ByActors says that the sim was split by actors. All that is said of sets then holds for its actors, whose
	// results are the players of the chunks' reports. Every chunk is a piece of the baseline.
	ByActors bool
	// ReferenceActor names the actor that the others are compared with. Without one of that name, it is the Player.
	ReferenceActor string
	// Names has the user's name for each set index.
	Names []string
	// Name and Sets replace Names if Name is not nil, so that the names need not be in memory. Sets is their number.
	Name func(set int) string
	Sets int
	// Spill holds the sets' results until the result files have been written. If it is nil, they stay in memory.
	Spill Spill
	// Options yields a set's option lines. Each is valid only until the next is yielded. If Options is nil, the
	// page shows no options.
	Options func(set int) iter.Seq[[]byte]
	// Base yields the option lines that are no set's own. With Options, it lets a warning about an unknown option name its sets.
	Base iter.Seq[[]byte]
	// Deterministic says that the pieces of a set repeat the same samples, and so must not be pooled.
	Deterministic bool
	// TargetError is a race's final error, in percent of the best mean.
	TargetError float64
	// Race is nil for a plain sim.
	Race *Race
	// Search is nil unless the sets are combinations of choices.
	Search *Search
	// Scenarios is empty unless the sets were measured in several fights. With ByActors, Reference is then the
	// index of the actor that is their baseline.
	Scenarios []Scenario
	Reference int
	// Reused is nil unless the sim looked for samples of earlier sims. Their runs of the baseline are Chunks with negative numbers.
	Reused *samples.Collection
	// Warnings are notices and SimC's warnings. They may repeat.
	Warnings []string
	// Elapsed is the sim's wall time.
	Elapsed time.Duration
}

// Race is the outcome of elimination. Rounds count from 1.
type Race struct {
	Rounds int
	Top    int
	// Eliminated has, by set index, the round after which a set was dropped, or 0 if it ran to the end.
	Eliminated []int
}

// Chunk is the outcome of one SimC process. Number and Round together identify it.
type Chunk struct {
	Number, Round int
	Report        *report.Report
	// Baseline says that the report holds the baseline or a piece of it. Its Source must stay readable
	// until the result files have been written.
	Baseline bool
	// Sets maps a set's label in the report to its index in Sim.Names. Sets of the report that it does not list
	// are ignored, and so are labels that the report lacks.
	Sets map[string]int
	// Unchanged has the labels of the runs of the baseline in a scenario.
	Unchanged []string
	// Scenarios maps a label of Sets or Unchanged to its index in Sim.Scenarios. A label that it lacks has 0.
	Scenarios map[string]int
	// Log is SimC's standard output. Only that of the baseline's pieces is used.
	Log string
}

// Merger collects the chunks of one sim. It is not safe for concurrent use.
type Merger struct {
	sim    Sim
	spill  *spillWriter
	chunks map[chunkID]*chunkRecord
	// newestPiece has, by set index, the head of the set's list of pieces in the spill.
	newestPiece []extent
	// newestUnchanged is the same for the baseline in all scenarios.
	newestUnchanged extent
	// repeated marks the sets that may have runs to compare.
	repeated       []bool
	baselinePieces []baselinePiece
	// mainPiece is the piece of the baseline whose log is kept.
	mainPiece *Chunk
	reported  reportedActors
	// failures has, by set index, the reason that Fail was given. It is nil until the first call.
	failures []extent
	noted    []FailedSet
	warnings warningList
	ignored  ignoredOptions
	logs     map[report.Log]position // where each entry first appears
	// remarkBytes counts the log entries and cancelled sets, also those that were dropped for passing maxRemarkBytes.
	remarkBytes int
}

type chunkID struct{ number, round int }

func (id chunkID) compare(other chunkID) int {
	return cmp.Or(cmp.Compare(id.number, other.number), cmp.Compare(id.round, other.round))
}

// position orders the items of all reports in a way that does not depend on when their chunks were added.
// Sums of floats are made in this order, so that the result is the same to the last bit.
type position struct {
	chunk *chunkRecord
	index int
}

func (p position) compare(other position) int {
	return cmp.Or(p.chunk.id.compare(other.chunk.id), cmp.Compare(p.index, other.index))
}

// chunkRecord is what the merger keeps of a chunk besides its sets.
type chunkRecord struct {
	id          chunkID
	build       string
	metricTitle string
	totals      report.Totals
	cancelled   []report.Cancelled
}

// New returns a Merger that holds no chunk yet.
func New(sim Sim) *Merger {
	sim.Metric = cmp.Or(sim.Metric, "dps")
	if names := sim.Names; sim.Name == nil {
		sim.Sets, sim.Name = len(names), func(set int) string { return names[set] }
	}
	m := &Merger{
		sim:         sim,
		spill:       newSpillWriter(sim.Spill),
		chunks:      map[chunkID]*chunkRecord{},
		newestPiece: make([]extent, sim.Sets),
		repeated:    make([]bool, sim.Sets),
		logs:        map[report.Log]position{},
	}
	m.warnings.add(sim.Warnings)
	return m
}

// Add takes one chunk, in any order.
// A chunk that it refuses changes nothing. After an error of the Spill, the Merger is of no further use.
func (m *Merger) Add(c Chunk) error {
	if err := m.check(c); err != nil {
		return fmt.Errorf("chunk %d: %w", c.Number, err)
	}
	record := &chunkRecord{id: c.id(), build: truncate(c.Report.Build), metricTitle: truncate(c.Report.MetricTitle), totals: c.Report.Totals}
	m.chunks[record.id] = record

	for i, set := range m.pieces(c) {
		if index, counts := c.Sets[set.Name]; counts {
			m.addPiece(index, piece{at: position{record, i}, set: set, scenario: c.Scenarios[set.Name]})
		}
	}
	m.addUnchanged(c, record)
	m.addRemarks(c, record)
	if c.Baseline {
		m.addBaseline(c)
		m.addReportedActors(c, record)
	}
	return m.spill.flush()
}

// maxRemarkBytes bounds the memory for the reports' log entries and cancelled sets. Later ones are dropped.
const maxRemarkBytes = 8 << 20

// addRemarks keeps a report's cancelled sets and log entries, as far as there is room.
func (m *Merger) addRemarks(c Chunk, record *chunkRecord) {
	fits := func(textBytes int) bool {
		const overhead = 128
		m.remarkBytes += textBytes + overhead
		return m.remarkBytes <= maxRemarkBytes
	}
	for _, cancelled := range c.Report.Cancelled {
		if index, counts := c.Sets[cancelled.Name]; counts && fits(len(cancelled.Controller)+len(cancelled.Point)+len(cancelled.Reason)) {
			cancelled.Name = m.sim.Name(index)
			record.cancelled = append(record.cancelled, cancelled)
		}
	}
	for i, entry := range c.Report.Logs {
		if entry.Interruption() {
			continue // The chunk was interrupted, but the sim as a whole was not.
		}
		at := position{record, i}
		if first, seen := m.logs[entry]; seen && at.compare(first) < 0 || !seen && fits(entry.Size()) {
			m.logs[entry] = at
		}
	}
}

func (c Chunk) id() chunkID {
	return chunkID{c.Number, c.Round}
}

func (m *Merger) check(c Chunk) error {
	if c.Report == nil {
		return errors.New("it has no report")
	}
	if m.chunks[c.id()] != nil {
		return errors.New("it was added before, and its samples would count twice")
	}
	for label, index := range c.Sets {
		if index < 0 || index >= m.sim.Sets {
			return fmt.Errorf("the label %q stands for set %d, but the sim has %d sets", label, index, m.sim.Sets)
		}
	}
	for label, index := range c.Scenarios {
		if index < 0 || index >= len(m.sim.Scenarios) {
			return fmt.Errorf("the label %q is of scenario %d, but the sim has %d", label, index, len(m.sim.Scenarios))
		}
	}
	return nil
}

// Note adds the failed sets and the warnings that turn up while the chunks are read. A failed set is left out
// of the results, even if pieces of it arrived.
func (m *Merger) Note(failed []FailedSet, warnings []string) {
	m.noted = append(m.noted, failed...)
	if m.sim.Base != nil && m.sim.Options != nil {
		warnings = slices.DeleteFunc(slices.Clone(warnings), m.ignored.hold)
	}
	m.warnings.add(warnings)
}
