package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func TestASearchFindsTheBestCombinationAndAvoidsABadChoice(t *testing.T) {
	t.Parallel()
	c, dir := harness.Start(t, devcluster.Config{Nodes: 2}), t.TempDir()
	text, best := harness.Search()
	out := c.Must(t, "simfleet", "run", harness.File(t, text+"choice.rotation.broken=actions=no_such_spell\n"), "--id", "search", "--target-error", "0.1", "--out", dir)

	status := c.Status(t, "search")
	found := status.Result.Search
	require.NotNil(t, found)
	assert.Equal(t, best, found.Best)
	assert.LessOrEqual(t, status.Round, 30)
	assert.Equal(t, "2048", found.Possible)
	assert.Contains(t, out, fmt.Sprintf("from %d simulated combinations of 2,048 possible", found.Simulated))
	assert.Contains(t, out, `SimC could run no combination with "rotation.broken"`)
	assert.Equal(t, 5*3, found.TotalSwaps)
	assert.NotEmpty(t, found.RunnersUp)
	winner := status.Result.Top[0]
	assert.LessOrEqual(t, 100*winner.Error/winner.Mean, 0.11)

	alone := read(t, filepath.Join(dir, api.BestSimc))
	assert.False(t, strings.Contains(alone, "choice") || strings.Contains(alone, "profileset"))
	bare, err := harness.Whole(t, alone+"iterations=5000\n").Sim.Players[0].CollectedData.DPS.Mean.Float64()
	require.NoError(t, err)
	assert.InEpsilon(t, winner.Mean, bare, 0.003)

	worse := harness.Input(0, "choice.intellect.less=gear_intellect=500", "choice.intellect.none=gear_intellect=0")
	out = c.Must(t, "simfleet", "run", harness.File(t, worse), "--target-error", "0.5", "--out", dir)
	assert.Contains(t, out, "Keep what you have: the search found nothing better.\nThis is the best of all 3 combinations.")
	assert.Equal(t, strings.TrimSpace(harness.Input(0)), strings.TrimSpace(read(t, filepath.Join(dir, api.BestSimc))))
}
