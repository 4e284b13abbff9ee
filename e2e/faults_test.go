package e2e

import (
	"context"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// tracedSim is a sim whose runs a test can follow and disturb.
type tracedSim struct {
	harness.Trace
	id, input string
}

// submitTraced submits chunks of eight sets that take 0.3 s each.
func submitTraced(t *testing.T, shell harness.Shell, chunks int, faults ...string) tracedSim {
	t.Helper()
	s := tracedSim{Trace: harness.NewTrace(t), input: exact(8*chunks, "standin_iteration_time=5ms")}
	s.id = shell.Must(t, "simfleet", "submit", harness.File(t, s.input+strings.Join(append(faults, s.Option()), "\n")), "--chunk-size", "8")
	return s
}

// finish requires the result of an undisturbed run, and returns the runs whose work was repeated.
func (s tracedSim) finish(t *testing.T, shell harness.Shell) []*harness.Run {
	t.Helper()
	harness.RequireEqual(t, harness.Whole(t, s.input), shell.Fetch(t, s.id))
	return slices.DeleteFunc(s.Runs(t), func(r *harness.Run) bool { return len(r.Repeated) == 0 })
}

// The cluster has one node, so that no idle slot runs a second attempt of a silent chunk.
func TestFaults(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 1})

	t.Run("a drain keeps the finished sets, however long the worker takes to save them", func(t *testing.T) {
		// The hang keeps a set in progress until the notice comes.
		hung := filepath.Join(t.TempDir(), "hung")
		s := submitTraced(t, c.Shell, 1, "standin_fault_once="+hung, `profileset."Set 5"+=standin_fault=hang`)
		target := s.AwaitTarget(t, func(*harness.Run) bool {
			_, err := os.Stat(hung)
			return err == nil
		})
		require.True(t, target.Worker.Signal(syscall.SIGSTOP))
		undo := c.Drain(t, target.Run)
		harness.Until(t, "Nomad has told the worker to stop", func() bool {
			alloc, _, err := c.Nomad.Allocations().Info(target.AllocID, nil)
			return err == nil && alloc.ServerTerminalStatus()
		})
		nomadSide, err := nomadclient.Open(c.Server.Addr)
		require.NoError(t, err)
		jobs, _, err := nomadSide.ChunkJobs(t.Context(), 0)
		require.NoError(t, err)
		if assert.Len(t, jobs, 1) {
			assert.Equal(t, sim.JobPlaced, jobs[0].Phase, "an attempt is not over while its worker can still upload")
		}
		target.Worker.Signal(syscall.SIGCONT)
		target.Worker.AwaitEnd(t)
		undo()

		s.finish(t, c.Shell)
		drained := s.Run(t, target.Run)
		require.NotEmpty(t, drained.Finished)
		require.Equal(t, []string{"Set 5"}, drained.Repeated)
	})

	t.Run("a killed worker costs its chunk and no other", func(t *testing.T) {
		s := submitTraced(t, c.Shell, 2)
		target := s.AwaitTarget(t, harness.Underway)
		require.True(t, target.Worker.Signal(syscall.SIGKILL))
		repeated := s.finish(t, c.Shell)
		require.Len(t, repeated, 1)
		require.Equal(t, target.Dir, repeated[0].Dir)
		require.False(t, repeated[0].Exited, "SimC must not outlive its worker")
	})

	t.Run("chunks carry on when the leader is stopped", func(t *testing.T) {
		term, leader := c.AwaitLeader(t)
		s := submitTraced(t, c.Shell, 2)
		s.AwaitTarget(t, harness.Underway)
		require.True(t, leader.Signal(syscall.SIGTERM))
		c.AwaitTerm(t, term)
		require.Empty(t, s.finish(t, c.Shell))
	})

	t.Run("a stale leader changes nothing", func(t *testing.T) {
		stale, leader := c.AwaitLeader(t)
		s := submitTraced(t, c.Shell, 3)
		s.AwaitTarget(t, harness.Underway)
		require.True(t, leader.Signal(syscall.SIGSTOP))
		defer leader.Signal(syscall.SIGCONT)
		// Consul would do this by itself after 20 s.
		client, err := consul.NewClient(&consul.Config{Address: c.Consul.Addr})
		require.NoError(t, err)
		_, err = client.Session().Destroy(stale.Session, nil)
		require.NoError(t, err)
		next := c.AwaitTerm(t, stale)
		shell := harness.Shell{Vars: []string{"SIMFLEET_ADDR=" + next.Addr}}
		require.Empty(t, s.finish(t, shell))
		c.AwaitClean(t)
		done, runs := shell.Status(t, s.id), len(s.Runs(t))

		// It wakes to a sim that it takes for running, and to a request to cancel that.
		require.True(t, leader.Signal(syscall.SIGCONT))
		answer, err := api.NewClient(harness.Patience, stale.Addr).Cancel(t.Context(), s.id)
		if err == nil {
			require.Equal(t, sim.Done, answer.State)
		}
		harness.Until(t, "it follows its successor", func() bool { return harness.LeaderSeenBy(t.Context(), stale.Addr) == next.Addr })
		c.AwaitClean(t)
		require.Equal(t, done, c.Status(t, s.id))
		require.Len(t, s.Runs(t), runs)
	})

	for name, service := range map[string]agents.Service{"Consul": c.Consul, "S3": c.S3} {
		t.Run("a chunk that ends while "+name+" is away does not run again", func(t *testing.T) {
			s := submitTraced(t, c.Shell, 2)
			target := s.AwaitTarget(t, harness.Underway)
			c.Outage(t, service, func() { target.Simc.AwaitEnd(t) })
			require.Empty(t, s.finish(t, c.Shell))
		})
	}

	c.AwaitClean(t)
}

func TestADispatcherOutsideNomadRestoresTheChunkJob(t *testing.T) {
	t.Parallel()
	server, bucket := testenv.Nomad(t), harness.Bucket(t, testenv.S3(t).S3Access)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg := dispatcher.Config{Advertise: "http://" + listener.Addr().String(), Store: bucket, Log: hclog.New(&hclog.LoggerOptions{Output: t.Output()})}
	cfg.Ledger, err = consulstore.Open(testenv.Consul(t).Addr)
	require.NoError(t, err)
	cfg.Fleet, err = nomadclient.Open(server.Addr)
	require.NoError(t, err)
	shell := harness.Shell{Vars: []string{"NOMAD_ADDR=" + server.Addr, "SIMFLEET_ADDR=" + cfg.Advertise}}
	shell.Must(t, "nomad", "job", "run", "-var", "node_pool=default", "-var", "threads=1",
		"-var", "binary="+testenv.Binary(t, "simfleet"), "-var", "simc="+testenv.Binary(t, "simc-standin"),
		filepath.Join(testenv.Root(t), "jobs", "simfleet-chunk.nomad.hcl"))
	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- dispatcher.Run(ctx, cfg, listener) }()
	defer func() { stop(); assert.NoError(t, <-ended) }()
	harness.Until(t, "the dispatcher has a copy of the chunk job", func() bool {
		_, err := bucket.Get(ctx, s3store.ChunkJobKey)
		return err == nil
	})

	s := submitTraced(t, shell, 1)
	s.AwaitTarget(t, harness.Underway)
	require.NoError(t, server.Close())
	require.NoError(t, server.Start(ctx))
	require.Len(t, s.finish(t, shell), 1)
}

// startDev runs `simfleet dev` until the test ends, and returns once it is ready.
func startDev(t *testing.T, dir string) (harness.Process, harness.Shell) {
	t.Helper()
	said := filepath.Join(t.TempDir(), "output")
	output, err := os.Create(said)
	require.NoError(t, err)
	defer output.Close()
	cmd := exec.Command(testenv.Binary(t, "simfleet"), "dev", "--dir", dir, "--nodes", "2", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin"))
	cmd.Stdout, cmd.Stderr = output, output
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt)
		_ = cmd.Wait() // The test may have killed it.
	})
	p, err := process.NewProcess(int32(cmd.Process.Pid))
	require.NoError(t, err)
	dev := harness.Process{Process: p}
	harness.Until(t, "the cluster is ready", func() bool {
		require.True(t, dev.Alive(), read(t, said))
		return strings.Contains(read(t, said), "The cluster is ready")
	})
	var shell harness.Shell
	for line := range strings.Lines(read(t, dir, "env")) {
		if entry, ok := strings.CutPrefix(strings.TrimSpace(line), "export "); ok && strings.HasPrefix(entry, "SIMFLEET_ADDR=") {
			shell.Vars = append(shell.Vars, entry)
		}
	}
	return dev, shell
}

// freeze stops a process and all that stem from it, and lists them. Parents
// are stopped first, so none can start a child unseen.
func freeze(t *testing.T, root harness.Process) []harness.Process {
	t.Helper()
	family := []harness.Process{root}
	for i := 0; i < len(family); i++ {
		if !family[i].Signal(syscall.SIGSTOP) {
			continue
		}
		children, err := family[i].Children()
		assert.True(t, err == nil || errors.Is(err, process.ErrorNoChildren), err)
		for _, child := range children {
			family = append(family, harness.Process{Process: child})
		}
	}
	return family
}

func TestKillingEverythingRepeatsNoFinishedChunk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	dev, shell := startDev(t, dir)
	s := submitTraced(t, shell, 6)
	harness.Until(t, "two chunks are done", func() bool { return shell.Status(t, s.id).ChunksDone >= 2 })
	s.AwaitTarget(t, harness.Underway)

	// A chunk is finished once its worker has ended, whether or not a dispatcher has heard of it.
	family := freeze(t, dev)
	finished := s.Runs(t)
	for _, p := range family {
		command, _ := p.Cmdline()
		finished = slices.DeleteFunc(finished, func(r *harness.Run) bool {
			return strings.Contains(command, " worker ") && strings.Contains(command, r.AllocID)
		})
	}
	for _, p := range slices.Backward(family) {
		p.Signal(syscall.SIGKILL)
	}
	for _, p := range family {
		p.AwaitEnd(t)
	}

	_, shell = startDev(t, dir)
	repeated := s.finish(t, shell)
	require.NotEmpty(t, finished)
	for _, run := range finished {
		require.Len(t, run.Finished, 8)
		require.Empty(t, s.Run(t, run).Repeated)
	}
	require.Contains(t, []int{1, 2}, len(repeated), "only the chunks that were running")
}
