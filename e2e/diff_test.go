package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

// hostileSet is a formula to a spreadsheet, markup to a browser and a command to a terminal.
const hostileSet = "@<svg/onload>,\x1b[2J"

// submitPairs runs two sims of each kind. On the stand-in, 500 less intellect costs far more than any error.
func submitPairs(t *testing.T, c *harness.Cluster) {
	const weaker, actors = "gear_intellect=500\n", "single_actor_batch=1\ncopy=Mage\n"
	const fights = "scenario.boss=desired_targets=1\nscenario.pack=desired_targets=4\n"
	const crit, haste = "choice.stat.crit=gear_crit_rating=300\n", "choice.stat.haste=gear_haste_rating=900\n"
	sets := harness.Input(2, `profileset."`+hostileSet+`"=gear_crit_rating=50`)
	sims := []struct{ id, input string }{
		{"before", sets},
		{"after", strings.Replace(sets, "Set 2", "Second", 1) + weaker + "profileset.new=gear_crit_rating=1\n"},
		{"party", harness.Input(0) + actors},
		{"weak-party", harness.Input(0) + actors + weaker},
		{"search", harness.Input(0) + fights + crit + haste},
		{"reordered", harness.Input(0) + weaker + fights + haste + crit},
	}
	for _, s := range sims {
		options := sim.Options{Iterations: 100, Label: "<i>" + s.id}
		if strings.Contains(s.input, "choice.") {
			options.TargetError = 5
		}
		_, err := c.API.Submit(t.Context(), api.Submission{ID: s.id, Options: options}, []byte(s.input))
		require.NoError(t, err)
	}
	for _, s := range sims {
		status, err := c.API.Wait(t.Context(), s.id, time.Second, nil)
		require.NoError(t, err)
		require.Equal(t, sim.Done, status.State, status.Reason)
	}
}

func TestDiffAndThePagesOfDailyUse(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	submitPairs(t, c)
	diff := func(t *testing.T, a, b string) api.Diff {
		return decoded[api.Diff](t, c.Must(t, "simfleet", "diff", a, b, "--json"))
	}

	t.Run("sets", func(t *testing.T) {
		d := diff(t, "before", "after")
		require.True(t, d.StandIn)
		require.Equal(t, c.Status(t, "after").Result.Baseline.Mean, *d.Baseline.B.Mean)
		require.Equal(t, 3, d.Sets.Worse)
		for _, stored := range c.Status(t, "after").Result.Top {
			for _, row := range d.Sets.Rows {
				if row.Name == stored.Name {
					require.Equal(t, stored.Mean, *row.B.Mean)
					require.InEpsilon(t, stored.Error, *row.B.Error, 1e-6)
					require.InDelta(t, stored.Gain, *row.B.Gain, 1e-6)
				}
			}
		}
		printed := c.Must(t, "simfleet", "diff", "before", "after")
		for _, text := range []string{"+ gear_intellect=500", "Set 2 -> Second", "Sets added: 1", `@<svg/onload>,\x1b[2J`, "stand-in engine", "3 are clearly worse"} {
			require.Contains(t, printed, text)
		}
	})

	t.Run("combinations are paired by their options, and not by their numbers", func(t *testing.T) {
		d := diff(t, "search", "reordered")
		require.Len(t, d.Scenarios, 2)
		require.InDelta(t, (*d.Scenarios[0].Percent+*d.Scenarios[1].Percent)/2, *d.Baseline.Percent, 1e-6)
		require.Len(t, d.Sets.Rows, 2)
		require.ElementsMatch(t, []string{"stat.crit", "stat.haste"}, []string{d.Sets.Rows[0].Name, d.Sets.Rows[1].Name})
		require.Empty(t, d.Sets.Rows[0].Was)
		require.Zero(t, d.Input.Added.Total+d.Input.Renamed.Total)
	})

	t.Run("exit codes", func(t *testing.T) {
		for _, want := range []struct {
			args, says string
			code       int
		}{
			{"before after --fail-if-worse --json", "B's baseline is worse", 5},
			{"before after --fail-if-worse --tolerance 90", "not real", 0},
			{"after before --fail-if-worse", "has not lost", 0},
			{"party weak-party --fail-if-worse", `"Mage" is worse`, 5},
			{"before search --fail-if-worse", "same scenarios", 2},
			{"before search", "", 0},
			{"before none", `no sim "none"`, 2},
			{"before after --fail-if-worse --tolerance NaN", "percentage", 2},
		} {
			out := c.Exec(t, "simfleet", append([]string{"diff"}, strings.Fields(want.args)...)...)
			require.Equal(t, want.code, out.Code, "%s: %s", want.args, out.Stderr)
			require.Contains(t, out.Stderr, want.says, want.args)
		}
	})

	proxy, ctx := startFaultyProxy(t, c.Addr()), browser.Open(t)
	for _, step := range []struct {
		name string
		run  func(visit)
	}{
		{"two sims are found in the history and compared", compareFromHistory},
		{"the history is read through short and empty pages", pageThroughHistory},
		{"the form offers engines and reuse, and tells of an earlier sim", chooseEngine},
		{"a link is revoked and a sim deleted", revokeAndDelete},
		{"a spent budget shows in the usage and the form", spendBudget},
	} {
		t.Run(step.name, func(t *testing.T) {
			defer proxy.restore()
			step.run(visit{tab{t, ctx}, c, proxy})
		})
	}
}
