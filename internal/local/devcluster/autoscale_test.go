package devcluster_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

func TestAnAutoscaledClusterSurvivesKillsAndLeavesNothingBehind(t *testing.T) {
	testenv.Autoscaler(t)
	cfg := config(t, 0)
	cfg.AutoscaleTo, cfg.Calendar = 1, filepath.Join(t.TempDir(), "events.hcl")
	require.NoError(t, os.WriteFile(cfg.Calendar, fmt.Appendf(nil, `
		kind "rush" { nodes = 1 }
		event "now" {
			kind     = "rush"
			start    = %q
			duration = "1h"
		}`, time.Now().Format(time.RFC3339)), 0o600))
	parent := exec.Command(os.Args[0], "autoscaled", cfg.Dir, cfg.Binary, cfg.Calendar)
	parent.Stderr = os.Stderr
	require.NoError(t, parent.Start())
	t.Cleanup(func() { _ = parent.Process.Kill() })
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(cfg.Dir, "env")) }, patience, tick)
	dispatchChunk(t, shell(t, cfg.Dir, "echo $NOMAD_ADDR"))
	require.Eventually(t, func() bool { return len(processes(t, cfg.Dir, "worker --ticket")) == 1 }, patience, tick)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	left := processes(t, cfg.Dir, "")
	cluster := start(t, cfg)
	for _, pid := range left {
		assert.NotContains(t, processes(t, cfg.Dir, ""), pid)
	}

	dispatchChunk(t, cluster.Server.Addr)
	worker := tasks(t, cluster, jobs.ChunkID, 1)[0]
	agent := processes(t, cfg.Dir, "spot-1/config-1.hcl")
	require.Len(t, agent, 1)
	require.NoError(t, cluster.Autoscaler.Kill())
	require.Eventually(t, func() bool {
		now := processes(t, cfg.Dir, "spot-1/config-1.hcl")
		return len(now) == 1 && now[0] != agent[0]
	}, patience, tick)
	assert.True(t, worker.Alive(), "a task outlives the autoscaler")

	require.NoError(t, cluster.Close())
	assert.Empty(t, processes(t, cfg.Dir, ""))
	assert.NoError(t, os.RemoveAll(cfg.Dir), "nothing is left mounted")
}

func TestAutoscaleSaysWhereToGetItsPrograms(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"simfleet", "nomad", "consul"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o755))
	}
	_, err := devcluster.Start(t.Context(), devcluster.Config{Dir: t.TempDir(), AutoscaleTo: 1, Binary: "simfleet", Simc: "simfleet"})
	require.ErrorContains(t, err, "make build tools")
}
