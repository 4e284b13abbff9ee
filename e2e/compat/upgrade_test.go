package compat

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/jobs"
)

func TestANewDispatcherWorksWithTheReleasedWorker(t *testing.T) {
	t.Parallel()
	testMixedVersions(t, current(t), released(t))
}

func TestTheReleasedDispatcherWorksWithANewWorker(t *testing.T) {
	t.Parallel()
	testMixedVersions(t, released(t), current(t))
}

// testMixedVersions tries all that passes between a dispatcher and a worker:
// the command line, the ticket, progress reports and the bundle.
func testMixedVersions(t *testing.T, dispatcher, worker version) {
	c := startCluster(t, dispatcher)
	c.useWorker(t, worker.binary)

	// This sim would take minutes, so there is time to look at its worker.
	trace := harness.NewTrace(t)
	slow := harness.Input(200, "iterations=50", "standin_iteration_time=20ms", trace.Option())
	c.Must(t, "simfleet", "submit", harness.File(t, slow), "--id", "slow")
	c.await(t, "slow", "shows the worker's progress", func(status api.Status) bool {
		return slices.ContainsFunc(status.Attempts, func(a api.Attempt) bool { return a.Node != "" && a.Progress > 0 })
	})
	target := trace.AwaitTarget(t, func(*harness.Run) bool { return true })
	running, err := target.Worker.Exe()
	require.NoError(t, err)
	requireSameFile(t, worker.binary, running)
	c.Must(t, "simfleet", "cancel", "slow")
	target.Simc.AwaitEnd(t)

	input := harness.Input(6, "iterations=50", "deterministic=1")
	c.Must(t, "simfleet", "submit", harness.File(t, input), "--id", "exact", "--chunk-size", "2")
	c.await(t, "exact", "has ended", func(status api.Status) bool { return status.State.Ended() })
	harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, "exact"))
	require.Equal(t, 3, c.Status(t, "exact").ChunksDone)
}

// await waits until a sim's status satisfies a condition. It fails at the first
// failed attempt, which the dispatcher would otherwise repeat for minutes.
func (c cluster) await(t *testing.T, id, what string, holds func(api.Status) bool) {
	t.Helper()
	harness.Until(t, "sim "+id+" "+what, func() bool {
		status := c.Status(t, id)
		require.Empty(t, status.Note, "an attempt of sim %s has failed", id)
		return holds(status)
	})
}

// useWorker makes chunks run another simfleet, with the jobspec otherwise
// unchanged. That is how a node with another version of the program behaves.
func (c cluster) useWorker(t *testing.T, binary string) {
	t.Helper()
	job, _, err := c.nomad.Jobs().Info(jobs.ChunkID, nil)
	require.NoError(t, err)
	job.TaskGroups[0].Tasks[0].Config["command"] = binary
	_, _, err = c.nomad.Jobs().Register(job, nil)
	require.NoError(t, err)
}

func requireSameFile(t *testing.T, want, got string) {
	t.Helper()
	wantInfo, err := os.Stat(want)
	require.NoError(t, err)
	gotInfo, err := os.Stat(got)
	require.NoError(t, err)
	require.True(t, os.SameFile(wantInfo, gotInfo), "%s runs in place of %s", got, want)
}
