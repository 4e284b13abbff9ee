package backup

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// testCluster is a Consul and a bucket, without a dispatcher.
type testCluster struct {
	Cluster
	t       *testing.T
	kv      *consul.KV
	notices []string
}

// emptyCluster clears Consul, and names a bucket that does not exist yet.
func emptyCluster(t *testing.T, server *agents.Consul, s3 *agents.S3) *testCluster {
	client, err := consul.NewClient(&consul.Config{Address: server.Addr})
	require.NoError(t, err)
	c := &testCluster{t: t, kv: client.KV()}
	_, err = c.kv.DeleteTree("", nil)
	require.NoError(t, err)
	c.Notice = func(text string) { c.notices = append(c.notices, text) }
	c.Consul, err = consulstore.Open(server.Addr)
	require.NoError(t, err)
	c.Store, err = s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "test-" + sim.NewID(), AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	return c
}

func (c *testCluster) set(key, value string) {
	_, err := c.kv.Put(&consul.KVPair{Key: key, Value: []byte(value)}, nil)
	require.NoError(c.t, err)
}

func (c *testCluster) get(key string) string {
	value, err := c.Consul.Value(c.t.Context(), key)
	require.NoError(c.t, err)
	return string(value.Data)
}

// add stores a sim as a leader would have.
func (c *testCluster) add(id, secret string, life int, state sim.State) *sim.Record {
	ctx, keys := c.t.Context(), s3store.Sim(id)
	r := &sim.Record{Format: sim.RecordFormat, ID: id, Secret: secret, Life: life, State: state, Submitted: time.Now().UTC(), Input: sim.Input{Hash: "h"}}
	require.NoError(c.t, errors.Join(c.Store.EnsureBucket(ctx), c.Store.Put(ctx, keys.Flat("h"), []byte(secret))))
	if !state.Ended() {
		data, err := json.Marshal(r)
		require.NoError(c.t, errors.Join(err, c.Store.SaveLiveCopy(ctx, r)))
		c.set(consulstore.SimsPrefix+id, string(data))
		return r
	}
	r.Ended, r.Result = time.Now().UTC(), sim.NewID()
	_, err := c.kv.Delete(consulstore.SimsPrefix+id, nil)
	require.NoError(c.t, errors.Join(err, c.Store.Put(ctx, keys.Result(r.Result, "data.json"), []byte(r.Result)), c.Store.Archive(ctx, r), c.Store.DeleteLiveCopy(ctx, r)))
	return r
}

// objects returns all of the bucket but the markers for expiry.
func (c *testCluster) objects() map[string]string {
	all := map[string]string{}
	for key, err := range c.Store.Keys(c.t.Context(), "") {
		require.NoError(c.t, err)
		if _, isMarker := s3store.MarkerAt(key); !isMarker {
			data, err := c.Store.Get(c.t.Context(), key)
			require.NoError(c.t, err)
			all[key] = string(data)
		}
	}
	return all
}

func (c *testCluster) save(liveOnly bool) ([]byte, Counts) {
	var file bytes.Buffer
	counts, err := Save(c.t.Context(), c.Cluster, &file, liveOnly)
	require.NoError(c.t, err)
	return file.Bytes(), counts
}

func (c *testCluster) restore(file []byte, o Options) Report {
	report, err := Restore(c.t.Context(), c.Cluster, bytes.NewReader(file), o)
	require.NoError(c.t, err)
	return report
}

func (c *testCluster) requireUntouched() {
	exists, err := c.Store.HasBucket(c.t.Context())
	require.NoError(c.t, err)
	require.False(c.t, exists)
	keys, _, err := c.kv.Keys("", "", nil)
	require.NoError(c.t, err)
	require.Empty(c.t, keys)
}

// interruptingWriter calls a function once, after so many bytes.
type interruptingWriter struct {
	bytes.Buffer
	after int
	do    func()
}

func (w *interruptingWriter) Write(data []byte) (int, error) {
	if w.Len() > w.after && w.do != nil {
		w.do()
		w.do = nil
	}
	return w.Buffer.Write(data)
}

func TestBackupAndRestore(t *testing.T) {
	server, s3 := testenv.Consul(t), testenv.S3(t)

	t.Run("into an empty cluster", func(t *testing.T) {
		from := emptyCluster(t, server, s3)
		from.add("done", "a", 0, sim.Done)
		from.add("queued", "b", 0, sim.Queued)
		from.add("retried", "c", 0, sim.Failed)
		from.add("retried", "c", 1, sim.Running)
		from.set(consulstore.SettingsKey, "paused = true")
		for _, key := range []string{s3store.Build("b").Program(), s3store.UploadKey("u"), s3store.UsageDay(1)} {
			require.NoError(t, from.Store.Put(t.Context(), key, []byte(key)))
		}
		want := from.objects()
		require.NoError(t, from.Store.Put(t.Context(), s3store.Sim("queued").Samples("left since its record was read"), nil))
		from.set("other/key", "not ours")
		require.NoError(t, from.Store.Put(t.Context(), "other/object", nil))
		file, saved := from.save(false)
		require.Equal(t, Counts{Live: 2, Ended: 1, Keys: 1, Objects: 10, Bytes: saved.Bytes}, saved)
		_, live := from.save(true)
		require.Equal(t, []int{2, 0}, []int{live.Live, live.Ended})

		to := emptyCluster(t, server, s3)
		require.Equal(t, saved, to.restore(file, Options{DryRun: true}).Written)
		to.requireUntouched()
		require.Equal(t, saved, to.restore(file, Options{}).Written)
		to.set(consulstore.Prefix+"revision", "of a leader that the first restore did not reach")
		to.restore(file, Options{})
		require.Empty(t, to.get(consulstore.Prefix+"revision"), "a repeated restore ends the term too")
		require.Equal(t, want, to.objects())
		require.Equal(t, "paused = true", to.get(consulstore.SettingsKey))
		require.Empty(t, to.get("other/key"))

		again := to.restore(file, Options{})
		require.Zero(t, again.Written)
		require.Equal(t, 3, again.Present)
	})

	t.Run("into a cluster that has moved on", func(t *testing.T) {
		c := emptyCluster(t, server, s3)
		c.add("finishes", "a", 0, sim.Running)
		c.add("retried", "b", 0, sim.Cancelled)
		deleted, replaced := c.add("deleted", "c", 0, sim.Done), c.add("replaced", "d", 0, sim.Done)
		c.set(consulstore.SettingsKey, "old")
		file, _ := c.save(false)
		c.add("finishes", "a", 0, sim.Done)
		c.add("retried", "b", 1, sim.Done)
		require.NoError(t, errors.Join(c.Store.DeleteSim(t.Context(), deleted), c.Store.DeleteSim(t.Context(), replaced)))
		require.NoError(t, c.Store.Delete(t.Context(), s3store.DeletedKey("d"))) // as if it had expired instead
		c.add("replaced", "e", 0, sim.Queued)
		c.set(consulstore.SettingsKey, "new")
		want := c.objects()

		report := c.restore(file, Options{})

		require.Equal(t, Report{Header: report.Header, InFile: report.InFile, Present: 2, Deleted: 1, Displaced: 1}, report)
		require.Equal(t, want, c.objects())
		require.Equal(t, "new", c.get(consulstore.SettingsKey))
		require.Contains(t, c.notices[0], "--replace-keys")
		c.restore(file, Options{ReplaceKeys: true})
		require.Equal(t, "old", c.get(consulstore.SettingsKey))
	})

	t.Run("a sim that is deleted while it is copied is left out", func(t *testing.T) {
		from := emptyCluster(t, server, s3)
		record := from.add("gear", "a", 0, sim.Done)
		var noise strings.Builder
		for noise.Len() < 1<<20 {
			noise.WriteString(sim.NewID())
		}
		require.NoError(t, from.Store.Put(t.Context(), s3store.Sim("gear").ChunkInput(1), []byte(noise.String())))
		file := &interruptingWriter{after: 100 << 10, do: func() { _ = from.Store.DeleteSim(t.Context(), record) }}
		saved, err := Save(t.Context(), from.Cluster, file, false)
		require.NoError(t, err)
		require.Zero(t, saved.Ended)

		to := emptyCluster(t, server, s3)
		to.restore(file.Bytes(), Options{})
		require.Equal(t, map[string]string{s3store.DeletedKey("a"): ""}, to.objects())
	})

	t.Run("a bad file writes nothing", func(t *testing.T) {
		from := emptyCluster(t, server, s3)
		from.add("gear", "the secret", 0, sim.Done)
		from.set(consulstore.SettingsKey, "paused = true")
		good, _ := from.save(false)
		withMember := func(format int, name string) []byte {
			var file bytes.Buffer
			w, err := newFileWriter(&file, Header{Format: format})
			require.NoError(t, errors.Join(err, w.addBytes(consulFolder+consulstore.SettingsKey, []byte("x")), w.addBytes(name, nil), w.finish()))
			return file.Bytes()
		}
		to := emptyCluster(t, server, s3)
		for _, c := range []struct {
			file []byte
			want string
		}{
			{nil, "not a file from"},
			{[]byte("rime=Hero\nlevel=80\n"), "not a file from"},
			{good[:len(good)/2], "cut off"},
			{good[:len(good)-4], "damaged at its end"},
			{repacked(t, good, "the secret", "The secret"), "checksum"},
			{withMember(fileFormat+1, "s3/uploads/u"), "upgrade"},
			{withMember(fileFormat, "consul/other/key"), "nothing that simfleet stores"},
			{withMember(fileFormat, "consul/simfleet/leader"), "nothing that simfleet stores"},
			{withMember(fileFormat, "s3/other/object"), "nothing that simfleet stores"},
			{withMember(fileFormat, "s3/uploads/../other"), "nothing that simfleet stores"},
			{withMember(fileFormat, "s3/sims/gear/records/000000.json"), "nothing that simfleet stores"},
			{withMember(fileFormat, "s3/expiry/000000000001-other="), "nothing that simfleet stores"},
		} {
			_, err := Restore(t.Context(), to.Cluster, bytes.NewReader(c.file), Options{})
			require.ErrorAs(t, err, new(FileError))
			require.ErrorContains(t, err, c.want)
			to.requireUntouched()
		}
	})
}

// repacked changes a backup's content in a way that gzip's own sum does not show.
func repacked(t *testing.T, file []byte, old, replacement string) []byte {
	r, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	plain, err := io.ReadAll(r)
	require.NoError(t, err)
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(bytes.ReplaceAll(plain, []byte(old), []byte(replacement)))
	require.NoError(t, errors.Join(err, w.Close()))
	return packed.Bytes()
}
