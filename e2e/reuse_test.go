package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The subtests build on each other.
func TestReuse(t *testing.T) {
	t.Parallel()
	c, trace := harness.Start(t, devcluster.Config{Nodes: 1}), harness.NewTrace(t)
	sets := func(n int, options ...string) string {
		return harness.File(t, harness.Input(n, append(options, "iterations=20", trace.Option())...))
	}

	t.Run("without a pinned engine a sim runs in full, and says why", func(t *testing.T) {
		out := c.Exec(t, "simfleet", "run", sets(2), "--reuse", "--id", "unpinned")
		require.Zero(t, out.Code, out.Stderr)
		assert.Contains(t, out.Stderr, "reuses nothing and runs in full, because it has no pinned engine")
		status := c.Status(t, "unpinned")
		assert.False(t, status.Options.Reuse)
		assert.Nil(t, status.Result.Reuse)
	})

	c.Must(t, "simfleet", "engine", "add", "nightly", testenv.Binary(t, "simc-standin"), "--default")
	t.Run("adding 10 sets to 400 costs at most 5% of the first run", func(t *testing.T) {
		before := trace.Iterations(t)
		c.Must(t, "simfleet", "run", sets(400), "--id", "first")
		c.AwaitClean(t) // A sim's samples count once it is archived, a moment after it is done.
		between := trace.Iterations(t)
		assert.Contains(t, c.Must(t, "simfleet", "run", sets(410), "--id", "second", "--reuse"), "Reused 8020 iterations from earlier sims: 97.5% of this result.")
		assert.LessOrEqual(t, 20*(trace.Iterations(t)-between), between-before)
		first, second := c.Fetch(t, "first"), c.Fetch(t, "second")
		assert.Equal(t, first.Sim.Players, second.Sim.Players)
		assert.Len(t, second.Sets(t), 410)
		assert.Subset(t, second.Sim.Profilesets.Results, first.Sim.Profilesets.Results)
	})

	t.Run("a dispatch that is wholly covered ends without a chunk, and has all files", func(t *testing.T) {
		c.Dispatch(t, sets(50), "id=covered", "reuse=true")
		harness.Until(t, "the dispatch has submitted", func() bool { return c.Exec(t, "simfleet", "status", "covered").Code == 0 })
		dir := t.TempDir()
		c.Must(t, "simfleet", "fetch", "covered", "--out", dir)
		status := c.Status(t, "covered")
		assert.Zero(t, status.ChunksDone)
		assert.Equal(t, &ranking.Reuse{Iterations: 51 * 20, Share: 1}, status.Result.Reuse)
		assert.Equal(t, c.Status(t, "first").Result.Files, status.Result.Files)
		for _, name := range []string{api.DataJSON, api.IndexHTML} {
			text, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
			assert.True(t, strings.Contains(string(text), `"reuse":{"iterations":1020,"share":1}`), name)
		}
	})

	t.Run("a bad new set fails alone, and an ignored option is still named", func(t *testing.T) {
		const typo = "profileset.typo=no_such_option=1"
		c.Must(t, "simfleet", "run", sets(1, typo), "--reuse")
		c.Exec(t, "simfleet", "run", sets(1, typo, "profileset.bad=standin_fault=error"), "--reuse", "--id", "bad")
		result := c.Status(t, "bad").Result
		require.NotNil(t, result)
		assert.Equal(t, 1, result.FailedCount)
		assert.Contains(t, strings.Join(result.Warnings, "\n"), `The set "typo" ran without the option "no_such_option"`)
		assert.NotContains(t, c.Must(t, "simfleet", "run", sets(1), "--reuse"), "no_such_option")
	})

	t.Run("a race starts from the samples of plain sims", func(t *testing.T) {
		c.Must(t, "simfleet", "run", sets(5), "--id", "race", "--reuse", "--smart", "--target-error", "0.5")
		result := c.Status(t, "race").Result
		assert.EqualValues(t, 6*20, result.Reuse.Iterations)
		assert.Less(t, result.Reuse.Share, 1.0)
	})

	t.Run("changing one option of the base reuses nothing", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "reuse", "true")
		assert.Contains(t, c.Must(t, "simfleet", "run", sets(2, "max_time=299")), "Nothing was reused")
	})
}

func checkSecuredReuse(t *testing.T, c securedCluster) {
	c.operator.Must(t, "simfleet", "engine", "add", "shared", testenv.Binary(t, "simc-standin"))
	input := harness.File(t, harness.Input(2, "iterations=20"))
	reused := func(m member, id string) int {
		m.Must(t, "simfleet", "run", input, "--id", id, "--engine", "shared", "--reuse")
		status := m.Status(t, id)
		harness.Until(t, status.ID+" is archived, so that its samples count", func() bool {
			code, live := answerTo(t, c.web, http.MethodGet, c.addrs[0]+"/v1/sims", "X-Nomad-Token", m.token)
			return code == http.StatusOK && !strings.Contains(live, status.ID)
		})
		return int(status.Result.Reuse.Iterations)
	}
	assert.Zero(t, reused(c.alice, "reuse-1"))
	assert.Zero(t, reused(c.bob, "reuse-1"), "Alice's samples are not Bob's")
	assert.Equal(t, 3*20, reused(c.alice, "reuse-2"), "nor are Bob's Alice's")
	c.operator.Must(t, "simfleet", "engine", "remove", "shared")
}
