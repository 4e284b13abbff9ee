package merger_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/merger"
)

// twoFights has a set that wins the boss, and one that gains far more damage in the pack but loses by the score.
func twoFights(t testing.TB) *merger.Result {
	data := synthetic(t, set("base0", 2000, 40), set("base1", 10000, 200),
		set("a0", 2100, 40), set("a1", 9800, 200), set("b0", 1980, 40), set("b1", 11000, 200))
	names := []string{"Single target", "Cleave"}
	return merge(t, merger.Sim{
		Names: names, Scenarios: []merger.Scenario{{Name: "boss", Weight: 0.75}, {Name: "<b>pack", Weight: 0.25}},
		Options: optionsOf(func(set int) []string { return []string{"talents=" + names[set]} }),
	}, merger.Chunk{
		Number: 1, Report: parse(t, data), Baseline: true, Sets: map[string]int{"a0": 0, "a1": 0, "b0": 1, "b1": 1},
		Unchanged: []string{"base0", "base1"}, Scenarios: map[string]int{"base1": 1, "a1": 1, "b1": 1},
	})
}

func TestTheTextShowsEachScenarioBesideTheScore(t *testing.T) {
	assert.Equal(t, `Baseline Hero:
  boss, weight 75%: 2000.0 ± 7.8 dps (101 iterations)
  <b>pack, weight 25%: 10000.0 ± 39.2 dps (101 iterations)

Sets by score, the weighted mean of their gains in dps, higher is better; errors at 95% confidence:
  #   score   error           boss         <b>pack  iterations  set
  1  +3.25%  ±0.45%  +5.00% ±0.57%   -2.00% ±0.55%         202  Single target
  2  +1.75%  ±0.44%  -1.00% ±0.55%  +10.00% ±0.58%         202  Cleave

Change to "Single target": a score of +3.25% ± 0.45%.
`, written(t, twoFights(t).WriteText))
}

func testScenarios(run pageTest) {
	run("shows each scenario beside the score", func(t *testing.T, p page) {
		p.serve(twoFights(t))
		p.look("scenarios")
		assert.Equal(t, "boss|<b>pack|Score", p.text("#unit > *, .columns .gain"))
		assert.Equal(t, "+5.00%|−2.00%|+3.25%|−1.00%|+10.00%|+1.75%", p.text("#list .mean > *, #list .gain"))
		assert.Contains(t, p.text("#set-facts > *"), "Score|+3.25% ± 0.45%|boss|+5.00% ± 0.57%")
		assert.Contains(t, p.text("#context > *"), "<b>pack|10,000.0 ± 39.2 DPS, weight 25%")
	})
}
