package bench

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"sync/atomic"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// counted returns the address of a proxy that counts the requests to a service.
func counted(b *testing.B, addr string, requests *atomic.Int64) string {
	target, err := url.Parse(addr)
	require.NoError(b, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// countedDispatcher replaces the cluster's dispatchers with one whose requests are counted.
func countedDispatcher(b *testing.B, c *harness.Cluster, requests *atomic.Int64) (*exec.Cmd, *api.Client) {
	c.StopDispatchers(b)
	cmd, addr := c.StartDispatcher(b, "NOMAD_ADDR="+counted(b, c.Server.Addr, requests), "CONSUL_HTTP_ADDR="+counted(b, c.Consul.Addr, requests))
	client := api.NewClient(harness.Patience, addr)
	harness.Until(b, "the counted dispatcher leads", func() bool {
		health, err := client.Health(b.Context())
		return err == nil && health.Leader == addr && health.Slots == len(c.Nodes)
	})
	return cmd, client
}

// mostChunkJobs follows Nomad until ctx ends, and returns the most live chunk jobs that it held.
func mostChunkJobs(ctx context.Context, c *harness.Cluster) (most int) {
	for index := uint64(0); ; {
		stubs, meta, err := c.Nomad.Jobs().List((&nomad.QueryOptions{Prefix: nomadclient.ChunkJob + "/", WaitIndex: index}).WithContext(ctx))
		if err != nil {
			return most
		}
		live := 0
		for _, stub := range stubs {
			if stub.Status != "dead" {
				live++
			}
		}
		index, most = meta.LastIndex, max(most, live)
	}
}

func BenchmarkThousandSims(b *testing.B) {
	const sims, perSecond, nodes, window = 1000, 50, 4, 5
	c := harness.Start(b, devcluster.Config{Nodes: nodes})
	var requests atomic.Int64
	dispatcher, client := countedDispatcher(b, c, &requests)
	watching, stopWatching := context.WithCancel(b.Context())
	most := make(chan int)
	go func() { most <- mostChunkJobs(watching, c) }()

	began, input := time.Now(), []byte(harness.Input(3, "iterations=20"))
	var submitting errgroup.Group
	for i := range sims {
		time.Sleep(time.Until(began.Add(time.Duration(i) * time.Second / perSecond)))
		submitting.Go(func() error {
			_, err := client.Submit(b.Context(), api.Submission{ID: fmt.Sprint("sim-", i), Options: sim.Options{User: fmt.Sprint("user-", i%50)}}, input)
			return err
		})
	}
	require.NoError(b, submitting.Wait())
	accepted := time.Since(began)

	// drain returns the requests for each sim that ends, and for each second, until at most left are live.
	live := func() int {
		all, err := client.Sims(b.Context())
		require.NoError(b, err)
		return len(all)
	}
	drain := func(left int) (from int, perSim, perSecond float64) {
		from, before, since := live(), requests.Load(), time.Now()
		now := from
		for ; now > left; now = live() {
			time.Sleep(time.Second)
		}
		made := float64(requests.Load() - before)
		return from, made / float64(from-now), made / time.Since(since).Seconds()
	}
	deep, deepPerSim, deepPerSecond := drain(live() - 150)
	drain(170)
	shallow, shallowPerSim, shallowPerSecond := drain(20)
	for i := range sims {
		status, err := client.Wait(b.Context(), fmt.Sprint("sim-", i), time.Second, nil)
		require.NoError(b, err)
		require.Equal(b, sim.Done, status.State, status.Reason)
	}
	stopWatching()
	require.NoError(b, dispatcher.Process.Signal(os.Interrupt))
	require.NoError(b, dispatcher.Wait())

	row("1,000 sims at 50 a second", "all accepted in %.1f s, all done in %.0f s", accepted.Seconds(), time.Since(began).Seconds())
	row("most live chunk jobs / window", "%d / %d", <-most, window)
	row("dispatcher's peak memory", "%.0f MB (goal 200)", peakMegabytes(dispatcher))
	row(fmt.Sprintf("requests to Nomad and Consul, %d waiting / %d", deep, shallow), "%.2f a sim (%.1f / %.1f), %.2f a second (%.0f / %.0f)",
		deepPerSim/shallowPerSim, deepPerSim, shallowPerSim, deepPerSecond/shallowPerSecond, deepPerSecond, shallowPerSecond)
}

func BenchmarkPremiumStart(b *testing.B) {
	c := harness.Start(b, devcluster.Config{Nodes: 2})
	submit := func(input string, o sim.Options) string {
		status, err := c.API.Submit(b.Context(), api.Submission{Options: o}, []byte(input))
		require.NoError(b, err)
		return status.ID
	}
	large := submit(secondEach(100_000), sim.Options{User: "large"})
	c.Await(b, large, "has measured its speed", func(s api.Status) bool { return s.ChunksDone >= 3 })
	var longest time.Duration
	const tries = 4
	for range tries {
		// Just after a chunk has started is the worst time to arrive.
		c.Await(b, large, "fills the window", func(s api.Status) bool { return len(s.Attempts) == 3 && s.Attempts[1].Running })
		status, err := c.API.Wait(b.Context(), submit(secondEach(0), sim.Options{User: "quick", Tier: "premium"}), time.Second, nil)
		require.NoError(b, err)
		longest = max(longest, status.Started.Sub(status.Submitted))
	}
	chunk := settings.Default().ChunkDuration
	row("premium sim on a full pool: wait / chunk duration", "%.2f (%.1f s / %s, the longest of %d; goal 1)", longest.Seconds()/chunk.Seconds(), longest.Seconds(), chunk, tries)
}
