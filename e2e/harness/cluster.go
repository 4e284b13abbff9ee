// Package harness gives end-to-end tests and benchmarks a real local cluster, and the
// means to use it as a user would.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// Patience is how long any wait lasts before its test fails. It is not a goal for speed.
const Patience = 3 * time.Minute

// pollInterval is the pause between two checks of a condition.
const pollInterval = 20 * time.Millisecond

// Cluster is a local cluster that ends with its test.
type Cluster struct {
	*devcluster.Cluster
	Shell
	API   *api.Client
	Nomad *nomad.Client
	KV    *consul.KV
}

// Start runs a cluster. By default each node has one thread and runs the stand-in engine.
func Start(t testing.TB, cfg devcluster.Config) *Cluster {
	t.Helper()
	cfg.Dir, cfg.Binary, cfg.Threads = t.TempDir(), testenv.Binary(t, "simfleet"), max(cfg.Threads, 1)
	if cfg.Simc == "" {
		cfg.Simc = testenv.Binary(t, "simc-standin")
	}
	local, err := devcluster.Start(t.Context(), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, local.Close()) })
	c := &Cluster{Cluster: local, Shell: Shell{Vars: local.Env()}, API: api.NewClient(Patience, local.Addrs()...)}
	c.Nomad, err = nomad.NewClient(&nomad.Config{Address: local.Server.Addr})
	require.NoError(t, err)
	client, err := consul.NewClient(&consul.Config{Address: local.Consul.Addr})
	require.NoError(t, err)
	c.KV = client.KV()
	Until(t, "the dispatcher sees every node", func() bool {
		health, err := c.API.Health(t.Context())
		return err == nil && health.Slots == cfg.Nodes
	})
	return c
}

// Until waits for a condition.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(pollInterval) {
		require.False(t, time.Now().After(deadline), "gave up waiting until %s", what)
	}
}

// Await waits until a sim's status satisfies a condition, and returns that status.
func (c *Cluster) Await(t testing.TB, id, what string, holds func(api.Status) bool) (status api.Status) {
	t.Helper()
	Until(t, "sim "+id+" "+what, func() bool {
		var err error
		status, err = c.API.Status(t.Context(), id, 0)
		if err == nil && !holds(status) {
			require.False(t, status.State.Ended(), "sim %s ended before it %s: %s %s", id, what, status.State, status.Reason)
			return false
		}
		return err == nil
	})
	return status
}

// ChunkJobs lists the dispatches of the chunk job that Nomad holds.
func (c *Cluster) ChunkJobs(t testing.TB) []*nomad.JobListStub {
	t.Helper()
	jobs, _, err := c.Nomad.Jobs().PrefixList(nomadclient.ChunkJob + "/")
	require.NoError(t, err)
	return jobs
}

// AwaitClean waits until no sim has left anything in Nomad or Consul.
func (c *Cluster) AwaitClean(t testing.TB) {
	t.Helper()
	Until(t, "Nomad has no chunk jobs and Consul no sims", func() bool {
		keys, _, err := c.KV.Keys(consulstore.SimsPrefix, "", nil)
		return err == nil && len(keys) == 0 && len(c.ChunkJobs(t)) == 0
	})
}

// Shell runs commands with a cluster's variables.
type Shell struct{ Vars []string }

// Output is how a command ended.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// Exec runs a program: "simfleet", a tool such as "nomad", or a path.
func (s Shell) Exec(t testing.TB, program string, args ...string) Output {
	t.Helper()
	switch {
	case program == "simfleet":
		program = testenv.Binary(t, program)
	case !filepath.IsAbs(program):
		program = testenv.Tool(t, program)
	}
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir, cmd.Stdout, cmd.Stderr = append(os.Environ(), s.Vars...), t.TempDir(), &stdout, &stderr
	if err := cmd.Run(); ctx.Err() != nil || !errors.As(err, new(*exec.ExitError)) {
		require.NoError(t, err, "%s %v\n%s", program, args, &stderr)
	}
	return Output{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Must is Exec for a command that has to succeed. It returns stdout, trimmed.
func (s Shell) Must(t testing.TB, program string, args ...string) string {
	t.Helper()
	out := s.Exec(t, program, args...)
	require.Zero(t, out.Code, "%s %v\n%s%s", program, args, out.Stdout, out.Stderr)
	return strings.TrimSpace(out.Stdout)
}

// Dispatch runs `nomad job dispatch` on the users' job, and returns the new
// job's ID. file may be empty.
func (s Shell) Dispatch(t testing.TB, file string, meta ...string) string {
	t.Helper()
	args := []string{"job", "dispatch", "-detach"}
	for _, m := range meta {
		args = append(args, "-meta", m)
	}
	args = append(args, nomadclient.UserJob)
	if file != "" {
		args = append(args, file)
	}
	first, _, _ := strings.Cut(s.Must(t, "nomad", args...), "\n")
	return strings.TrimSpace(first[strings.Index(first, "=")+1:])
}

// Fetch waits for a sim and returns its report.
func (s Shell) Fetch(t testing.TB, id string) Report {
	t.Helper()
	dir := t.TempDir()
	s.Must(t, "simfleet", "fetch", id, "--out", dir)
	return ReadReport(t, filepath.Join(dir, api.DataJSON))
}

// Status returns what `simfleet status --json` prints.
func (s Shell) Status(t testing.TB, id string) (status api.Status) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(s.Must(t, "simfleet", "status", id, "--json")), &status))
	return status
}
