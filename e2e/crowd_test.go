package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

// scrape returns the metrics of all replicas.
func scrape(t *testing.T, c *harness.Cluster) (all string) {
	for _, addr := range c.Addrs() {
		answer, err := http.Get(addr + "/metrics")
		require.NoError(t, err)
		text, err := io.ReadAll(answer.Body)
		require.NoError(t, err)
		require.NoError(t, answer.Body.Close())
		all += string(text)
	}
	return all
}

// awaitMetric waits for a line among the metrics, which follow a little behind the sims' statuses.
func awaitMetric(t *testing.T, c *harness.Cluster, line string) {
	t.Helper()
	harness.Until(t, "the metrics have "+line, func() bool { return strings.Contains(scrape(t, c), "\n"+line+"\n") })
}

func TestCrowd(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	quick := harness.File(t, exact(6))

	t.Run("a paused queue accepts sims, ranks them and bounds them", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "paused", "true")
		c.Must(t, "simfleet", "config", "set", "tier.public.max_sims_per_user", "2")
		var ids []string
		for range 2 {
			ids = append(ids, c.Must(t, "simfleet", "submit", quick, "--user", "eager"))
		}
		refused := c.Exec(t, "simfleet", "submit", quick, "--user", "eager")
		require.NotZero(t, refused.Code)
		require.Regexp(t, `try again in \d+ s`, refused.Stderr)
		second := c.Await(t, ids[1], "has a place in the queue", func(s api.Status) bool { return s.QueuePosition == 2 })
		require.Equal(t, sim.Queued, second.State)
		require.Contains(t, second.Note, "paused")
		awaitMetric(t, c, `simfleet_sims_waiting{tier="public"} 2`)
		require.Regexp(t, `public\s+2\s`, c.Must(t, "simfleet", "queue"))
		require.Empty(t, c.ChunkJobs(t))

		c.Must(t, "simfleet", "config", "set", "tier.public.max_sims_per_user", "2000")
		c.Must(t, "simfleet", "config", "set", "paused", "false")
		for _, id := range ids {
			c.Must(t, "simfleet", "wait", id)
		}
		awaitMetric(t, c, `simfleet_start_wait_seconds_count{tier="public"} 2`)
		awaitMetric(t, c, `simfleet_sims_ended_total{state="done",tier="public"} 2`)
		metrics := scrape(t, c)
		require.Equal(t, 1, strings.Count(metrics, "\nsimfleet_leader 1\n"))
		require.Contains(t, metrics, `simfleet_service_errors_total{service="s3"} 0`)
	})

	t.Run("a bad setting is refused and changes nothing", func(t *testing.T) {
		before := c.Must(t, "simfleet", "config", "get")
		for _, bad := range [][]string{{"rollout", "101"}, {"chunk_duration", "soon"}, {"overcomit", "5"}} {
			out := c.Exec(t, "simfleet", "config", "set", bad[0], bad[1])
			require.Equal(t, 2, out.Code, out.Stderr)
			require.Contains(t, out.Stderr, bad[0])
		}
		require.Equal(t, before, c.Must(t, "simfleet", "config", "get"))
	})

	t.Run("settings that were broken in Consul are not quietly replaced", func(t *testing.T) {
		asPowerShellSavesIt, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(c.Must(t, "simfleet", "config", "get"))
		require.NoError(t, err)
		_, err = c.KV.Put(&consul.KVPair{Key: "simfleet/settings", Value: []byte("retention = \"9000h\"\nnovelty = 1\n")}, nil)
		require.NoError(t, err)
		out := c.Exec(t, "simfleet", "config", "set", "rollout", "50")
		require.Equal(t, 2, out.Code)
		require.Regexp(t, `(?s):2,.*novelty.*--file`, out.Stderr)
		c.Must(t, "simfleet", "config", "set", "--file", harness.File(t, asPowerShellSavesIt))
	})

	t.Run("a sim outside the rollout is one job with the same result", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "rollout", "0")
		id := c.Must(t, "simfleet", "submit", quick, "--chunk-size", "2")
		c.Must(t, "simfleet", "config", "set", "rollout", "100")
		harness.RequireEqual(t, harness.Whole(t, exact(6)), c.Fetch(t, id))
		require.Equal(t, 1, c.Status(t, id).ChunksDone)
	})

	t.Run("a quick premium sim passes a huge one", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "chunk_duration", "2s")
		huge := c.Must(t, "simfleet", "submit", harness.File(t, exact(20_000, "standin_iteration_time=5ms")), "--user", "greedy")
		running := c.Await(t, huge, "fills the pool", func(s api.Status) bool { return len(s.Attempts) == 3 && !s.ExpectedFinish.IsZero() })
		require.True(t, running.ExpectedFinish.After(running.Started))
		c.Must(t, "simfleet", "run", quick, "--tier", "premium", "--out", t.TempDir())
		require.Equal(t, sim.Running, c.Status(t, huge).State)
		// The queue's figures are renewed in the background, and at first rest on a guess of the huge sim's speed.
		harness.Until(t, "the huge sim asks for more nodes", func() bool {
			queue, err := c.API.Queue(t.Context())
			require.NoError(t, err)
			return queue.NodesNeeded > queue.Slots
		})
		c.Must(t, "simfleet", "cancel", huge)
		c.AwaitClean(t)
	})
}
