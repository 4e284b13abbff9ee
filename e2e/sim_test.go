// Package e2e uses simfleet as its users do, on real Nomad, Consul and S3.
package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// exact is an input whose result is the same however it is cut.
func exact(sets int, options ...string) string {
	return harness.Input(sets, append([]string{"deterministic=1", "iterations=50"}, options...)...)
}

// endless takes a second for each of its sets, and so outlasts any test.
func endless() string { return exact(2000, "standin_iteration_time=20ms") }

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(data)
}

// dispatchEnd waits for a dispatch of the users' job, and returns how it ended and what it printed.
func dispatchEnd(t *testing.T, c *harness.Cluster, jobID string) (status, output string) {
	t.Helper()
	var alloc *nomad.AllocationListStub
	harness.Until(t, jobID+" has ended", func() bool {
		allocs, _, err := c.Nomad.Jobs().Allocations(jobID, false, nil)
		if err != nil || len(allocs) == 0 {
			return false
		}
		alloc = allocs[0]
		return alloc.ClientStatus == nomad.AllocClientStatusComplete || alloc.ClientStatus == nomad.AllocClientStatusFailed
	})
	return alloc.ClientStatus, c.Must(t, "nomad", "alloc", "logs", "-stdout", alloc.ID) + c.Must(t, "nomad", "alloc", "logs", "-stderr", alloc.ID)
}

func TestSims(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2, OutsideS3: &testenv.SeaweedFS(t).S3Access})

	t.Run("a dispatch gives the report, from a plain or a gzipped payload", func(t *testing.T) {
		input := exact(12)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, err := io.WriteString(w, input)
		require.NoError(t, err)
		require.NoError(t, w.Close())
		for id, payload := range map[string]string{"plain": input, "gzipped": packed.String()} {
			jobID := c.Dispatch(t, harness.File(t, payload), "id="+id, "chunk_size=5")
			harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, id))
			status, output := dispatchEnd(t, c, jobID)
			require.Equal(t, nomad.AllocClientStatusComplete, status)
			require.Regexp(t, `(?m)^ +1 .* Set 12$`, output)
			require.Equal(t, id, c.Status(t, jobID).ID)
			require.Equal(t, 3, c.Status(t, id).ChunksDone)
		}
	})

	t.Run("a dispatch takes an uploaded input of 4 MB", func(t *testing.T) {
		var b strings.Builder
		b.WriteString(exact(0))
		sets := 0
		for ; b.Len() < 4<<20; sets++ {
			fmt.Fprintf(&b, "profileset.s%d=talents=%d%s\n", sets, sets, strings.Repeat("x", 900))
		}
		key := c.Must(t, "simfleet", "upload", harness.File(t, b.String()))
		got := c.Fetch(t, c.Dispatch(t, "", "input="+key))
		require.Len(t, got.Sets(t), sets)
		harness.RequireEqual(t, harness.Whole(t, b.String()), got)
	})

	t.Run("any chunk size gives one whole run", func(t *testing.T) {
		input := exact(7)
		for _, size := range []string{"0", "1", "3", "100"} {
			id := c.Must(t, "simfleet", "submit", harness.File(t, input), "--chunk-size", size)
			harness.RequireEqual(t, harness.Whole(t, input), c.Fetch(t, id))
		}
	})

	t.Run("run prints the ranking and saves the files", func(t *testing.T) {
		input, dir := exact(4), t.TempDir()
		out := c.Must(t, "simfleet", "run", "--id", "files", harness.File(t, input), "--out", dir, "--chunk-size", "2")
		require.Regexp(t, `(?m)^ +1 .* \+\d+\.\d+% +±\d+\.\d+% .* Set 4$`, out)
		require.Contains(t, out, "not real")
		require.Equal(t, input, read(t, dir, api.InputTXT))
		require.Regexp(t, `^name,dps_mean,.*\nHero,.*\nSet 4,`, read(t, dir, api.DataCSV))
		require.Contains(t, read(t, dir, api.OutputTXT), "Set 1")
		require.Regexp(t, `(?s)These numbers are not real.*"Set 4".*gear_haste_rating=`, read(t, dir, api.IndexHTML))

		c.Must(t, "simfleet", "fetch", "files", "--chunk", "2", "--out", dir)
		require.Contains(t, read(t, dir, api.ChunkInput), "Set 3")
		require.NotContains(t, read(t, dir, api.ChunkInput), "Set 2")
		require.Contains(t, read(t, dir, api.ChunkLog), "Simulating")
		require.Len(t, harness.ReadReport(t, filepath.Join(dir, api.ChunkReport)).Sets(t), 2)
		require.Regexp(t, `(?s)==> chunk 1 on spot-\d: finished.*==> chunk 2`, c.Must(t, "simfleet", "logs", "files"))
	})

	t.Run("an input without sets is one chunk", func(t *testing.T) {
		id := c.Must(t, "simfleet", "submit", harness.File(t, exact(0)))
		harness.RequireEqual(t, harness.Whole(t, exact(0)), c.Fetch(t, id))
		require.Equal(t, 1, c.Status(t, id).ChunksDone)
	})

	t.Run("options replace the input's precision", func(t *testing.T) {
		id := c.Must(t, "simfleet", "submit", harness.File(t, exact(3)), "--iterations", "77", "--chunk-size", "2")
		harness.RequireEqual(t, harness.Whole(t, exact(3, "iterations=77")), c.Fetch(t, id))
	})

	t.Run("the same ID is the same sim, or an error", func(t *testing.T) {
		c.Fetch(t, c.Must(t, "simfleet", "submit", harness.File(t, exact(2)), "--id", "same"))
		first := c.Status(t, "same")
		c.Must(t, "simfleet", "submit", harness.File(t, exact(2)), "--id", "same")
		require.Equal(t, first, c.Status(t, "same"))

		out := c.Exec(t, "simfleet", "submit", harness.File(t, exact(3)), "--id", "same")
		require.Equal(t, 2, out.Code)
		require.Contains(t, out.Stderr, "another input")
		jobID := c.Dispatch(t, harness.File(t, exact(3)), "id=same")
		status, _ := dispatchEnd(t, c, jobID)
		require.Equal(t, nomad.AllocClientStatusFailed, status)
		require.Equal(t, 2, c.Exec(t, "simfleet", "wait", jobID).Code, "the refused dispatch must not pass for the first sim")
	})

	t.Run("chunks run in parallel, show progress, and stop with the job", func(t *testing.T) {
		key := c.Must(t, "simfleet", "upload", harness.File(t, endless()))
		jobID := c.Dispatch(t, "", "id=stopped", "input="+key)
		c.Await(t, "stopped", "runs on both nodes, with an estimate", func(s api.Status) bool {
			nodes := map[string]bool{}
			for _, a := range s.Attempts {
				if a.Progress > 0 {
					nodes[a.Node] = true
				}
			}
			return len(nodes) == 2 && s.Progress > 0 && !s.ExpectedFinish.IsZero()
		})
		require.Contains(t, c.Must(t, "simfleet", "status"), "stopped")
		require.Contains(t, c.Must(t, "simfleet", "logs", "stopped"), ": running")
		c.Must(t, "nomad", "job", "stop", "-detach", jobID)
		out := c.Exec(t, "simfleet", "wait", "stopped")
		require.Equal(t, 1, out.Code)
		require.Contains(t, out.Stderr, "its Nomad job was stopped")
	})

	t.Run("with follow=false the job ends and the sim goes on", func(t *testing.T) {
		key := c.Must(t, "simfleet", "upload", harness.File(t, endless()))
		jobID := c.Dispatch(t, "", "input="+key, "follow=false")
		status, _ := dispatchEnd(t, c, jobID)
		require.Equal(t, nomad.AllocClientStatusComplete, status)
		require.False(t, c.Status(t, jobID).State.Ended())
		c.Must(t, "simfleet", "cancel", jobID)
		require.Equal(t, sim.Cancelled, c.Status(t, jobID).State)
	})

	t.Run("the job fails with its sim", func(t *testing.T) {
		status, output := dispatchEnd(t, c, c.Dispatch(t, harness.File(t, exact(2, "actions=no_such_spell"))))
		require.Equal(t, nomad.AllocClientStatusFailed, status)
		require.Contains(t, output, "no_such_spell")
	})

	t.Run("the CLI finds the dispatcher through Nomad", func(t *testing.T) {
		shell := harness.Shell{Vars: []string{"SIMFLEET_ADDR=", "NOMAD_ADDR=" + c.Server.Addr}}
		require.Equal(t, sim.Done, shell.Status(t, "files").State)
	})

	t.Run("mistakes exit 2 and say what is wrong", func(t *testing.T) {
		file := harness.File(t, exact(1))
		for want, args := range map[string][]string{
			"no such file":  {"run", "missing.simc"},
			"unknown flag":  {"run", file, "--fast"},
			"must be 1 to":  {"run", file, "--id", "a/b"},
			"no tier":       {"run", file, "--tier", "gold"},
			"with --dev":    {"run", file, "--nodes", "3"},
			"no sim":        {"wait", "nothing"},
			"numbered from": {"fetch", "files", "--chunk", "9"},
			"empty":         {"run", harness.File(t, "")},
		} {
			out := c.Exec(t, "simfleet", args...)
			require.Equal(t, 2, out.Code, "%v: %s", args, out.Stderr)
			require.Contains(t, out.Stderr, want)
		}
	})

	c.AwaitClean(t)
}
