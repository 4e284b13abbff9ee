package e2e

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func TestScenariosRankByTheirScore(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	const hero = "rime=Hero\nlevel=80\nscenario.boss=desired_targets=1\nscenario.pack=desired_targets=4\nscenario_weight.boss=3\n"

	t.Run("a search", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		text := hero + "choice.gear.good=gear_intellect=100\nchoice.gear.poor=gear_intellect=10\nchoice.gear.broken=actions=no_such_spell\n"
		out := c.Must(t, "simfleet", "run", harness.File(t, text), "--id", "search", "--target-error", "0.3", "--out", dir)
		result := c.Status(t, "search").Result
		assert.Equal(t, []string{"gear.good"}, result.Search.Best)
		require.Len(t, result.Top[0].InScenarios(), 2)
		boss, pack := result.Top[0].InScenarios()[0], result.Top[0].InScenarios()[1]
		assert.InDelta(t, 0.75*boss.Gain+0.25*pack.Gain, result.Top[0].Gain, 1e-9)
		assert.InEpsilon(t, 2*boss.Mean, pack.Mean, 0.1, "four targets double the stand-in's damage")
		assert.Regexp(t, `score +error +boss +pack`, out)
		assert.Contains(t, out, "(in the scenario ")
		assert.NotContains(t, read(t, filepath.Join(dir, api.BestSimc)), "desired_targets")
	})

	t.Run("actors", func(t *testing.T) {
		t.Parallel()
		c.Must(t, "simfleet", "run", harness.File(t, hero+"single_actor_batch=1\niterations=300\ncopy=Geared\ngear_intellect=100\n"), "--id", "actors", "--out", t.TempDir())
		first := c.Status(t, "actors").Result.Top[0]
		assert.Equal(t, "Geared", first.Name)
		assert.InEpsilon(t, 2*first.InScenarios()[0].Mean, first.InScenarios()[1].Mean, 0.1)
	})

	t.Run("a scenario that SimC rejects fails the sim", func(t *testing.T) {
		t.Parallel()
		out := c.Exec(t, "simfleet", "run", harness.File(t, hero+"scenario.pack+=max_time=long\nprofileset.a=gear_intellect=1\n"), "--out", t.TempDir())
		assert.NotZero(t, out.Code)
		assert.Contains(t, out.Stderr, `(in the scenario "pack") (line 6: `)
	})
}
