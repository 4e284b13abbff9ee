package strategy

import (
	"cmp"

	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const (
	// maxRunsPerChunk bounds the runs that are added to a chunk, because SimC holds a copy of the base for each.
	maxRunsPerChunk = 1024
	// plainComparisons is about how many runs a plain sim adds in order to measure the offset.
	plainComparisons = 64
	// minPlainRun is the shortest run for which a plain sim pays a further start.
	minPlainRun = 100
)

// canRepeat reports whether the sim may divide work into runs whose results are pooled.
// Deterministic runs would all be the same, and a sim that a release began goes on as it was planned.
func (s Spec) canRepeat() bool { return !s.Whole && !s.Input.Deterministic() && s.Name != "" }

// ranksByDeaths reports whether a set must be a single run. SimC's deaths has a sample for each
// death and is 0 without any, so that runs can be neither compared nor pooled by their iterations.
func (s Spec) ranksByDeaths() bool { return s.Input.Metric() == "deaths" }

// plainRunLength is the RunLength of a plain sim's round of so many sets, or 0 if they are too short to divide.
// Only the first plainComparisons sets are divided, so the cost does not grow with the input.
func (s Spec) plainRunLength(sets int) int {
	iterations, shortest := s.expectedIterations(), minPlainRun
	if s.Precision().TargetError > 0 {
		shortest = errorSliceIterations
	}
	shortest *= max(len(s.Input.Scenarios()), 1) // among which a run is divided
	if sets == 0 || iterations < 2*shortest || !s.canRepeat() || s.Input.OwnPrecision() || s.ranksByDeaths() {
		return 0
	}
	runs := 1 + (plainComparisons+sets-1)/sets
	return max(iterations/runs, shortest)
}

// inShortRuns divides the pieces of a chunk whose positions are below end into short runs, as the round allows.
func (s Spec) inShortRuns(c input.Chunk, round sim.Round, work sim.Work, end int) input.Chunk {
	if round.RunLength == 0 || work.Span.Lo >= end {
		return c
	}
	pieces, spare := c.Pieces, maxRunsPerChunk/max(len(round.Shares), 1)
	c.Pieces = nil
	for position := range work.Span.All() {
		piece := pieces[0]
		pieces = pieces[1:]
		whole := cmp.Or(piece.Precision, s.Precision())
		iterations := whole.Iterations
		if whole.TargetError > 0 { // its iterations are only a cap
			iterations = min(iterations, int(float64(round.Iterations(position))*work.Share()))
		}
		runs := min(round.Runs(iterations), 1+spare)
		if position >= end || runs == 1 {
			c.Pieces = append(c.Pieces, piece)
			continue
		}
		spare -= runs - 1
		for i := range runs {
			part := sim.Slices{From: i, To: i + 1, Of: runs}
			c.Pieces = append(c.Pieces, input.Piece{Set: piece.Set, Precision: partOf(whole, part), Continues: i > 0})
		}
	}
	return c
}

// Measured is what a sim has learned of its runs' offset.
type Measured struct {
	Scatter stats.Scatter `json:"scatter,omitzero"`
	// Threads is the most that one run of a set has had in the last round.
	Threads int `json:"threads"`
}

// inform returns the rules with what has been measured.
func (m Measured) inform(rules race.Rules) race.Rules {
	rules.Offset, rules.Comparisons, rules.Threads = m.Scatter.Offset(), m.Scatter.Comparisons(), m.Threads
	return rules
}

// measuring returns a ReadResults that also adds the sets' runs to m.
func (m *Measured) measuring(read ReadResults) ReadResults {
	return func(visit func(Results)) error {
		compared, threads := stats.Comparer{Scatter: m.Scatter}, 0
		err := read(func(chunk Results) {
			for _, run := range chunk.Runs {
				compared.Add(stats.Group{Set: run.Set}, stats.RunOf(run.Iterations, run.Sample))
				threads = max(threads, run.Iterations-run.Sample.N)
			}
			visit(chunk)
		})
		m.Scatter, m.Threads = compared.Scatter, threads
		return err
	}
}
