package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// startAutoscaled runs the real autoscaler agent, with policies/both.hcl, on a pool of at most two nodes.
func startAutoscaled(t *testing.T, calendar string) *harness.Cluster {
	t.Helper()
	testenv.Autoscaler(t)
	c := harness.Start(t, devcluster.Config{AutoscaleTo: 2, Calendar: calendar})
	t.Cleanup(func() {
		if log, err := os.ReadFile(c.Autoscaler.LogPath()); t.Failed() && err == nil {
			t.Logf("the autoscaler's log:\n%s", log)
		}
	})
	require.Empty(t, spotNodes(t, c, ""))
	return c
}

// spotNodes returns the names of the pool's nodes that also meet a condition, which may be empty.
func spotNodes(t *testing.T, c *harness.Cluster, and string) (names []string) {
	t.Helper()
	nodes, _, err := c.Nomad.Nodes().List(&nomad.QueryOptions{Filter: `NodePool == "spot"` + and})
	require.NoError(t, err)
	for _, node := range nodes {
		names = append(names, node.Name)
	}
	return names
}

const takesChunks = ` and Status == "ready" and SchedulingEligibility == "eligible"`

func awaitEmptyPool(t *testing.T, c *harness.Cluster) {
	t.Helper()
	harness.Until(t, "the pool has no nodes", func() bool { return len(spotNodes(t, c, "")) == 0 })
	for _, node := range c.Nodes {
		require.NoDirExists(t, filepath.Join(filepath.Dir(node.LogPath()), "data"), "%s was purged but not terminated", node.Name())
	}
}

func TestTheQueueRaisesThePoolFromZeroAndNoChunkIsKilled(t *testing.T) {
	t.Parallel()
	c := startAutoscaled(t, "")
	sims := []tracedSim{submitTraced(t, c.Shell, 3), submitTraced(t, c.Shell, 1)}

	for _, s := range sims {
		require.Empty(t, s.finish(t, c.Shell), "no set ran twice")
		for _, run := range s.Runs(t) {
			require.True(t, run.Exited, "a run on %q was killed", run.Node)
			require.Contains(t, []string{"spot-1", "spot-2"}, run.Node)
		}
	}
	awaitEmptyPool(t, c)
	c.AwaitClean(t)
}

func TestAnEventRaisesThePoolAheadOfItsStartAndLowersItAfterwards(t *testing.T) {
	t.Parallel()
	calendar := filepath.Join(t.TempDir(), "events.hcl")
	schedule := func(start time.Time) {
		require.NoError(t, os.WriteFile(calendar+".new", fmt.Appendf(nil, `
			kind "raid" {
				nodes = 5
				lead  = "1h"
			}
			event "tonight" {
				kind     = "raid"
				start    = %q
				duration = "1h"
			}`, start.Format(time.RFC3339)), 0o600))
		require.NoError(t, os.Rename(calendar+".new", calendar))
	}
	schedule(time.Now().Add(24 * time.Hour))
	c := startAutoscaled(t, calendar)

	// Its lead time begins in a moment, and its start lies beyond the test's patience.
	rises := time.Now().Add(3 * time.Second).Truncate(time.Second)
	schedule(rises.Add(time.Hour))
	harness.Until(t, "a node joins", func() bool { return len(spotNodes(t, c, "")) > 0 })
	require.True(t, time.Now().After(rises), "the pool rose before the lead time")
	harness.Until(t, "the pool is at its maximum", func() bool { return len(spotNodes(t, c, takesChunks)) == 2 })
	require.ElementsMatch(t, []string{"spot-1", "spot-2"}, spotNodes(t, c, ""))

	// A new agent takes over the nodes of one that was killed.
	c.Outage(t, c.Autoscaler, func() {})

	// Now the event is under way, and about to end.
	ends := time.Now().Add(3 * time.Second).Truncate(time.Second)
	schedule(ends.Add(-time.Hour))
	harness.Until(t, "a node is retired", func() bool { return len(spotNodes(t, c, ` and SchedulingEligibility == "eligible"`)) < 2 })
	require.True(t, time.Now().After(ends), "the pool fell during the event")
	awaitEmptyPool(t, c)
}
