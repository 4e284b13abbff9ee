package worker_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/node/worker"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const (
	inputKey = "input.simc"
	dropKey  = "drop.zip"
	token    = "token-of-the-attempt"
	patience = time.Minute
)

// chunk is a ticket for three sets, with the S3 server that it points to.
type chunk struct {
	*testing.T
	s3      *agents.S3
	store   *s3store.Store
	ticket  api.Ticket
	cfg     worker.Config
	logPath string
}

func newChunk(t *testing.T, options ...string) *chunk {
	c := &chunk{T: t, s3: testenv.S3(t), logPath: filepath.Join(t.TempDir(), "log")}
	var err error
	c.store, err = s3store.Open(s3store.Config{
		Endpoint: c.s3.Endpoint, Region: agents.S3Region, Bucket: "chunks", AccessKey: c.s3.AccessKey, SecretKey: c.s3.SecretKey,
	})
	require.NoError(t, err)
	require.NoError(t, c.store.EnsureBucket(t.Context()))
	input := []byte("rime=Hero\nlevel=80\nactions=frost_bolt\niterations=50\n" +
		"profileset.a=gear_haste_rating=1\nprofileset.b=gear_haste_rating=2\nprofileset.c=gear_haste_rating=3\n" + strings.Join(options, "\n"))
	require.NoError(t, c.store.Put(t.Context(), inputKey, input))
	c.ticket = api.Ticket{Format: api.TicketFormat, Attempt: "sim.1.1", InputHash: s3store.Hash(input), Drop: c.drop(dropKey), Token: token, Sets: 3}
	c.ticket.InputURL, err = c.store.URLToGet(t.Context(), inputKey, time.Hour)
	require.NoError(t, err)

	log, err := os.Create(c.logPath)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	c.cfg = worker.Config{
		Simc: testenv.Binary(t, "simc-standin"), Threads: 1, Dir: t.TempDir(), Node: "node",
		Log: hclog.New(&hclog.LoggerOptions{Output: log, Level: hclog.Trace}),
	}
	return c
}

func (c *chunk) drop(key string) api.Drop {
	url, err := c.store.URLToPut(c.Context(), key, time.Hour)
	require.NoError(c, err)
	return api.Drop{URL: url, RenewAfter: time.Now().Add(time.Hour)}
}

// dispatcher adds a replica to the ticket, which answers progress with direct.
func (c *chunk) dispatcher(direct func(api.Progress) api.Directive) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var p api.Progress
		assert.Equal(c, "Bearer "+token, r.Header.Get("Authorization"))
		if json.NewDecoder(r.Body).Decode(&p) == nil {
			_ = json.NewEncoder(w).Encode(direct(p)) // The worker may have ended.
		}
	}))
	c.Cleanup(server.Close)
	c.ticket.Dispatchers = append(c.ticket.Dispatchers, server.URL)
	return server
}

func (c *chunk) start(ctx context.Context) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- worker.Run(ctx, c.cfg, c.ticket) }()
	return ended
}

func (c *chunk) log() string {
	text, err := os.ReadFile(c.logPath)
	assert.NoError(c, err)
	return string(text)
}

func (c *chunk) await(what string, holds func() bool) {
	require.Eventually(c, holds, patience, 10*time.Millisecond, what)
}

func (c *chunk) result(key string) *bundle.Bundle {
	data, err := c.store.Get(c.Context(), key)
	require.NoError(c, err)
	b, err := bundle.Open(data)
	require.NoError(c, err)
	return b
}

func (c *chunk) requireResult(key string, ending process.Ending, sets int) {
	b := c.result(key)
	require.Equal(c, ending, b.Ending)
	rep, err := report.Parse(b.Report)
	require.NoError(c, err)
	require.Len(c, rep.Sets, sets)
}

// gate makes SimC wait, before it starts, for open. It returns a file that has
// SimC's environment and arguments from the moment that it waits.
func (c *chunk) gate() (seen string, open func()) {
	dir := c.TempDir()
	script := fmt.Sprintf("#!/bin/sh\n{ env; echo \"$@\"; } >'%[1]s/part'\nmv '%[1]s/part' '%[1]s/seen'\n"+
		"until [ -e '%[1]s/open' ]; do sleep 0.02; done\nexec '%[2]s' \"$@\"\n", dir, c.cfg.Simc)
	c.cfg.Simc = filepath.Join(dir, "simc")
	require.NoError(c, os.WriteFile(c.cfg.Simc, []byte(script), 0o700))
	return filepath.Join(dir, "seen"), func() { assert.NoError(c, os.WriteFile(filepath.Join(dir, "open"), nil, 0o600)) }
}

func exists(path string) func() bool {
	return func() bool {
		_, err := os.Stat(path)
		return err == nil
	}
}

func TestAChunkFinishesWithNoDispatcher(t *testing.T) {
	c := newChunk(t, "standin_iteration_time=5ms") // long enough for a report to be due
	c.dispatcher(nil).Close()
	require.NoError(t, <-c.start(t.Context()))
	require.Contains(t, c.log(), "progress was not delivered")
	c.requireResult(dropKey, process.Finished, 3)
}

func TestAWorkerWaitsForS3AndLeaksNoCredential(t *testing.T) {
	t.Setenv("NOMAD_TOKEN", "token-of-the-node")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "key-of-the-node")
	c := newChunk(t)
	c.dispatcher(nil).Close()
	seen, open := c.gate()
	const complaint = "S3 call failed"

	require.NoError(t, c.s3.Kill())
	ended := c.start(t.Context())
	c.await("the download fails", func() bool { return strings.Contains(c.log(), complaint) })
	require.NoError(t, c.s3.Start(t.Context()))
	c.await("SimC starts", exists(seen))
	require.NoError(t, c.s3.Kill())
	open()
	c.await("the upload fails", func() bool {
		_, after, _ := strings.Cut(c.log(), "SimC ended")
		return strings.Contains(after, complaint)
	})
	require.NoError(t, c.s3.Start(t.Context()))
	require.NoError(t, <-ended)
	c.requireResult(dropKey, process.Finished, 3)

	environment, err := os.ReadFile(seen)
	require.NoError(t, err)
	require.Contains(t, string(environment), "HOME=")
	for _, text := range []string{string(environment), c.log(), string(c.result(dropKey).Log)} {
		for _, secret := range []string{token, "of-the-node", "X-Amz", c.s3.AccessKey} {
			require.NotContains(t, text, secret)
		}
	}
}

func TestAnOldTicketIsRenewedByTheReplicaThatAnswers(t *testing.T) {
	c := newChunk(t)
	_, open := c.gate()
	c.ticket.Drop.RenewAfter = time.Now()
	renewed := c.drop("renewed.zip")
	c.dispatcher(nil).Close()
	c.dispatcher(func(p api.Progress) api.Directive {
		if p.Renew {
			return api.Directive{Drop: &renewed}
		}
		open()
		return api.Directive{}
	})
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, <-c.start(ctx))
	c.requireResult("renewed.zip", process.Finished, 3)
	_, err := c.store.Get(t.Context(), dropKey)
	require.ErrorIs(t, err, s3store.ErrMissing)
}

func TestAWorkerThatIsToldToStopSavesItsFinishedSets(t *testing.T) {
	for _, by := range []string{"a signal", "the dispatcher"} {
		t.Run("by "+by, func(t *testing.T) {
			hung := filepath.Join(t.TempDir(), "hung")
			c := newChunk(t, "standin_fault_once="+hung, "profileset.b+=standin_fault=hang")
			c.dispatcher(func(api.Progress) api.Directive { return api.Directive{Stop: by == "the dispatcher" && exists(hung)()} })
			ctx, signal := context.WithTimeout(t.Context(), patience)
			defer signal()
			ended := c.start(ctx)
			if c.await("a set hangs", exists(hung)); by == "a signal" {
				signal()
			}
			require.NoError(t, <-ended)
			require.NotErrorIs(t, ctx.Err(), context.DeadlineExceeded)
			c.requireResult(dropKey, process.Interrupted, 1)
		})
	}
}

func TestAWorkerHoldsItsSlotUntilItsCheckPasses(t *testing.T) {
	t.Parallel()
	c := newChunk(t)
	engine := c.cfg.Simc
	c.cfg.Simc = filepath.Join(t.TempDir(), "simc")
	var failedRuns atomic.Int64
	c.dispatcher(func(p api.Progress) api.Directive {
		failedRuns.Store(int64(p.FailedRuns))
		return api.Directive{Hold: p.Uploaded}
	})
	ended := c.start(t.Context())
	c.await("a check has failed", func() bool { return failedRuns.Load() > 1 })
	require.Empty(t, ended)

	require.NoError(t, os.Symlink(engine, c.cfg.Simc))
	require.NoError(t, <-ended)
}

func TestAWorkerHoldsNoSlotForADispatcherThatDoesNotAsk(t *testing.T) {
	t.Parallel()
	c := newChunk(t, "standin_fault=segv")
	c.dispatcher(func(api.Progress) api.Directive { return api.Directive{} })

	require.NoError(t, <-c.start(t.Context()))
	assert.Equal(t, process.Crashed, c.result(dropKey).Ending)
}

func TestAnInputWithAnotherHashIsNotRun(t *testing.T) {
	c := newChunk(t)
	require.NoError(t, c.store.Put(t.Context(), inputKey, []byte("rime=Other\n")))
	require.NoError(t, <-c.start(t.Context()))
	b := c.result(dropKey)
	require.Contains(t, b.Broken, "hash")
	require.Empty(t, b.Report)
}

func TestARefusedUploadFailsWithoutItsURL(t *testing.T) {
	c := newChunk(t)
	c.ticket.Drop.URL = strings.Replace(c.ticket.Drop.URL, "X-Amz-Expires=3600", "X-Amz-Expires=0", 1)
	err := <-c.start(t.Context())
	require.ErrorContains(t, err, "403")
	require.NotContains(t, err.Error(), "X-Amz")
}
