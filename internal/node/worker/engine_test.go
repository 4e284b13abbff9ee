package worker_test

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/node/enginecache"
	"github.com/simfleet/simfleet/internal/simc/builds"
	"github.com/simfleet/simfleet/internal/simc/process"
)

// The subtests build on each other.
func TestAPinnedEngine(t *testing.T) {
	t.Parallel()
	const key = "program.tar.gz"
	c := newChunk(t)
	local, err := builds.Find(c.cfg.Simc)
	require.NoError(t, err)
	var sent, program bytes.Buffer
	require.NoError(t, local.Pack(&sent, nil))
	build, err := builds.Receive(&sent, &program, io.Discard)
	require.NoError(t, err)
	require.NoError(t, c.store.Put(t.Context(), key, program.Bytes()))
	engine := api.TicketEngine{Hash: build.Hash, Platform: build.Platform}
	engine.URL, err = c.store.URLToGet(t.Context(), key, time.Hour)
	require.NoError(t, err)
	c.cfg.Simc, c.ticket.Format = "/no/simc", api.PinnedTicketFormat
	cache := t.TempDir()
	cached := filepath.Join(cache, build.Hash)
	run := func(t *testing.T, e api.TicketEngine, cache string) bundle.Run {
		c.ticket.Engine, c.cfg.EngineCache = &e, cache
		require.NoError(t, <-c.start(t.Context()))
		return c.result(dropKey).Run
	}
	requireFinished := func(t *testing.T, r bundle.Run) { require.Equal(t, process.Finished, r.Ending, r.Broken+r.Message) }

	t.Run("is not fetched by a node of another platform", func(t *testing.T) {
		other := engine
		other.Platform = "linux/s390x"
		assert.Contains(t, run(t, other, cache).Broken, "built for linux/s390x")
		assert.NoDirExists(t, cached)
	})

	t.Run("does not run unless it has the ticket's hash", func(t *testing.T) {
		other := engine
		other.Hash = "0123456789abcdef0123456789abcdef"
		assert.Contains(t, run(t, other, cache).Broken, "do not have the build's hash")
	})

	t.Run("runs although the cache cannot be written", func(t *testing.T) {
		requireFinished(t, run(t, engine, filepath.Join(c.logPath, "below a file")))
		left, err := os.ReadDir(c.cfg.Dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	})

	t.Run("is fetched again after damage that its stamp does not show", func(t *testing.T) {
		requireFinished(t, run(t, engine, cache))
		// A power cut can lose a file's content and keep all that the stamp lists. Here the stamp is made to fit instead.
		require.NoError(t, os.Remove(cached+".stamp"))
		_, err := enginecache.Cache{Dir: cache}.Get(t.Context(), build.Hash, func(dir string) error {
			return os.WriteFile(filepath.Join(dir, builds.Program), make([]byte, 100), 0o755)
		})
		require.NoError(t, err)
		requireFinished(t, run(t, engine, cache))
		assert.Contains(t, c.log(), "is damaged")
	})

	t.Run("is fetched from a new URL if S3 refuses the ticket's", func(t *testing.T) {
		defer func() { c.ticket.Dispatchers = nil }()
		c.dispatcher(func(p api.Progress) api.Directive {
			if !p.Refused {
				return api.Directive{}
			}
			return api.Directive{Downloads: &api.Downloads{InputURL: c.ticket.InputURL, EngineURL: engine.URL}}
		})
		old := engine
		old.URL = expired(old.URL)
		requireFinished(t, run(t, old, t.TempDir()))
	})

	t.Run("needs no download on a warm node", func(t *testing.T) {
		require.NoError(t, c.store.Delete(t.Context(), key))
		requireFinished(t, run(t, engine, cache))
		assert.Contains(t, run(t, engine, t.TempDir()).Broken, "404")
	})
}
