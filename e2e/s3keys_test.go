package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The old keys are revoked before the dispatchers have new ones, which is the worst order.
func TestRotatingTheS3KeysLosesNoWork(t *testing.T) {
	t.Parallel()
	s3 := testenv.SeaweedFS(t)
	require.NoError(t, harness.Bucket(t, s3.S3Access).EnsureBucket(t.Context()))
	policy := testenv.BucketPolicy(t, devcluster.Bucket)
	old, fresh := s3.AddKeys(t, policy), s3.AddKeys(t, policy)
	c := harness.Start(t, devcluster.Config{Nodes: 1, OutsideS3: &old.S3Access})
	c.Must(t, "simfleet", "config", "set", "chunk_duration", "1h") // so that no chunk is stopped early
	c.Must(t, "simfleet", "engine", "add", "pinned", testenv.Binary(t, "simc-standin"))

	trace := harness.NewTrace(t)
	input := exact(4, "standin_iteration_time=10ms")
	c.Must(t, "simfleet", "submit", harness.File(t, input+trace.Option()), "--id", "x", "--chunk-size", "2", "--engine", "pinned")
	running := trace.AwaitTarget(t, func(*harness.Run) bool { return true })
	require.True(t, running.Simc.Signal(syscall.SIGSTOP))
	harness.Until(t, "a second ticket waits in Nomad", func() bool { return len(c.Status(t, "x").Attempts) == 2 && len(c.ChunkJobs(t)) == 2 })
	var ticket api.Ticket
	data, err := os.ReadFile(running.Ticket())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &ticket))

	// New URLs are for the attempt's own input and engine.
	var answer api.Directive
	harness.Until(t, "the dispatcher gives new URLs", func() bool {
		answer, err = c.API.Report(t.Context(), ticket, api.Progress{Refused: true})
		return err == nil && answer.Downloads != nil
	})
	assert.Equal(t, ticket.InputHash, s3store.Hash(getURL(t, answer.Downloads.InputURL, http.StatusOK)))
	assert.Equal(t, getURL(t, ticket.Engine.URL, http.StatusOK), getURL(t, answer.Downloads.EngineURL, http.StatusOK))

	s3.Revoke(t, old)
	getURL(t, ticket.InputURL, http.StatusForbidden)
	answer, err = c.API.Report(t.Context(), ticket, api.Progress{Refused: true})
	require.NoError(t, err)
	assert.Nil(t, answer.Downloads, "the dispatcher vouches for keys that do not work")
	require.True(t, running.Simc.Signal(syscall.SIGCONT))
	running.Simc.AwaitEnd(t)
	harness.Until(t, "the dispatcher says what is wrong", func() bool {
		health, err := api.NewClient(0, c.Addrs()...).Health(t.Context())
		said := strings.Join(health.Troubles, "\n")
		if err != nil {
			said = err.Error()
		}
		return strings.Contains(said, "does not exist in our records")
	})

	c.Vars = append(c.Vars, "AWS_ACCESS_KEY_ID="+fresh.AccessKey, "AWS_SECRET_ACCESS_KEY="+fresh.SecretKey)
	c.Must(t, "simfleet", "install", "--take-secrets")

	c.Await(t, "x", "has ended", func(status api.Status) bool {
		assert.NotContains(t, status.Note, "could not run")
		for _, attempt := range status.Attempts {
			assert.Equal(t, 1, attempt.Attempt, "chunk %d runs again", attempt.Chunk)
		}
		return status.State.Ended()
	})
	harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, "x"))
	assert.False(t, slices.ContainsFunc(trace.Runs(t), func(r *harness.Run) bool { return len(r.Repeated) > 0 }), "a set ran twice")
}

func getURL(t *testing.T, url string, wantStatus int) []byte {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, wantStatus, response.StatusCode)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return body
}
