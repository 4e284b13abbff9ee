package merger_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

func mergeSets(t *testing.T, sim merger.Sim, sets ...entry) *merger.Result {
	for _, s := range sets {
		sim.Names = append(sim.Names, s.Name)
	}
	return merge(t, sim, chunk(t, 1, synthetic(t, sets...), sim.Names...))
}

func TestARaceRanksFinishersFirstAndMarksSidegrades(t *testing.T) {
	names := []string{"lucky", "winner", "tied", "noisy", "behind"}
	first := chunk(t, 1, synthetic(t, set("lucky", 1300, 400), set("noisy", 1199.9, 400), set("winner", 1200, 5)), names...)
	second := chunk(t, 2, synthetic(t, set("winner", 1200, 5), set("tied", 1199, 5), set("behind", 1198, 5)), names...)
	second.Round = 2
	result := merge(t, merger.Sim{Names: names, TargetError: 0.1, Race: &merger.Race{Rounds: 2, Top: 1, Eliminated: []int{1, 0, 0, 1, 0}}}, first, second)

	assert.Equal(t, `Baseline Hero: 1000.0 ± 3.9 dps (101 iterations)

Sets by dps, higher is better; errors at 95% confidence:
  #     dps  error     gain   error  iterations        round  set
  1  1200.0   ±0.7  +20.00%  ±0.48%         202     winner 2  winner
  2  1199.0   ±1.0  +19.90%  ±0.48%         101  sidegrade 2  tied
  3  1198.0   ±1.0  +19.80%  ±0.48%         101            2  behind
  4  1300.0  ±78.4  +30.00%  ±7.86%         101  out after 1  lucky
  5  1199.9  ±78.4  +19.99%  ±7.85%         101  out after 1  noisy

Warnings:
  This sim stopped short of its target error of 0.1% for the baseline. The largest error is ±0.392%. A limit on the iterations is the usual cause.
`, written(t, result.Summary(10).Write))

	text := written(t, result.WriteJSON)
	for i, want := range []string{`{"round":2}`, `{"round":2,"sidegrade":true}`, `{"round":2}`, `{"round":1,"eliminated":true}`, `{"round":1,"eliminated":true}`} {
		assert.Contains(t, entries(t, text)[i], `,"simfleet":`+want+"}")
	}
	assert.Contains(t, text, `"race":{"top":1,"target_error":0.1,"rounds":[`+
		`{"round":1,"chunks":1,"sets":3,"iterations":303,"eliminated":2},{"round":2,"chunks":1,"sets":3,"iterations":303,"eliminated":0}]}`)
}

func TestAPlainSimHasNoSidegrades(t *testing.T) {
	result := mergeSets(t, merger.Sim{TargetError: 1}, set("a", 1200, 1), set("b", 1200, 1))
	assert.Equal(t, []string{"a", "b"}, rowNames(result.Summary(2)))
	assert.False(t, result.Summary(2).Top[1].Sidegrade)
}

func TestWhereLowerIsBetterALowerMeanIsAGain(t *testing.T) {
	s := mergeSets(t, merger.Sim{Metric: "time"}, set("slow", 330, 1), set("fast", 270, 1)).Summary(2)
	assert.True(t, s.LowerIsBetter)
	assert.Equal(t, []string{"fast", "slow"}, rowNames(s))
	assert.InDeltaSlice(t, []float64{10, -10}, []float64{s.Top[0].Gain, s.Top[1].Gain}, 1e-9)
}

func TestAnUnknownBaselineGivesNoGains(t *testing.T) {
	result := mergeSets(t, merger.Sim{Metric: "dtps"}, set("a", 70, 10))
	assert.Equal(t, `Baseline: SimC reports no dtps for this actor

Sets by dtps, lower is better; errors at 95% confidence:
  #    dtps   error  iterations  set
  1  70.000  ±1.960         101  a
`, written(t, result.Summary(1).Write))
	assert.Contains(t, written(t, result.WriteCSV), "\nHero,,,,,\n")
}

func TestASimWithoutSetsPrintsItsBaseline(t *testing.T) {
	assert.Equal(t, "Baseline Hero: 1000.0 ± 3.9 dps (101 iterations)\n", written(t, mergeSets(t, merger.Sim{}).Summary(10).Write))
}

func TestASummaryStaysSmallAndSurvivesJSON(t *testing.T) {
	sim := merger.Sim{Names: []string{"a", "b", "c"}}
	var failed []merger.FailedSet
	for i := range 500 {
		failed = append(failed, merger.FailedSet{Name: fmt.Sprint("bad ", i), Error: strings.Repeat("é", 5000)})
		sim.Warnings = append(sim.Warnings, "again", fmt.Sprint("warning ", i))
	}
	result := mergeFailed(t, sim, failed, chunk(t, 1, synthetic(t, set("a", 1, 1), set("b", 2, 1), set("c", 3, 1)), sim.Names...))
	s := result.Summary(1)
	assert.Equal(t, []string{"c"}, rowNames(s))
	assert.Equal(t, 503, s.TotalSets)
	assert.Equal(t, 500, s.FailedCount)
	assert.Len(t, s.Failed, 20)
	assert.Equal(t, []string{"again", "warning 0", "warning 1"}, s.Warnings[:3])
	assert.Equal(t, []string{"... and 451 more"}, s.Warnings[50:])

	data, err := json.Marshal(s)
	require.NoError(t, err)
	assert.Less(t, len(data), 32<<10)
	assert.Equal(t, s, decode[merger.Summary](t, string(data)))
	assert.Contains(t, written(t, s.Write), "  ... and 2 more\n")
	assert.Contains(t, written(t, s.Write), "  ... and 480 more\n")
	assert.Contains(t, written(t, result.WriteText), "bad 499: ")
}

func TestCSVStartsWithTheBaseline(t *testing.T) {
	lines := strings.Split(written(t, mergeRecordedChunks(t).WriteCSV), "\n")
	require.Len(t, lines, 9)
	assert.Equal(t, "name,dps_mean,dps_min,dps_max,dps_std_dev,dps_mean_std_dev", lines[0])
	assert.Equal(t, "Hero,2677.004855144769,2550.610077519382,2817.9017412935345,52.01218727912244,3.6870461993543557", lines[1])
	assert.Equal(t, "Haste 250,3641.42931751711,3468.8929567643027,3813.627897681862,66.65034388544115,4.724717608773149", lines[3])
}

func TestCSVNamesStayText(t *testing.T) {
	for name, want := range map[string]string{
		"=1+1": "'=1+1", "+A1": "'+A1", "-A1": "'-A1", "@SUM(A1)": "'@SUM(A1)", "  =1": "'  =1", "\tx": "'\tx",
		"Ring-1 + Neck": "Ring-1 + Neck", `a, "b"`: `a, "b"`, "Grüße": "Grüße",
		"\x00=1": "'\x00=1", "\ufeff @A1": "'\ufeff @A1", "＝1": "'＝1", "\rx": "'\rx", " x": " x",
	} {
		records, err := csv.NewReader(strings.NewReader(written(t, mergeSets(t, merger.Sim{}, set(name, 1, 1)).WriteCSV))).ReadAll()
		require.NoError(t, err)
		assert.Equal(t, want, records[2][0])
	}
}

func TestCSVNamesStayOneCellUnderAnySeparator(t *testing.T) {
	for _, name := range []string{"a,=1", "a;=1", "a\t=1", "a\r=1"} {
		assert.Contains(t, written(t, mergeSets(t, merger.Sim{}, set(name, 1, 1)).WriteCSV), "\n\""+name+`",1,`)
	}
}

func TestTextReplacesTheChunksListWithTheWholeRanking(t *testing.T) {
	base := chunk(t, 1, synthetic(t, set("s0", 1100, 10)), "s0")
	base.Log = "Player:\tHero\x1b[2J\n\n\nProfilesets (median Damage per Second):\n      1100.000 : s0\n\n\nBaseline Performance:\n  Iterations    = 101\n\n"
	other := chunk(t, 2, synthetic(t, set("s1", 1200, 10)), "s0", "s1")
	other.Log = "unused"
	sim := merger.Sim{
		Names:    []string{"a", "b\x1b[31m", "c"},
		Warnings: []string{"html= was dropped"},
	}
	failed := []merger.FailedSet{{Name: "c", Error: "Error: bad item\nin slot\a head\n"}}
	assert.Equal(t, "Player:\t"+`Hero\x1b[2J


Baseline Performance:
  Iterations    = 101

Baseline Hero: 1000.0 ± 3.9 dps (101 iterations)

Sets by dps, higher is better; errors at 95% confidence:
  #     dps  error     gain   error  iterations  set
  1  1200.0   ±2.0  +20.00%  ±0.51%         101  b\x1b[31m
  2  1100.0   ±2.0  +10.00%  ±0.47%         101  a

Change to "b\x1b[31m": a gain of +20.00% ± 0.51% in dps.

Failed sets (1):
  c: Error: bad item
      in slot\a head

Warnings:
  html= was dropped
`, written(t, mergeFailed(t, sim, failed, base, other).WriteText))
}

func TestAFailedWriteIsReported(t *testing.T) {
	result := mergeRecordedChunks(t)
	reader, closed := io.Pipe()
	require.NoError(t, reader.Close())
	for _, write := range []func(io.Writer) error{result.WriteJSON, result.WriteCSV, result.WriteText, result.WriteHTML, result.Summary(1).Write} {
		assert.ErrorIs(t, write(closed), io.ErrClosedPipe)
	}
}
