package e2e

import (
	"archive/zip"
	"crypto/hmac"
	"crypto/sha256"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

var recordFormat = flag.Bool("record-format", false, "record what this release stores, if its format version has no recording yet")

// A recording has all that a cluster held in Consul and S3: a sim that is done,
// one cancelled with enough chunks for a page of the journal, a smart one that
// is paused in a later round, and an upload. From version 2 on, it also has a
// sim with a combat log that is done, the halfway sims, and a search in two scenarios
// that was cancelled once it had a model.
const (
	doneSets, cancelledSets, liveSets = 4, 72, 12
	cancelledAfter                    = 66
)

// halfway are sims without sets that were cancelled after their first chunks. Finishing one
// pools the recorded pieces with new ones, and gives the file that is named here.
var halfway = []struct{ id, options, file string }{
	{"character", "iterations=8000", api.SimcHTML},
	{"actors", "iterations=2000\nsingle_actor_batch=1\ncopy=B\ngear_haste_rating=100\ncopy=C\ngear_crit_rating=100\ncopy=D\ngear_mastery_rating=100", api.DataCSV},
	{"weights", "iterations=2700\ncalculate_scale_factors=1\nscale_only=crit,haste", api.WeightsCSV},
	{"plot", "iterations=2700\ngear_crit_rating=500\ndps_plot_stat=crit\ndps_plot_points=2\ndps_plot_step=100", api.PlotCSV},
}

func recording(t *testing.T, version int) string {
	return filepath.Join(testenv.Root(t), fmt.Sprintf("testdata/formats/%d.zip", version))
}

func TestEveryStoredFormatStillOpens(t *testing.T) {
	t.Parallel()
	if *recordFormat {
		record(t, recording(t, sim.RecordFormat))
	}
	for version := 1; version <= sim.RecordFormat; version++ {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			stored, err := zip.OpenReader(recording(t, version))
			require.NoError(t, err)
			defer stored.Close()
			only := func(pattern string) string {
				names, err := fs.Glob(stored, pattern)
				require.NoError(t, err)
				require.Len(t, names, 1, pattern)
				return names[0]
			}
			c := harness.Start(t, devcluster.Config{Nodes: 2})
			restore(t, c, &stored.Reader)

			dir := t.TempDir()
			c.Must(t, "simfleet", "fetch", "done", "--out", dir)
			want, err := fs.ReadFile(stored, only("s3/sims/done/result/*/"+api.DataJSON))
			require.NoError(t, err)
			require.Equal(t, string(want), read(t, dir, api.DataJSON))
			require.Len(t, c.Status(t, "done").Result.Top, doneSets)
			require.Contains(t, c.Must(t, "simfleet", "logs", "done"), "chunk 1")

			checkOldHistory(t, c, stored)

			require.Equal(t, "true", c.Must(t, "simfleet", "config", "get", "paused"))
			require.Greater(t, c.Status(t, "live").Round, 1)
			require.GreaterOrEqual(t, c.Status(t, "cancelled").ChunksDone, cancelledAfter)
			c.Must(t, "simfleet", "retry", "cancelled")
			c.Dispatch(t, "", "id=uploaded", "input="+filepath.Base(only("s3/uploads/*")))
			c.Must(t, "simfleet", "config", "set", "paused", "false")

			require.Len(t, c.Fetch(t, "live").Sets(t), liveSets)
			require.Len(t, c.Fetch(t, "uploaded").Sets(t), doneSets)
			require.Len(t, c.Fetch(t, "cancelled").Sets(t), cancelledSets)
			require.Equal(t, cancelledSets, c.Status(t, "cancelled").ChunksDone, "no finished chunk runs again")
			require.Len(t, slices.DeleteFunc(listed(t, c.Shell), func(id string) bool { return id != "cancelled" }), 1, "a retried sim is listed once")
			if version >= 2 {
				finishKinds(t, c)
				finishSearch(t, c)
			}
		})
	}
}

// checkOldHistory checks that sims from before the history appear in it, and that their links work until they are revoked.
func checkOldHistory(t *testing.T, c *harness.Cluster, stored fs.FS) {
	ended, err := fs.Glob(stored, "s3/sims/*/records/000000.json")
	require.NoError(t, err)
	harness.Until(t, "the history has all stored sims", func() bool { return len(listed(t, c.Shell, "--state", "ended")) == len(ended) })
	table := c.Must(t, "simfleet", "list")
	require.Regexp(t, `(?m)^live .* smart `, table)
	require.Regexp(t, `(?m)^done .* done +anonymous +sets .* Set \d +[+-]\d+\.\d\d% ± \d`, table)

	data, err := fs.ReadFile(stored, "s3/"+s3store.Sim("done").Record(0))
	require.NoError(t, err)
	done, err := sim.DecodeRecord(data)
	require.NoError(t, err)
	mac := hmac.New(sha256.New, []byte(done.Secret)) // This is how the first release made a link.
	mac.Write([]byte("share"))
	link := fmt.Sprintf("%s/v1/shared/done/%x/index.html", c.Addr(), mac.Sum(nil)[:16])
	require.Equal(t, http.StatusOK, codeOf(t, link))
	c.Must(t, "simfleet", "share", "--revoke", "done")
	require.Equal(t, http.StatusNotFound, codeOf(t, link))
}

// finishKinds checks the restored sims that recordKinds left.
func finishKinds(t *testing.T, c *harness.Cluster) {
	dir := t.TempDir()
	c.Must(t, "simfleet", "fetch", "logged", "--out", dir)
	require.Contains(t, read(t, dir, api.CombatLog), "performs")
	for _, s := range halfway {
		require.Positive(t, c.Status(t, s.id).ChunksDone, s.id)
		c.Must(t, "simfleet", "retry", s.id)
	}
	for _, s := range halfway {
		harness.RequireAgree(t, harness.Whole(t, harness.Input(0, s.options)), c.Fetch(t, s.id))
		require.Contains(t, c.Status(t, s.id).Result.Files, s.file)
	}
}

func recordKinds(t *testing.T, c *harness.Cluster) {
	c.Fetch(t, c.Dispatch(t, harness.File(t, harness.Input(0, "log=1", "max_time=20")), "id=logged"))
	c.Must(t, "simfleet", "config", "set", "chunk_duration", "1s")
	for _, s := range halfway {
		c.Must(t, "simfleet", "submit", harness.File(t, harness.Input(0, "standin_iteration_time=0.5ms", s.options)), "--id", s.id)
		c.Await(t, s.id, "has a result", func(s api.Status) bool { return s.ChunksDone > 0 })
		c.Must(t, "simfleet", "cancel", s.id)
		c.AwaitClean(t)
		require.Equal(t, sim.Cancelled, c.Status(t, s.id).State)
	}
	c.Must(t, "simfleet", "config", "set", "chunk_duration", "30s")
}

// firstModelRound is the first round of a search that a model has planned.
const firstModelRound = 3

func recordSearch(t *testing.T, c *harness.Cluster) {
	input, _ := harness.Search("standin_iteration_time=0.5ms", "scenario.boss=desired_targets=1", "scenario.pack=desired_targets=4")
	c.Must(t, "simfleet", "submit", harness.File(t, input), "--id", "search", "--target-error", "0.2")
	c.Await(t, "search", "has a model", func(s api.Status) bool { return s.Round >= firstModelRound })
	c.Must(t, "simfleet", "cancel", "search")
	c.AwaitClean(t)
	require.Equal(t, sim.Cancelled, c.Status(t, "search").State)
}

// finishSearch checks the restored sim that recordSearch left.
func finishSearch(t *testing.T, c *harness.Cluster) {
	require.GreaterOrEqual(t, c.Status(t, "search").Round, firstModelRound)
	c.Must(t, "simfleet", "retry", "search")
	c.Must(t, "simfleet", "wait", "search")
	_, best := harness.Search()
	result := c.Status(t, "search").Result
	require.Equal(t, best, result.Search.Best)
	require.Len(t, result.Top[0].InScenarios(), 2)
}

// restore fills a cluster's Consul and S3, and has a new leader load them.
func restore(t *testing.T, c *harness.Cluster, stored *zip.Reader) {
	bucket := harness.Bucket(t, c.S3.S3Access)
	for _, file := range stored.File {
		data, err := fs.ReadFile(stored, file.Name)
		require.NoError(t, err)
		if service, key, _ := strings.Cut(file.Name, "/"); service == "consul" {
			_, err = c.KV.Put(&consul.KVPair{Key: key, Value: data}, nil)
		} else {
			err = bucket.Put(t.Context(), key, data)
		}
		require.NoError(t, err)
	}
	c.ReplaceLeader(t)
}

func record(t *testing.T, path string) {
	require.NoFileExists(t, path, "a released format keeps its recording")
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	c.Must(t, "simfleet", "config", "set", "retention", "876000h")
	small := harness.File(t, harness.Input(doneSets, "iterations=50"))
	c.Must(t, "simfleet", "upload", small)
	c.Fetch(t, c.Dispatch(t, small, "id=done", "chunk_size=2"))

	c.Must(t, "simfleet", "submit", harness.File(t, harness.Input(cancelledSets, "iterations=50")), "--id", "cancelled", "--chunk-size", "1")
	c.Await(t, "cancelled", "has filled a page", func(s api.Status) bool { return s.ChunksDone >= cancelledAfter })
	c.Must(t, "simfleet", "cancel", "cancelled")
	c.AwaitClean(t)

	recordKinds(t, c)
	recordSearch(t, c)

	c.Must(t, "simfleet", "submit", harness.File(t, harness.Input(liveSets, "standin_iteration_time=1ms")), "--id", "live", "--smart", "--target-error", "0.2")
	c.Await(t, "live", "is in a later round", func(s api.Status) bool { return s.Round > 1 })
	c.Must(t, "simfleet", "config", "set", "paused", "true")
	c.Await(t, "live", "rests", func(s api.Status) bool { return len(s.Attempts) == 0 })

	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	file, err := os.Create(path)
	require.NoError(t, err)
	archive := zip.NewWriter(file)
	add := func(name string, data []byte) {
		w, err := archive.Create(name)
		require.NoError(t, err)
		_, err = w.Write(data)
		require.NoError(t, err)
	}
	// Consul first: all that a record points to is in S3 by then.
	pairs, _, err := c.KV.List(consulstore.Prefix, nil)
	require.NoError(t, err)
	for _, pair := range pairs {
		if pair.Session == "" && pair.Key != consulstore.Prefix+"revision" { // Those two belong to a term.
			add("consul/"+pair.Key, pair.Value)
		}
	}
	bucket := harness.Bucket(t, c.S3.S3Access)
	for key, err := range bucket.Keys(t.Context(), "") {
		require.NoError(t, err)
		if key != s3store.ChunkJobKey { // it is Nomad's format, with this cluster's paths
			data, err := bucket.Get(t.Context(), key)
			require.NoError(t, err)
			add("s3/"+key, data)
		}
	}
	require.NoError(t, archive.Close())
	require.NoError(t, file.Close())
}
