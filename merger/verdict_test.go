package merger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/merger"
)

func ranked(t *testing.T, result *merger.Result, top int) ranking.Summary {
	s, err := result.Ranking(top)
	require.NoError(t, err)
	return s
}

func TestTheVerdictSaysWhatToDo(t *testing.T) {
	crowd := []entry{set("a", 1007, 20)}
	for i := range 99 {
		crowd = append(crowd, set(fmt.Sprint("equal ", i), 1000, 20))
	}
	// The baseline has 1000 ± 3.9 dps, and a time of 300 without a deviation.
	for _, c := range []struct {
		metric string
		sets   []entry
		keep   bool
		want   string
	}{
		{"dps", nil, false, ""},
		{"dps", []entry{set("a", 1007, 20), set("b", 900, 20)}, false, `Change to "a": a gain of +0.70% ± 0.56% in dps.`},
		{"dps", []entry{set("a", 1003, 20)}, true, `Keep what you have: no set is clearly better. The best is "a": a gain of +0.30% ± 0.56% in dps.`},
		{"dps", crowd, true, `Keep what you have: no set is clearly better. The best is "a": a gain of +0.70% ± 0.56% in dps, ` +
			`which the luckiest of 100 equal sets could also show.`},
		{"dps", []entry{set("a", 936, 20)}, true, `Keep what you have: even the best set is worse. It is "a": a gain of -6.40% ± 0.54% in dps.`},
		{"time", []entry{set("a", 270, 1)}, true,
			`Keep what you have: without errors, the sim cannot tell a gain from luck. The best set is "a": a gain of +10.00% in time.`},
		{"dtps", []entry{set("a", 70, 1)}, false,
			`"a" is the best set. SimC reports no dtps for the baseline, so the sim cannot tell whether it beats what you have.`},
		{"deaths", []entry{set("a", 20, 1)}, true, "Keep what you have: no set avoids all deaths."},
	} {
		s := ranked(t, mergeSets(t, merger.Sim{Metric: c.metric}, c.sets...), 0)
		assert.Equal(t, c.want, s.Verdict)
		assert.Equal(t, c.keep, s.KeepBaseline, c.want)
	}
}

func TestARaceHasAsManyWinnersAsWereAskedFor(t *testing.T) {
	sim := merger.Sim{Race: &merger.Race{Rounds: 1, Top: 2, Eliminated: []int{0, 0, 0, 1}}}
	s := ranked(t, mergeSets(t, sim, set("a", 1100, 1), set("b", 1300, 1), set("c", 1200, 1), set("lucky", 1400, 900)), 4)
	var winners []string
	for _, row := range s.Top {
		if row.Winner {
			winners = append(winners, row.Name)
		}
	}
	assert.Equal(t, []string{"b", "c"}, winners)
}

func TestAMissingDeviationIsShownAsUnknown(t *testing.T) {
	single := entry{Name: "single", figures: measure([]float64{280}), Iterations: 2}
	result := mergeSets(t, merger.Sim{Metric: "time"}, set("varies", 270, 0), single, set("known", 290, 10))
	assert.Contains(t, written(t, result.WriteText), `Baseline Hero: 300.000 time (101 iterations, error unknown)

Sets by time, lower is better; errors at 95% confidence:
  #     time    error     gain    error  iterations  set
  1  270.000  unknown  +10.00%  unknown         101  varies
  2  280.000  unknown   +6.67%  unknown           2  single
  3  290.000   ±1.960   +3.33%  unknown         101  known
`)
}

func TestTheErrorOfTwoSamplesIsStudents(t *testing.T) {
	s := ranked(t, mergeSets(t, merger.Sim{}, entry{Name: "a", figures: measure([]float64{1040, 1060}), Iterations: 3}), 1)
	assert.InDelta(t, 127.06, s.Top[0].Error, 0.01)
	assert.True(t, s.KeepBaseline)
}

func TestASetWithoutDeathsWinsOnlyAgainstEnoughOfThem(t *testing.T) {
	for deaths, keep := range map[int]bool{2: true, 40: false} {
		data := replaced(synthetic(t, entry{Name: "safe", Iterations: 101}), `"fight_length"`,
			fmt.Sprintf(`"deaths":{"count":%d,"mean":45,"min":45,"max":45},"fight_length"`, deaths))
		s := ranked(t, merge(t, merger.Sim{Metric: "deaths", Names: []string{"safe"}}, chunk(t, 1, data, "safe")), 0)
		assert.Equal(t, keep, s.KeepBaseline, s.Verdict)
	}
}
