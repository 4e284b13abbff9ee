package apm_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/policies"
)

// The pool is the count of a job that fits no node, so that no machine has to start.
const (
	poolJob = `job "pool" {
		type        = "batch"
		datacenters = ["nowhere"]
		group "nodes" {
			task "node" { driver = "raw_exec" }
		}
	}`
	poolPolicy = `scaling "pool" {
		enabled = true
		max     = 100
		policy {
			evaluation_interval = "200ms"
			cooldown            = "1ms"
			check "queue" {
				source = "simfleet"
				query  = "queue"
				strategy "pass-through" {}
			}
			check "calendar" {
				source = "simfleet"
				query  = "calendar"
				strategy "pass-through" {}
			}
			target "nomad-target" {
				Job   = "pool"
				Group = "nodes"
			}
		}
	}`
)

// startAgent runs the real agent on a pool of the given size, and returns the
// function that tells its present size.
func startAgent(t *testing.T, size int, policy, address, calendar string) (pool func() int) {
	testenv.Autoscaler(t)
	server := testenv.Nomad(t)
	client, err := nomad.NewClient(&nomad.Config{Address: server.Addr})
	require.NoError(t, err)
	job, err := client.Jobs().ParseHCL(poolJob, true)
	require.NoError(t, err)
	job.TaskGroups[0].Count = &size
	_, _, err = client.Jobs().Register(job, nil)
	require.NoError(t, err)

	agent := agents.NewAutoscaler(testenv.Tool(t, "nomad-autoscaler"), t.TempDir(), agents.AutoscalerConfig{
		Port: testenv.Ports(t, 1)[0], PluginDir: filepath.Join(testenv.Root(t), "bin", "test"),
		NomadAddr: server.Addr, Dispatchers: address, Calendar: calendar, Policy: []byte(policy),
	})
	t.Cleanup(func() { assert.NoError(t, agent.Close()) })
	require.NoError(t, agent.Start(t.Context()))

	return func() int {
		job, _, err := client.Jobs().Info("pool", nil)
		if err != nil {
			return -1
		}
		return *job.TaskGroups[0].Count
	}
}

func TestTheRealAgentTakesAnUnknownDemandForNoChange(t *testing.T) {
	var evaluations atomic.Int64
	var reachable atomic.Bool
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		evaluations.Add(1)
		if !reachable.Load() {
			hangUp(w, r)
		}
		_ = json.NewEncoder(w).Encode(api.Queue{Time: time.Now(), NodesNeeded: 3})
	})
	calendar := filepath.Join(t.TempDir(), "events.hcl")
	pool := startAgent(t, 4, poolPolicy, address, calendar)
	settlesAt := func(want int, when string) {
		t.Helper()
		require.Eventually(t, func() bool { return pool() == want }, time.Minute, 20*time.Millisecond, when)
		enough := evaluations.Load() + 5
		require.Eventually(t, func() bool { return evaluations.Load() >= enough }, time.Minute, 20*time.Millisecond, when)
		require.Equal(t, want, pool(), when)
	}
	settlesAt(4, "nothing is known since the agent started")
	require.NoError(t, os.Rename(calendarOf(t, 9), calendar))
	settlesAt(9, "an event begins while the dispatcher is unreachable")
	require.NoError(t, os.Rename(calendarOf(t, 0), calendar))
	settlesAt(9, "the event is over, and the queue still unknown")
	reachable.Store(true)
	settlesAt(3, "the dispatcher is back")
}

func TestTheShippedCalendarPolicyRaisesAnEmptyPoolToItsMin(t *testing.T) {
	shipped, err := policies.FS.ReadFile("calendar.hcl")
	require.NoError(t, err)
	checks, _, _ := strings.Cut(strings.Replace(string(shipped), `"10s"`, `"200ms"`, 1), `target "simfleet"`)
	pool := startAgent(t, 0, checks+poolPolicy[strings.Index(poolPolicy, `target "`):], "", calendarOf(t, 0))
	require.Eventually(t, func() bool { return pool() == 2 }, time.Minute, 20*time.Millisecond)
}
