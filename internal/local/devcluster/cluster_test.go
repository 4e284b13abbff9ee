package devcluster_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/minio/minio-go/v7"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

const patience, tick = time.Minute, 50 * time.Millisecond

// TestMain lets a test run a cluster in a process that it can kill.
func TestMain(m *testing.M) {
	if len(os.Args) >= 4 && (os.Args[1] == "cluster" || os.Args[1] == "autoscaled") {
		cfg := devcluster.Config{Dir: os.Args[2], Nodes: 2, Binary: os.Args[3], Simc: os.Args[3]}
		if os.Args[1] == "autoscaled" {
			cfg.Nodes, cfg.AutoscaleTo, cfg.Calendar = 0, 1, os.Args[4]
		}
		cluster, err := devcluster.Start(context.Background(), cfg)
		if err != nil {
			log.Fatal(err)
		}
		time.Sleep(5 * time.Minute)
		log.Fatal("nobody killed this cluster; closing it gave ", cluster.Close())
	}
	os.Exit(m.Run())
}

func config(t *testing.T, nodes int) devcluster.Config {
	probe := testenv.Binary(t, "jobprobe")
	testenv.Tool(t, "nomad") // Fail here, and do not let the cluster fetch one.
	testenv.Tool(t, "consul")
	dir := filepath.Join(t.TempDir(), `it's a "$dir"`, strings.Repeat("long ", 30)+"name")
	return devcluster.Config{Dir: dir, Nodes: nodes, Binary: probe, Simc: probe}
}

func start(t *testing.T, cfg devcluster.Config) *devcluster.Cluster {
	t.Helper()
	cluster, err := devcluster.Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, cluster.Close()) })
	return cluster
}

func TestANewRunEndsWhatAKilledOneLeftAndKeepsItsData(t *testing.T) {
	cfg := config(t, 1)
	parent := exec.Command(os.Args[0], "cluster", cfg.Dir, cfg.Binary)
	parent.Stderr = os.Stderr
	require.NoError(t, parent.Start())
	t.Cleanup(func() { _ = parent.Process.Kill() })
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(cfg.Dir, "env")) }, patience, tick)
	assert.Equal(t, "spot-1 spot-2 stable", shell(t, cfg.Dir, `echo $(nomad node status -t '{{range .}}{{println .Name}}{{end}}' | sort)`))
	shell(t, cfg.Dir, "consul kv put sim running")
	const variables = `echo "$NOMAD_ADDR $CONSUL_HTTP_ADDR $SIMFLEET_ADDR $AWS_ENDPOINT_URL $AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY"`
	before := shell(t, cfg.Dir, variables)
	words := strings.Fields(before)
	store := testenv.S3Client(t, agents.S3Access{Endpoint: words[3], AccessKey: words[4], SecretKey: words[5]})
	require.NoError(t, store.MakeBucket(t.Context(), devcluster.Bucket, minio.MakeBucketOptions{}))
	_, err := store.PutObject(t.Context(), devcluster.Bucket, "result", strings.NewReader("dps"), 3, minio.PutObjectOptions{})
	require.NoError(t, err)
	consul, err := consulapi.NewClient(&consulapi.Config{Address: words[1]})
	require.NoError(t, err)
	_, _, err = consul.Session().Create(&consulapi.SessionEntry{TTL: "1h"}, nil)
	require.NoError(t, err)
	dispatchChunk(t, words[0])
	dispatchChunk(t, words[0])
	require.Eventually(t, func() bool { return len(processes(t, cfg.Dir, "worker --ticket")) == 2 }, patience, tick)

	_, err = devcluster.Start(t.Context(), cfg)
	require.ErrorContains(t, err, "a cluster is already running in")
	neighbour := start(t, config(t, 0))
	neighbours := tasks(t, neighbour, jobs.DispatcherID, 2)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	left := processes(t, cfg.Dir, "")
	require.NotEmpty(t, left)
	cluster := start(t, cfg)

	for _, pid := range left {
		assert.NotContains(t, processes(t, cfg.Dir, ""), pid)
	}
	assert.True(t, neighbours[0].Alive() && neighbours[1].Alive(), "another cluster is left alone")
	assert.Equal(t, before, shell(t, cfg.Dir, variables))
	assert.Equal(t, "running", shell(t, cfg.Dir, "consul kv get sim"))
	object, err := store.StatObject(t.Context(), devcluster.Bucket, "result", minio.StatObjectOptions{})
	require.NoError(t, err)
	assert.EqualValues(t, 3, object.Size)
	sessions, _, err := consul.Session().List(nil)
	require.NoError(t, err)
	assert.Empty(t, sessions, "the dead leader's lock is free")

	dispatchChunk(t, cluster.Server.Addr)
	tasks(t, cluster, jobs.ChunkID, 1)
	require.NoError(t, cluster.Close())
	assert.Empty(t, processes(t, cfg.Dir, ""))
	assert.NoFileExists(t, cluster.EnvFile())
	assert.NoError(t, os.RemoveAll(cfg.Dir), "nothing is left mounted")
}

func TestServicesThatEndComeBack(t *testing.T) {
	cluster := start(t, config(t, 1))
	node := cluster.Nodes[0]
	dispatchChunk(t, cluster.Server.Addr)
	worker := tasks(t, cluster, jobs.ChunkID, 1)[0]

	for _, service := range []agents.Service{cluster.Consul, cluster.S3, node} {
		require.NoError(t, service.Kill())
		require.Eventually(t, service.Running, patience, tick, service.Name())
	}
	assert.True(t, worker.Alive(), "a task outlives its agent")

	require.NoError(t, cluster.Server.Kill())
	require.Eventually(t, func() bool { return !worker.Alive() && cluster.Server.Running() && node.Running() }, patience, tick)
	dispatchChunk(t, cluster.Server.Addr)
	worker = tasks(t, cluster, jobs.ChunkID, 1)[0]
	tasks(t, cluster, jobs.DispatcherID, 2)

	cluster.Hold(node)
	require.NoError(t, node.Close())
	assert.False(t, worker.Alive())
	client := nomadClient(t, cluster.Server.Addr)
	require.Eventually(t, func() bool {
		alloc, _, err := client.Allocations().Info(worker.AllocID, nil)
		return err == nil && alloc.ClientStatus == nomadapi.AllocClientStatusLost
	}, patience, tick)
	assert.False(t, node.Running())
	require.NoError(t, cluster.Release(t.Context(), node))
	require.NoError(t, cluster.Server.AwaitNode(t.Context(), "spot-1"))
}

func TestAnOutsideS3AndATakenPort(t *testing.T) {
	cfg := config(t, 0)
	cfg.OutsideS3 = &testenv.S3(t).S3Access
	cluster := start(t, cfg)
	assert.Nil(t, cluster.S3)
	assert.Contains(t, cluster.Env(), "AWS_ENDPOINT_URL="+cfg.OutsideS3.Endpoint)
	require.NoError(t, cluster.Close())

	stranger, err := net.Listen("tcp", strings.TrimPrefix(cluster.Consul.Addr, "http://"))
	require.NoError(t, err)
	defer stranger.Close()
	_, err = devcluster.Start(t.Context(), cfg)
	assert.ErrorContains(t, err, "identity.json to choose new ports")
	assert.Empty(t, processes(t, cfg.Dir, ""))
}

func TestStartRefusesABadConfig(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for want, cfg := range map[string]devcluster.Config{
		"give one with --dir":       {},
		"--nodes -1":                {Dir: t.TempDir(), Nodes: -1},
		"--threads -2":              {Dir: t.TempDir(), Threads: -2},
		"--simc must name":          {Dir: t.TempDir(), Simc: "/no/such/simc"},
		"give its path with --simc": {Dir: t.TempDir()},
	} {
		_, err := devcluster.Start(t.Context(), cfg)
		assert.ErrorContains(t, err, want)
	}
}

func TestARealSimcComesBeforeTheStandIn(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for _, name := range []string{"simc-standin", "simc"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o755))
		path, standIn, err := devcluster.FindSimc()
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(dir, name), path)
		assert.Equal(t, name != "simc", standIn)
	}
}

// shell runs a command after reading DIR/env, as a user would.
func shell(t *testing.T, dir, command string) string {
	t.Helper()
	out, err := exec.Command("sh", "-c", `. "$0" && `+command, filepath.Join(dir, "env")).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return strings.TrimSpace(string(out))
}

// processes finds, without the cluster's help, the processes that have dir in
// their environment and text in their command line.
func processes(t *testing.T, dir, text string) []int32 {
	all, err := process.Processes()
	assert.NoError(t, err)
	var pids []int32
	for _, p := range all {
		env, _ := p.Environ()
		command, _ := p.Cmdline()
		if strings.Contains(fmt.Sprint(env), dir) && strings.Contains(command, text) {
			pids = append(pids, p.Pid)
		}
	}
	return pids
}

func tasks(t *testing.T, cluster *devcluster.Cluster, job string, n int) (tasks []agents.Task) {
	t.Helper()
	require.Eventually(t, func() bool {
		tasks, _ = cluster.Tasks(job)
		return len(tasks) == n
	}, patience, tick)
	return tasks
}

// dispatchChunk waits for the job to be registered.
func dispatchChunk(t *testing.T, addr string) {
	t.Helper()
	client := nomadClient(t, addr)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, _, err := client.Jobs().Dispatch(jobs.ChunkID, map[string]string{"attempt": "a"}, []byte("ticket"), "", nil)
		assert.NoError(c, err)
	}, patience, tick)
}

func nomadClient(t *testing.T, addr string) *nomadapi.Client {
	t.Helper()
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: addr})
	require.NoError(t, err)
	return client
}
