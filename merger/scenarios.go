package merger

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/report"
)

// With scenarios, a set's pieces are pooled for each scenario, and those results are blended into one whose mean is
// the baseline's times 1 + score. All that ranks sets then works on the blend as it does on a single fight.

// Scenario is one kind of fight in which every set was measured. The weights add up to 1.
type Scenario = ranking.Scenario

// scoring is what a result needs to score its sets. Its lists are by scenario.
type scoring struct {
	baselines []report.Set
	// offsets are those that the sets' errors have.
	offsets []float64
	blend   stats.Blend
}

// addUnchanged takes in a chunk's runs of the baseline in scenarios.
func (m *Merger) addUnchanged(c Chunk, record *chunkRecord) {
	if len(c.Unchanged) == 0 {
		return
	}
	for i, set := range c.Report.Sets {
		if slices.Contains(c.Unchanged, set.Name) {
			m.newestUnchanged = m.spillPiece(piece{at: position{record, i}, set: set, scenario: c.Scenarios[set.Name]}, m.newestUnchanged)
		}
	}
}

// baselinePiecesInScenarios returns the runs that the gains are measured against. It fails if a scenario has none, or a mean of 0.
func (m *Merger) baselinePiecesInScenarios() ([]piece, error) {
	newest := m.newestUnchanged
	if reference := m.sim.Reference; m.sim.ByActors {
		if newest = m.newestPiece[reference]; m.failures != nil && m.failures[reference] != (extent{}) {
			if err := m.spill.flush(); err != nil {
				return nil, err
			}
			reason, err := m.spill.read(m.failures[reference])
			if err != nil {
				return nil, err
			}
			return nil, fmt.Errorf("the actor %q, which the others are compared with, has failed: %s", m.sim.Name(reference), truncate(reason.Text()))
		}
	}
	pieces, err := m.readList(newest)
	if err != nil {
		return nil, err
	}
	for i, scenario := range m.sim.Scenarios {
		if !slices.ContainsFunc(pieces, func(p piece) bool { return p.scenario == i && p.set.Sample.Mean != 0 }) {
			return nil, fmt.Errorf("the baseline has no %s in the scenario %q, so there is no gain in percent", m.sim.Metric, scenario.Name)
		}
	}
	return pieces, nil
}

// prepareScoring measures each scenario's offset and baseline.
func (m *Merger) prepareScoring(r *Result) error {
	pieces, err := m.baselinePiecesInScenarios()
	if err != nil {
		return err
	}
	compared := make([]stats.Comparer, len(m.sim.Scenarios))
	if err := m.compareSets(compared, m.readPieces); err != nil {
		return err
	}
	s := &scoring{}
	var weights, means, offsets []float64
	for i, scenario := range m.sim.Scenarios {
		amongSets := compared[i].Scatter.Offset()
		for _, p := range pieces {
			if p.scenario == i && !m.sim.ByActors { // whose reference has been compared as a set
				compared[i].Add(stats.BaselineGroup, p.run())
			}
		}
		scatter := compared[i].Scatter
		weights, offsets = append(weights, scenario.Weight), append(offsets, scatter.Offset())
		s.offsets = append(s.offsets, m.offsetOfSets(amongSets, scatter))
		if offsets[i] >= r.offset { // The user is told of the largest.
			r.scatter, r.offset = scatter, offsets[i]
		}
	}
	if s.baselines, err = poolByScenario(pieces, offsets); err != nil {
		return err
	}
	for _, baseline := range s.baselines {
		means = append(means, baseline.Sample.Mean)
	}
	// The scale is the report's own player, so that a tool which compares a set's mean with that finds the score.
	var unit stats.Sample
	if !m.sim.ByActors {
		unit, _ = r.baseline.Report.Baseline(m.sim.Metric)
		r.baselineRuns = r.baselinePieces[0].run
	}
	s.blend, r.scoring = stats.NewBlend(weights, means, cmp.Or(unit.Mean, means[0])), s
	return nil
}

// poolByScenario pools the pieces of each scenario, with that scenario's offset.
func poolByScenario(pieces []piece, offsets []float64) ([]report.Set, error) {
	pooled := make([]report.Set, len(offsets))
	for scenario, offset := range offsets {
		own := slices.DeleteFunc(slices.Clone(pieces), func(p piece) bool { return p.scenario != scenario })
		if len(own) == 0 {
			return nil, fmt.Errorf("it has no result in scenario %d", scenario+1)
		}
		var err error
		if pooled[scenario], err = poolPieces(own, offset); err != nil {
			return nil, err
		}
	}
	return pooled, nil
}

// blendSet returns a set's blend, and where that is in the spill. Its results in the scenarios follow it there, in order.
func (m *Merger) blendSet(s *scoring, pieces []piece) (report.Set, extent, error) {
	each, err := poolByScenario(pieces, s.offsets)
	if err != nil {
		return report.Set{}, extent{}, err
	}
	blended, err := report.Blend(each, s.blend)
	var at extent
	for _, set := range slices.Backward(each) {
		at = m.spillPiece(piece{at: pieces[0].at, set: set}, at)
	}
	return blended, m.spillPiece(piece{at: pieces[0].at, set: blended}, at), err
}

// readMerged reads what mergeSet has left in the spill for a set.
func (m *Merger) readMerged(at extent) (merged report.Set, inScenarios []report.Set, err error) {
	p, at, err := m.readPiece(at)
	for merged = p.set; err == nil && len(inScenarios) < len(m.sim.Scenarios); {
		p, at, err = m.readPiece(at)
		inScenarios = append(inScenarios, p.set)
	}
	return merged, inScenarios, err
}

// scoreRow fills in a row's figures from its results in the scenarios. The error of its mean is that of those
// results alone, as is right for comparing two sets. That of its score also has the error of each baseline.
func (r *Result) scoreRow(row ranking.Row, each []report.Set, withGains bool) ranking.Row {
	all := make([]ranking.InScenario, len(each))
	row.Mean, row.Iterations, row.ErrorUnknown, row.Scenarios = 0, 0, false, &all
	for i, set := range each {
		in, base, scenario := &all[i], r.scoring.baselines[i], r.sim.Scenarios[i]
		*in = ranking.InScenario{Scenario: scenario.Name, Mean: set.Sample.Mean, Error: set.MeanError(), Iterations: set.Iterations}
		in.ErrorUnknown = !set.Figures.HasDeviation(r.sim.Metric, set.Iterations)
		if withGains {
			ratio := in.Mean / base.Sample.Mean
			in.Gain = direction(r.sim.Metric) * 100 * (ratio - 1)
			if in.GainErrorUnknown = in.ErrorUnknown || !base.Figures.HasDeviation(r.sim.Metric, base.Iterations); !in.GainErrorUnknown {
				in.GainError = 100 * math.Hypot(in.Error, base.MeanError()*ratio) / base.Sample.Mean
			}
		}
		row.Mean, row.Iterations = row.Mean+r.scoring.blend[i]*in.Mean, row.Iterations+in.Iterations
		row.Gain, row.GainError = row.Gain+scenario.Weight*in.Gain, math.Hypot(row.GainError, scenario.Weight*in.GainError)
		row.ErrorUnknown = row.ErrorUnknown || in.ErrorUnknown && scenario.Weight > 0
		row.GainErrorUnknown = row.GainErrorUnknown || in.GainErrorUnknown && scenario.Weight > 0
	}
	row.Error = r.scoring.blend.Error(func(i int) float64 { return all[i].Error })
	return row
}

// scenarioAdditions is what data.json says of a scenario.
type scenarioAdditions struct {
	Scenario
	Baseline ranking.InScenario `json:"baseline"`
}

func (r *Result) scenarioAdditions() (all []scenarioAdditions) {
	for i, scenario := range r.sim.Scenarios {
		all = append(all, scenarioAdditions{scenario, r.baselineRow().InScenarios()[i]})
	}
	return all
}

// scoredSetAdditions are setAdditions in a sim with scenarios.
type scoredSetAdditions struct {
	setAdditions
	Score float64 `json:"score"`
	// ScoreError is nil if it is unknown.
	ScoreError *float64         `json:"score_error"`
	Scenarios  []scenarioOfASet `json:"scenarios"`
}

type scenarioOfASet struct {
	ranking.InScenario
	Further []metricView `json:"additional_metrics,omitempty"`
}

func (r *Result) scoredSetAdditions(s rankedSet, ours setAdditions) scoredSetAdditions {
	row := r.scoreRow(ranking.Row{}, s.inScenarios, true)
	all := scoredSetAdditions{setAdditions: ours, Score: row.Gain}
	if !row.GainErrorUnknown {
		all.ScoreError = &row.GainError
	}
	for i, in := range row.InScenarios() {
		all.Scenarios = append(all.Scenarios, scenarioOfASet{in, furtherMetrics(s.inScenarios[i])})
	}
	return all
}
