//go:build drill

package compat

import (
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The steps are in the documented order. The released worker cannot ask for new URLs, so the
// chunk whose ticket waited in Nomad is dispatched again. The running one is given a new drop.
func TestDrillTheReleasedWorkerOutlivesARotationOfTheS3Keys(t *testing.T) {
	t.Parallel()
	s3 := testenv.SeaweedFS(t)
	require.NoError(t, harness.Bucket(t, s3.S3Access).EnsureBucket(t.Context()))
	policy := testenv.BucketPolicy(t, devcluster.Bucket)
	old, fresh := s3.AddKeys(t, policy), s3.AddKeys(t, policy)
	c := harness.Start(t, devcluster.Config{Nodes: 1, OutsideS3: &old.S3Access})
	cluster{nomad: c.Nomad}.useWorker(t, released(t).binary)
	c.Must(t, "simfleet", "config", "set", "chunk_duration", "1h") // so that no chunk is stopped early

	trace := harness.NewTrace(t)
	input := harness.Input(4, "deterministic=1", "iterations=50", "standin_iteration_time=20ms")
	c.Must(t, "simfleet", "submit", harness.File(t, input+trace.Option()), "--id", "x", "--chunk-size", "2")
	running := trace.AwaitTarget(t, func(*harness.Run) bool { return true })
	require.True(t, running.Simc.Signal(syscall.SIGSTOP))
	worker, err := running.Worker.Exe()
	require.NoError(t, err)
	requireSameFile(t, released(t).binary, worker)
	harness.Until(t, "a second ticket waits in Nomad", func() bool { return len(c.ChunkJobs(t)) == 2 })

	c.Vars = append(c.Vars, "AWS_ACCESS_KEY_ID="+fresh.AccessKey, "AWS_SECRET_ACCESS_KEY="+fresh.SecretKey)
	c.Must(t, "simfleet", "install")
	c.Await(t, "x", "has a report from its worker", func(status api.Status) bool {
		return slices.ContainsFunc(status.Attempts, func(a api.Attempt) bool { return a.Node != "" })
	})
	s3.Revoke(t, old)
	require.True(t, running.Simc.Signal(syscall.SIGCONT))

	harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, "x"))
	for _, run := range trace.Runs(t) {
		assert.Empty(t, run.Repeated)
	}
}
