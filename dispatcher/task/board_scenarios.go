package task

import (
	"slices"

	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// boardScenarios is what a Board keeps beyond its rows, of which a set then has one for each scenario.
type boardScenarios struct {
	weights   []float64
	baselines []stats.Runs
	// player is the name of the sets' actor.
	player string
}

// newBoardScenarios returns nil for an input without scenarios.
func newBoardScenarios(in *input.Input) *boardScenarios {
	all := in.Scenarios()
	if all == nil {
		return nil
	}
	s := &boardScenarios{baselines: make([]stats.Runs, len(all))}
	for _, scenario := range all {
		s.weights = append(s.weights, scenario.Weight)
	}
	return s
}

// rowsPerSet is the number of rows that a set has in b.sets.
func (b *Board) rowsPerSet() int {
	if b.scenarios == nil {
		return 1
	}
	return len(b.scenarios.weights)
}

// addUnchanged pools a result's runs of the baseline in scenarios.
func (b *Board) addUnchanged(res result, in *input.Input) {
	for _, reported := range res.unchanged() {
		scenario, run := res.verdict.Scenarios[reported.Name], stats.RunOf(reported.Iterations, reported.Sample)
		b.scenarios.baselines[scenario] = b.scenarios.baselines[scenario].Add(run)
		b.compared.Add(stats.Group{Set: -2 - scenario}, run) // below stats.BaselineGroup
		res.report.Player = in.ReportedPlayer()
		b.scenarios.player = res.report.Actor()
	}
}

func (b *Board) baselineName(in *input.Input) string {
	if b.actors != nil {
		return b.actors[in.ReferenceAmong(b.actors)]
	}
	return b.scenarios.player
}

// scanBlended gives visit each set that has run in all scenarios, with its results blended as the merger
// will blend them. It returns the baseline on that scale, which has no samples until it has run in all.
func (b *Board) scanBlended(in *input.Input, visit func(set int, s setResult)) (stats.Runs, error) {
	baselines, n := b.scenarios.baselines, b.rowsPerSet()
	if b.actors != nil {
		reference := in.ReferenceAmong(b.actors)
		for scenario := range n {
			row, err := b.sets.read(reference*n + scenario)
			if err != nil {
				return stats.Runs{}, err
			}
			baselines[scenario] = unpackSetResult(row).Runs
		}
	}
	means := make([]float64, n)
	for scenario, baseline := range baselines {
		if means[scenario] = baseline.Mean; baseline.Mean == 0 {
			return stats.Runs{}, nil
		}
	}
	unit := b.baseline.Mean
	if unit == 0 {
		unit = means[0]
	}
	blend, each, failed := stats.NewBlend(b.scenarios.weights, means, unit), make([]stats.Runs, n), false
	err := b.sets.scan(func(index int, row []byte) {
		s, scenario := unpackSetResult(row), index%n
		each[scenario], failed = s.Runs, s.failed || failed && scenario > 0
		if scenario == n-1 && !slices.ContainsFunc(each, func(r stats.Runs) bool { return r.N == 0 }) {
			visit(index/n, setResult{Runs: blend.Runs(each), failed: failed})
		}
	})
	return blend.Runs(baselines), err
}
