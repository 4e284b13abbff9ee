//go:build drill

package e2e

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func (d drill) awaitChunks(t *testing.T, id string, chunks int) {
	d.Await(t, id, "has results", func(s api.Status) bool { return s.ChunksDone >= chunks })
}

// loseConsul has the server come back with an empty disk.
func (d drill) loseConsul(t *testing.T) {
	term := d.AwaitTerm(t, harness.Term{})
	d.Outage(t, d.Consul, func() { require.NoError(t, os.RemoveAll(filepath.Join(filepath.Dir(d.Consul.LogPath()), "data"))) })
	d.AwaitTerm(t, term)
}

func TestDrillOfEveryLossWhileSimsRun(t *testing.T) {
	d := drill{harness.Start(t, devcluster.Config{Nodes: 2}), map[string]map[string]string{}}
	snapshot, backup := filepath.Join(t.TempDir(), "consul.snap"), filepath.Join(t.TempDir(), "simfleet.tar.gz")
	longInput := harness.Input(60, "iterations=20", "deterministic=1", "standin_iteration_time=5ms")
	webhookKey := d.Must(t, "simfleet", "webhook-key")
	receiver := newHookReceiver(t, webhookKey)
	d.Must(t, "simfleet", "config", "set", "webhook_hosts", fmt.Sprintf("[%q]", receiver.Listener.Addr()))

	d.submit(t, "ended", smallInput)
	d.finish(t, "ended")
	d.submit(t, "long", longInput, "--chunk-size", "1")
	d.awaitChunks(t, "long", 2)
	d.pause(t, "true")
	d.submit(t, "finishes", smallInput, "--webhook", receiver.URL+"/hook")
	d.submit(t, "retried", slowInput, "--chunk-size", "1")
	d.Must(t, "consul", "snapshot", "save", snapshot)

	d.Must(t, "simfleet", "cancel", "retried")
	d.Must(t, "simfleet", "config", "set", "retention", "9000h")
	d.pause(t, "false")
	d.finish(t, "finishes")
	d.Must(t, "simfleet", "engine", "add", "later", standInBuild(t, "build-01"))
	d.Must(t, "simfleet", "retry", "retried")
	d.submit(t, "accepted", smallInput, "--engine", "later")
	requireKeys := func(d drill) {
		require.Contains(t, d.Must(t, "simfleet", "config", "get", "retention"), "9000h")
		require.Contains(t, d.Must(t, "simfleet", "engine", "list"), "later")
	}

	t.Log("the snapshot is restored under the running leader")
	term, before := d.AwaitTerm(t, harness.Term{}), d.Status(t, "long")
	d.Must(t, "consul", "snapshot", "restore", snapshot)
	d.AwaitTerm(t, term)
	require.GreaterOrEqual(t, d.Status(t, "long").ChunksDone, before.ChunksDone, "no finished chunk is lost")
	requireKeys(d)
	d.finish(t, "accepted", "retried")
	harness.RequireEqual(t, harness.Whole(t, slowInput), d.Fetch(t, "retried"))

	t.Log("Consul loses its disk")
	d.Must(t, "simfleet", "backup", backup)
	inBackup := len(d.reports)
	require.False(t, d.Status(t, "long").State.Ended(), "the drill needs a longer sim")
	d.loseConsul(t)
	require.GreaterOrEqual(t, d.Status(t, "long").ChunksDone, before.ChunksDone)
	requireKeys(d)

	t.Log("the old snapshot is restored into the new Consul, with the lock of a term that is long over")
	term, leader := d.AwaitLeader(t)
	require.True(t, leader.Signal(syscall.SIGKILL))
	d.Must(t, "consul", "snapshot", "restore", snapshot)
	d.AwaitTerm(t, term)
	requireKeys(d)
	d.finish(t, "long")
	harness.RequireEqual(t, harness.Whole(t, longInput), d.Fetch(t, "long"))
	d.submit(t, "pinned", smallInput, "--engine", "later")
	d.finish(t, "pinned")
	d.AwaitClean(t)
	for id, want := range d.reports {
		require.Equal(t, want, d.files(t, id), id)
	}
	require.Len(t, receiver.await(t, "finishes", 1), 1)
	require.NoError(t, d.Close())

	t.Log("the backup is restored into a new cluster")
	delete(d.reports, "long")
	delete(d.reports, "pinned")
	require.Len(t, d.reports, inBackup)
	d.Cluster = harness.Start(t, devcluster.Config{Nodes: 2})
	require.Contains(t, d.Must(t, "simfleet", "restore", backup), "Restored 1 live sim")
	require.Positive(t, d.Status(t, "long").ChunksDone)
	require.Contains(t, d.Must(t, "simfleet", "restore", backup), "There is nothing to restore.")
	requireKeys(d)
	require.Equal(t, webhookKey, d.Must(t, "simfleet", "webhook-key"))
	d.submit(t, "pinned", smallInput, "--engine", "later")
	versions, _ := ranOn(t, d.Shell, "pinned")
	require.Equal(t, []string{"build-01"}, versions)
	harness.RequireEqual(t, harness.Whole(t, longInput), d.Fetch(t, "long"))
	for id, want := range d.reports {
		require.Equal(t, want, d.files(t, id), id)
	}
	require.Len(t, receiver.await(t, "finishes", 1), 1)
}

func TestDrillOfASimThatTheFirstReleaseAccepted(t *testing.T) {
	stored, err := zip.OpenReader(recording(t, 1))
	require.NoError(t, err)
	defer stored.Close()
	d := drill{Cluster: harness.Start(t, devcluster.Config{Nodes: 2})}
	restore(t, d.Cluster, &stored.Reader)
	harness.Until(t, "the sim has a live copy", func() bool {
		copies, err := harness.Bucket(t, d.S3.S3Access).LiveCopies(t.Context(), "live")
		return err == nil && len(copies) == 1
	})

	d.loseConsul(t)

	require.Greater(t, d.Status(t, "live").Round, 1)
	d.pause(t, "false")
	require.Len(t, d.Fetch(t, "live").Sets(t), liveSets)
	require.Len(t, d.Fetch(t, "done").Sets(t), doneSets, "its retention is that of the lost settings")
}
