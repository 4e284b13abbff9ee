package standin_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/standin"
)

func TestEveryRunSaysThatItIsAStandIn(t *testing.T) {
	r := simulate(t, standinBinary, hero, "iterations=5", "standin_build=abc")
	assert.Equal(t, standin.Notice+"\n", r.stderr.String())
	assert.Equal(t, standin.Notice, r.report(t).Logs[0].Message)
	assert.Equal(t, "abc", r.report(t).GitRevision)
}

func TestMoreGearGivesMoreAndOnlyDeterministicRunsRepeat(t *testing.T) {
	run := func(args ...string) map[string]setEntry {
		return simulate(t, standinBinary, "iterations=500\n"+hero+hasteSets(3), args...).sets(t)
	}
	sets := run()
	assert.Less(t, sets["s0"].Mean, sets["s1"].Mean)
	assert.Less(t, sets["s1"].Mean, sets["s2"].Mean)
	assert.NotEqual(t, sets, run())
	assert.Equal(t, run("deterministic=1"), run("deterministic=1", "threads=3", "profileset_work_threads=1", "standin_build=x"))
	assert.NotEqual(t, run("deterministic=1")["s0"].Mean, run("deterministic=1", "threads=2")["s0"].Mean)
}

func TestAFieldGivesEachSetItsRecordedDistribution(t *testing.T) {
	field, err := filepath.Abs("../../../testdata/simc/fields/gear-400.csv")
	require.NoError(t, err)
	set := simulate(t, standinBinary, hero+"profileset.\"Combo 1\"=\n", "iterations=20000", "deterministic=1", "standin_field="+field).sets(t)["Combo 1"]
	assert.InDelta(t, 2101.72, set.Mean, 2)
	assert.InDelta(t, 53.67, set.StdDev, 2)
}

func TestABetterTankTakesLessDamage(t *testing.T) {
	sets := simulate(t, standinBinary, hero+"role=tank\n"+hasteSets(2), "iterations=500", "profileset_metric=dtps").sets(t)
	require.Len(t, sets, 2)
	assert.Less(t, sets["s1"].Mean, sets["s0"].Mean)
}

func TestScaleFactorsGetPhasesOfTheirOwn(t *testing.T) {
	r := simulate(t, standinBinary, hero, "iterations=500", "calculate_scale_factors=1", "scale_only=crit,haste", "progressbar_type=1")
	assert.Contains(t, r.stdout.String(), "\nHaste\t3\t3\t500\t500\t")
	factors := r.report(t).Sim.Players[0].ScaleFactors
	assert.Zero(t, factors["Int"], "SimC also lists the stats that it left out")
	assert.InDelta(t, 1.5, factors["Crit"], 0.6)
}

func TestATraceShowsEachSetAndTheTimeThatItTook(t *testing.T) {
	for _, spin := range []string{"0", "1"} {
		path := filepath.Join(t.TempDir(), "trace")
		r := simulate(t, standinBinary, hero+hasteSets(1), "iterations=12", "standin_trace="+path,
			"standin_iteration_time=1ms", "standin_slowdown=3", "standin_spin="+spin)
		events, err := standin.ReadTrace(path)
		require.NoError(t, err)
		require.Len(t, events, 4)
		assert.GreaterOrEqual(t, events[3].Time.Sub(events[0].Time), 2*(8+12)*3*time.Millisecond)

		dir, err := filepath.EvalSymlinks(r.cmd.Dir)
		require.NoError(t, err)
		for i, want := range []standin.Event{
			{Kind: standin.ProcessStart},
			{Kind: standin.SetBegun, Set: "s0", Iterations: 12},
			{Kind: standin.SetFinished, Set: "s0", Iterations: 12},
			{Kind: standin.ProcessEnd, Iterations: 24},
		} {
			want.PID, want.Dir, want.Time = r.cmd.Process.Pid, dir, events[i].Time
			assert.Equal(t, want, events[i])
		}
	}
}

func TestANaNCutsTheReportShortWithExitCodeZero(t *testing.T) {
	for _, fault := range []string{"standin_fault=nan\n", "profileset.s1+=standin_fault=nan\n"} {
		r := simulate(t, standinBinary, hero+hasteSets(3)+fault, "iterations=5")
		assert.Zero(t, r.exit())
		assert.NotEmpty(t, r.json)
		assert.False(t, json.Valid(r.json))
	}
}

func TestAFaultWithAMarkerFiresOnce(t *testing.T) {
	args := []string{"iterations=5", "standin_fault=segv", "standin_fault_once=" + filepath.Join(t.TempDir(), "fired")}
	assert.Equal(t, 11, simulate(t, standinBinary, hero, args...).exit())
	assert.Zero(t, simulate(t, standinBinary, hero, args...).exit())
}

func TestAFaultWithAChanceStrikesSomeSets(t *testing.T) {
	sets := ""
	for name := range 200 {
		sets += fmt.Sprintf("profileset.%d=standin_fault=segv\n", name)
	}
	assert.Zero(t, simulate(t, standinBinary, hero+sets, "iterations=5", "standin_fault_chance=0").exit())
	assert.Equal(t, 11, simulate(t, standinBinary, hero+sets, "iterations=5", "standin_fault_chance=0.2").exit())
	assert.Equal(t, 1, simulate(t, standinBinary, hero, "standin_fault_chance=8").exit())
}

func TestBadInputIsRefusedWithItsCause(t *testing.T) {
	for input, want := range map[string]string{
		"iterations=5":               "Error: Nothing to sim!",
		hero + "iterations=abc":      "Error: Option 'iterations' with value 'abc': Could not parse 'abc' to int",
		hero + "standin_fault=crash": "use segv, oom",
		hero + "input.simc":          "includes itself",
		hero + "input=gone.simc":     "Error: Unable to open input parameter file 'gone.simc'.",
		hero + "level=$(a":           "Error: Unbalanced parenthesis",
	} {
		r := simulate(t, standinBinary, input)
		assert.Equal(t, 1, r.exit())
		assert.Contains(t, strings.Join(r.complaints(), "\n"), want)
		assert.Nil(t, r.json)
	}
}
