package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

// drill keeps what a cluster's users have been given, to compare after each disaster.
type drill struct {
	*harness.Cluster
	// reports has the result files of the finished sims, by their IDs and names.
	reports map[string]map[string]string
}

// smallInput gives another report in each run, so a sim that ran again would show.
var smallInput = harness.Input(2, "iterations=50")

// slowInput is for a sim that is caught halfway. Its report is known digit for digit.
var slowInput = harness.Input(10, "iterations=20", "deterministic=1", "standin_iteration_time=5ms")

func (d drill) submit(t *testing.T, id, input string, flags ...string) {
	d.Must(t, "simfleet", append([]string{"submit", harness.File(t, input), "--id", id}, flags...)...)
}

func (d drill) pause(t *testing.T, paused string) {
	_, err := d.API.ChangeSetting(t.Context(), "paused", paused)
	require.NoError(t, err)
}

// awaitSettingsCopy waits until the latest settings would survive a loss in Consul. The leader copies them in the background.
func (d drill) awaitSettingsCopy(t *testing.T) {
	stored, _, err := d.KV.Get(consulstore.SettingsKey, nil)
	require.NoError(t, err)
	bucket := harness.Bucket(t, d.S3.S3Access)
	harness.Until(t, "S3 has the latest settings", func() bool {
		kept, err := s3store.Load[s3store.KeyCopy](t.Context(), bucket, s3store.KeyCopyKey(consulstore.SettingsKey))
		return err == nil && bytes.Equal(kept.Value, stored.Value)
	})
}

func (d drill) files(t *testing.T, id string) map[string]string {
	dir, files := t.TempDir(), map[string]string{}
	d.Must(t, "simfleet", "fetch", id, "--out", dir)
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		files[entry.Name()] = read(t, dir, entry.Name())
	}
	require.Contains(t, files, api.DataJSON)
	return files
}

// finish waits for sims, and keeps their reports.
func (d drill) finish(t *testing.T, ids ...string) {
	for _, id := range ids {
		d.reports[id] = d.files(t, id)
	}
}

// requireIntact checks that the finished sims are all that there are, each counted once, and that their reports have not changed.
func (d drill) requireIntact(t *testing.T, deleted int) {
	d.AwaitClean(t)
	for id, want := range d.reports {
		require.Equal(t, want, d.files(t, id), id)
	}
	require.Len(t, listed(t, d.Shell), len(d.reports))
	usage, err := d.API.Usage(t.Context(), api.UsageQuery{})
	require.NoError(t, err)
	require.Len(t, usage.Users, 1)
	require.Equal(t, len(d.reports)+deleted, usage.Users[0].Sims)
}

func (d drill) deleteConsulKeys(t *testing.T) {
	term := d.AwaitTerm(t, harness.Term{})
	_, err := d.KV.DeleteTree(consulstore.Prefix, nil)
	require.NoError(t, err)
	d.AwaitTerm(t, term)
}

// TestRestoreDrill is the short drill. The tag drill has a longer one.
func TestRestoreDrill(t *testing.T) {
	t.Parallel()
	d := drill{harness.Start(t, devcluster.Config{Nodes: 2}), map[string]map[string]string{}}
	snapshot, backup := filepath.Join(t.TempDir(), "consul.snap"), filepath.Join(t.TempDir(), "simfleet.tar.gz")

	t.Log("a snapshot of Consul is restored under the running leader")
	d.submit(t, "ended", smallInput)
	d.finish(t, "ended")
	d.pause(t, "true")
	d.submit(t, "finishes", smallInput)
	d.submit(t, "deleted", smallInput)
	d.submit(t, "running", slowInput, "--chunk-size", "1")
	d.Must(t, "consul", "snapshot", "save", snapshot)
	d.pause(t, "false")
	d.finish(t, "finishes")
	d.Must(t, "simfleet", "wait", "deleted")
	d.Must(t, "simfleet", "delete", "deleted")
	d.pause(t, "true")
	d.submit(t, "accepted", smallInput)
	d.awaitSettingsCopy(t)
	term := d.AwaitTerm(t, harness.Term{})
	d.Must(t, "consul", "snapshot", "restore", snapshot)
	d.AwaitTerm(t, term)
	require.Contains(t, d.Exec(t, "simfleet", "status", "deleted").Stderr, "there is no sim")
	require.Equal(t, d.reports["finishes"], d.files(t, "finishes"))

	t.Log("Consul loses all keys")
	d.submit(t, "latest", smallInput)
	d.Must(t, "simfleet", "backup", backup)
	d.deleteConsulKeys(t)
	// If S3 is slow, the first term starts without the copy, and ends once it has put that back.
	harness.Until(t, "the queue is paused again", func() bool { return d.Must(t, "simfleet", "config", "get", "paused") == "true" })
	d.pause(t, "false")
	d.finish(t, "running", "accepted", "latest")
	harness.RequireEqual(t, harness.Whole(t, slowInput), d.Fetch(t, "running"))
	d.requireIntact(t, 1)

	t.Log("the backup changes nothing in a cluster that has moved on")
	require.Contains(t, d.Must(t, "simfleet", "restore", backup), "There is nothing to restore.")
	info, err := os.Stat(backup)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	t.Log("the bucket is lost too, and the sims that were live in the backup run again")
	require.NoError(t, harness.Bucket(t, d.S3.S3Access).DeleteAll(t.Context(), ""))
	d.Must(t, "simfleet", "restore", backup)
	d.finish(t, "running", "accepted", "latest")
	harness.RequireEqual(t, harness.Whole(t, slowInput), d.Fetch(t, "running"))
	d.requireIntact(t, 1)
}
