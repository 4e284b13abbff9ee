package agents_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	nomadapi "github.com/hashicorp/nomad/api"
	psnet "github.com/shirou/gopsutil/v4/net"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const patience, tick = time.Minute, 50 * time.Millisecond

func TestConsulKeepsItsDataThroughAKill(t *testing.T) {
	server := testenv.Consul(t)
	assertOnLoopback(t, server.PID())
	client, err := consulapi.NewClient(&consulapi.Config{Address: server.Addr})
	require.NoError(t, err)
	_, _, err = client.Session().Create(&consulapi.SessionEntry{TTL: "10s"}, nil)
	require.NoError(t, err, "a started server grants sessions")
	_, err = client.KV().Put(&consulapi.KVPair{Key: "sim", Value: []byte("running")}, nil)
	require.NoError(t, err)

	require.NoError(t, server.Kill())
	assert.False(t, server.Running())
	require.NoError(t, server.Start(t.Context()))

	pair, _, err := client.KV().Get("sim", nil)
	require.NoError(t, err)
	assert.Equal(t, "running", string(pair.Value))
	require.NoError(t, server.Close())
	assert.ErrorContains(t, server.Signal(syscall.SIGSTOP), "consul is not running")
}

func TestASpotNodeTakesUpItsTasksAndCloseEndsThem(t *testing.T) {
	t.Setenv("AWS_SECRET_ACCESS_KEY", "not for tasks")
	server := testenv.Nomad(t)
	node := testenv.SpotNode(t, server, "spot-1")
	assertOnLoopback(t, server.PID())
	assertOnLoopback(t, node.PID())
	assertProbesNoCloud(t, server)
	assertProbesNoCloud(t, node)
	task := runSleeper(t, server, node, "spot")
	assert.Equal(t, "sleeper", task.Job)
	assert.Equal(t, "spot-1", task.Node)
	proc, err := process.NewProcess(int32(task.PID))
	require.NoError(t, err)
	env, err := proc.Environ()
	require.NoError(t, err)
	assert.NotContains(t, strings.Join(env, "\n"), "not for tasks")
	var children []*process.Process
	require.Eventually(t, func() bool {
		children, _ = proc.Children()
		return len(children) == 1
	}, patience, tick)

	require.NoError(t, node.Kill())
	require.NoError(t, node.Start(t.Context()))
	assert.True(t, task.Alive())

	require.NoError(t, node.Close())
	assert.False(t, task.Alive())
	assert.Eventually(t, func() bool {
		running, _ := children[0].IsRunning()
		return !running
	}, patience, tick, "a child with an empty environment ends too")
	assert.True(t, server.Running())
}

func TestTheDevAgentComesBackEmptyAndWithoutItsTasks(t *testing.T) {
	server := testenv.Nomad(t)
	task := runSleeper(t, server, server, "default")

	require.NoError(t, server.Kill())
	assert.True(t, task.Alive())
	require.NoError(t, server.Start(t.Context()))

	assert.False(t, task.Alive())
	jobs, _, err := nomadClient(t, server).Jobs().List(nil)
	require.NoError(t, err)
	assert.Empty(t, jobs)
}

func TestStartNamesAPortThatIsTaken(t *testing.T) {
	stranger, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer stranger.Close()
	taken, free := stranger.Addr().(*net.TCPAddr).Port, testenv.Ports(t, 2)

	server := agents.NewConsul(testenv.Tool(t, "consul"), t.TempDir(), agents.ConsulPorts{HTTP: taken, RPC: free[0], Serf: free[1]})
	assert.ErrorContains(t, server.Start(t.Context()), fmt.Sprintf("port %d is not free", taken))
}

func TestStartQuotesAnAgentThatEnds(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "nomad")
	require.NoError(t, os.WriteFile(binary, []byte("#!/bin/sh\necho unknown flag >&2\nexit 1\n"), 0o755))
	ports := testenv.Ports(t, 3)

	server := agents.NewNomadDev(binary, t.TempDir(), agents.NomadPorts{HTTP: ports[0], RPC: ports[1], Serf: ports[2]})
	assert.ErrorContains(t, server.Start(t.Context()), "unknown flag")
	assert.NoError(t, server.Close())
}

func nomadClient(t *testing.T, server *agents.Nomad) *nomadapi.Client {
	t.Helper()
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	return client
}

// runSleeper runs a task that, like a worker, has a child with an empty environment.
func runSleeper(t *testing.T, server, node *agents.Nomad, pool string) agents.Task {
	t.Helper()
	jobs := nomadClient(t, server).Jobs()
	job, err := jobs.ParseHCL(fmt.Sprintf(`job "sleeper" {
  node_pool = %q
  task "sleep" {
    driver = "raw_exec"
    config {
      command = "/bin/sh"
      args    = ["-c", "env -i sleep 600; true"]
    }
  }
}`, pool), true)
	require.NoError(t, err)
	_, _, err = jobs.Register(job, nil)
	require.NoError(t, err)
	var tasks []agents.Task
	require.Eventually(t, func() bool {
		tasks, _ = node.Tasks()
		return len(tasks) == 1
	}, patience, tick)
	return tasks[0]
}

func assertOnLoopback(t *testing.T, pid int) {
	t.Helper()
	sockets, err := psnet.ConnectionsPid("inet", int32(pid))
	require.NoError(t, err)
	require.NotEmpty(t, sockets)
	for _, socket := range sockets {
		assert.Equal(t, "127.0.0.1", socket.Laddr.IP, "socket %v", socket)
	}
}

func assertProbesNoCloud(t *testing.T, agent *agents.Nomad) {
	t.Helper()
	var self struct {
		Config struct {
			DisableUpdateCheck bool
			Client             struct{ Options map[string]string }
		}
	}
	_, err := nomadClient(t, agent).Raw().Query("/v1/agent/self", &self, nil)
	require.NoError(t, err)
	assert.True(t, self.Config.DisableUpdateCheck)
	assert.Subset(t, strings.Split(self.Config.Client.Options["fingerprint.denylist"], ","),
		[]string{"env_aws", "env_gce", "env_azure", "env_digitalocean"})
}
