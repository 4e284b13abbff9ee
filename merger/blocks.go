package merger

import (
	"bufio"
	"iter"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// blockSize is how many sets the page parses at once. The page opens after parsing the first block, so a large
// report opens as fast as a small one.
const blockSize = 1000

// The bits of a block's Flags. page/sets.js reads them.
const (
	flagEliminated = 1 << iota
	flagSidegrade
	flagOptionIgnored
	flagWinner
	flagErrorUnknown
	flagGainErrorUnknown
)

// maxFurtherMetrics is how many metrics after the first the page has for a set.
const maxFurtherMetrics = 6

// block is up to blockSize consecutive sets of the page's list. It is stored by column, so that the JSON keys
// are not repeated for each set. Ranked sets come first and have figures. Failed sets follow, and have
// Failures instead.
type block struct {
	Names []string `json:"names"`
	// Options are indexes into Lines, since sets mostly combine the same few items.
	Options [][]int   `json:"options"`
	Lines   lineTable `json:"lines"`

	Means      []float64 `json:"means"`
	Errors     []float32 `json:"errors"`
	Gains      []float32 `json:"gains"`
	GainErrors []float32 `json:"gain_errors"`
	Iterations []int     `json:"iterations"`
	Rounds     []int     `json:"rounds"`
	Flags      []int     `json:"flags"`
	// Further has the metrics after the first, for each set.
	Further [][]metricView `json:"further"`
	// Scenarios has each set's result in each scenario, if the sim has any.
	Scenarios [][]scenarioView `json:"scenarios,omitempty"`

	Failures []string `json:"failures"`
}

// writeBlocks writes the ranking and then the failed sets. Every block but the last is full.
func (r *Result) writeBlocks(out *bufio.Writer) error {
	b := &block{}
	writeIfHolds := func(sets int) error {
		if len(b.Names) < sets {
			return nil
		}
		defer func() { b = &block{} }()
		return writeData(out, "block", b)
	}
	var readErr error
	base := r.emptySummary().Baseline
	for s := range r.rankedSets(&readErr) {
		b.addRanked(r.row(s, base), s, r.options(s.index))
		if err := writeIfHolds(blockSize); err != nil {
			return err
		}
	}
	for f := range r.failedSets(&readErr) {
		b.addFailed(f.FailedSet, r.options(f.index))
		if err := writeIfHolds(blockSize); err != nil {
			return err
		}
	}
	if readErr != nil {
		return readErr
	}
	return writeIfHolds(1)
}

func (r *Result) options(set int) iter.Seq[[]byte] {
	if r.sim.Options == nil || set == noSet {
		return func(func([]byte) bool) {}
	}
	return func(yield func([]byte) bool) { r.sim.Options(set)(yield) }
}

// scenarioView is a set's mean, its error, its gain and that error. An unknown error is negative.
type scenarioView [4]float32

func newScenarioView(in ranking.InScenario) scenarioView {
	if in.ErrorUnknown {
		in.Error = -1
	}
	if in.GainErrorUnknown {
		in.GainError = -1
	}
	return scenarioView{float32(in.Mean), float32(in.Error), float32(in.Gain), float32(in.GainError)}
}

func furtherMetrics(set report.Set) (further []metricView) {
	for title, figures := range set.FurtherMetrics {
		if len(further) < maxFurtherMetrics {
			further = append(further, newMetricView(title, figures))
		}
	}
	return further
}

func (b *block) addRanked(row ranking.Row, s rankedSet, options iter.Seq[[]byte]) {
	var views []scenarioView
	for _, in := range row.InScenarios() {
		views = append(views, newScenarioView(in))
	}
	if views != nil {
		b.Scenarios = append(b.Scenarios, views)
	}
	b.Further = append(b.Further, furtherMetrics(s.set))
	b.add(row.Name, options)
	b.Means = append(b.Means, row.Mean)
	b.Errors = append(b.Errors, float32(row.Error))
	b.Gains = append(b.Gains, float32(row.Gain))
	b.GainErrors = append(b.GainErrors, float32(row.GainError))
	b.Iterations = append(b.Iterations, row.Iterations)
	b.Rounds = append(b.Rounds, row.Round)
	b.Flags = append(b.Flags,
		s.flags()|bitIf(row.Winner, flagWinner)|bitIf(row.ErrorUnknown, flagErrorUnknown)|bitIf(row.GainErrorUnknown, flagGainErrorUnknown))
}

func bitIf(set bool, bit int) int {
	if set {
		return bit
	}
	return 0
}

func (b *block) addFailed(f FailedSet, options iter.Seq[[]byte]) {
	b.add(f.Name, options)
	b.Failures = append(b.Failures, truncate(f.Error))
}

func (b *block) add(name string, options iter.Seq[[]byte]) {
	b.Names = append(b.Names, name)
	b.Options = append(b.Options, b.Lines.add(options))
}
