package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/commands/doctor"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// patchedBuild returns a folder with a copy of a program, in which some bytes are replaced by as many others.
func patchedBuild(t *testing.T, program, old, patch string) string {
	t.Helper()
	require.Len(t, patch, len(old))
	content, folder := []byte(read(t, program)), t.TempDir()
	require.True(t, bytes.Contains(content, []byte(old)), "%s has no %q", program, old)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "simc"), bytes.ReplaceAll(content, []byte(old), []byte(patch)), 0o755))
	return folder
}

// standInBuild returns a folder with a stand-in that reports the given version, of eight
// characters, and with a bundled profile of an actor of that name.
func standInBuild(t *testing.T, version string) string {
	t.Helper()
	folder := patchedBuild(t, testenv.Binary(t, "simc-standin"), "stand-in", version)
	require.NoError(t, os.Mkdir(filepath.Join(folder, "profiles"), 0o755))
	profile := "rime=" + version + "\nlevel=80\nactions=frost_bolt\n"
	require.NoError(t, os.WriteFile(filepath.Join(folder, "profiles", "Bundled.simc"), []byte(profile), 0o644))
	return folder
}

// ranOn waits for a sim, and returns the versions that its chunks reported, and its actor's name.
func ranOn(t *testing.T, shell harness.Shell, id string) (versions []string, actor string) {
	t.Helper()
	dir := t.TempDir()
	shell.Must(t, "simfleet", "fetch", id, "--out", dir)
	var data struct {
		Sim      struct{ Players []struct{ Name string } }
		Simfleet struct{ Builds []string }
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, dir, api.DataJSON)), &data))
	for _, build := range data.Simfleet.Builds {
		versions = append(versions, strings.Fields(build)[0])
	}
	return versions, data.Sim.Players[0].Name
}

// The subtests build on each other.
func TestEngines(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("NOT TESTED: the builds of this test are patched ELF files")
	}
	own := filepath.Join(standInBuild(t, "nodesown"), "simc")
	c := harness.Start(t, devcluster.Config{Nodes: 2, Simc: own})
	bucket := harness.Bucket(t, c.S3.S3Access)
	awaitStored := func(t *testing.T, want int) {
		harness.Until(t, "S3 has only the builds that are kept", func() bool {
			stored := map[s3store.Build]bool{}
			for key, err := range bucket.Keys(t.Context(), s3store.BuildsPrefix) {
				require.NoError(t, err)
				stored[s3store.BuildOf(key)] = true
			}
			return len(stored) == want
		})
	}
	pause := func(t *testing.T, value string) {
		_, err := c.API.ChangeSetting(t.Context(), "paused", value)
		require.NoError(t, err)
	}
	first, second := standInBuild(t, "build_01"), standInBuild(t, "build_02")
	bundled := harness.File(t, "Bundled.simc\niterations=10\n")

	t.Run("a build that fails its trial is refused with the cause, and leaves nothing", func(t *testing.T) {
		// A program that is dynamically linked, and is not SimC.
		cat := patchedBuild(t, "/bin/cat", "libc.so.6", "libq.so.6")
		refused(t, c.Shell, "libq.so.6: cannot open shared object file", "simfleet", "engine", "add", "bad", cat)
		c.Must(t, "/bin/sh", "-c", `cp "$(ldd /bin/cat | grep -o '/[^ ]*/libc.so.6')" "$0/libq.so.6"`, cat)
		refused(t, c.Shell, "either this is not SimC", "simfleet", "engine", "add", "bad", cat)

		header := read(t, own)[:20]
		foreign := patchedBuild(t, own, header, header[:18]+"\xf3\x00")
		refused(t, c.Shell, "built for linux/riscv64, and the pool's nodes are linux/"+runtime.GOARCH, "simfleet", "engine", "add", "bad", foreign)
		refused(t, c.Shell, "no_such_option", "simfleet", "engine", "add", "bad", first, "--input", harness.File(t, "no_such_option.simc\n"))

		assert.Contains(t, c.Must(t, "simfleet", "engine", "list"), "There are no engines")
		awaitStored(t, 0)
		harness.Until(t, "no node is held", func() bool {
			health, err := c.API.Health(t.Context())
			return err == nil && health.Slots == 2
		})
	})

	t.Run("a sim keeps its build while the default changes", func(t *testing.T) {
		assert.Contains(t, c.Must(t, "simfleet", "engine", "add", "nightly", first, "--default", "--input", bundled), "It is the default")
		c.Must(t, "simfleet", "engine", "add", "next", second)

		// A set hangs once on each node, so the sim can get no further until the test ends those processes.
		trace, hanging := harness.NewTrace(t), []string{"Set 2", "Set 3"}
		input := exact(4, trace.Option())
		for _, set := range hanging {
			input += fmt.Sprintf("profileset.%q+=standin_fault=hang\nprofileset.%[1]q+=standin_fault_once=%s\n", set, filepath.Join(t.TempDir(), "hung"))
		}
		c.Must(t, "simfleet", "submit", harness.File(t, input), "--id", "running", "--chunk-size", "1")
		var hung []*harness.Target
		for _, set := range hanging {
			hung = append(hung, trace.AwaitTarget(t, func(r *harness.Run) bool { return slices.Contains(r.Begun, set) }))
		}
		pause(t, "true")
		c.Must(t, "simfleet", "submit", bundled, "--id", "cancelled")
		c.Must(t, "simfleet", "cancel", "cancelled")

		c.Must(t, "simfleet", "engine", "default", "next")
		refused(t, c.Shell, "in use by the sim running", "simfleet", "engine", "remove", "nightly")
		refused(t, c.Shell, "is the default", "simfleet", "engine", "remove", "next")
		c.Must(t, "simfleet", "submit", bundled, "--id", "later")
		changed := time.Now()
		for _, target := range hung {
			target.Simc.Signal(syscall.SIGKILL)
		}
		pause(t, "false")

		versions, _ := ranOn(t, c.Shell, "running")
		assert.Equal(t, []string{"build_01"}, versions)
		runs := trace.Runs(t)
		assert.True(t, runs[len(runs)-1].Started.After(changed), "a chunk has begun after the change")
		versions, actor := ranOn(t, c.Shell, "later")
		assert.Equal(t, []string{"build_02"}, versions)
		assert.Equal(t, "build_02", actor, "an include comes from the sim's engine")
	})

	t.Run("a retry has its build after a new leader and a new build of that name", func(t *testing.T) {
		assert.Contains(t, c.Must(t, "simfleet", "engine", "add", "nightly", second), "It replaces the build")
		before, err := c.API.Engines(t.Context())
		require.NoError(t, err)
		c.ReplaceLeader(t)
		after, err := c.API.Engines(t.Context())
		require.NoError(t, err)
		assert.Equal(t, before, after)

		pause(t, "true")
		c.Must(t, "simfleet", "submit", bundled, "--id", "orphan", "--engine", "nightly")
		c.Must(t, "simfleet", "cancel", "orphan")
		pause(t, "false")
		c.Must(t, "simfleet", "retry", "cancelled")
		versions, _ := ranOn(t, c.Shell, "cancelled")
		assert.Equal(t, []string{"build_01"}, versions)
	})

	t.Run("a node needs no SimC of its own", func(t *testing.T) {
		require.NoError(t, os.Rename(own, own+".away"))
		diagnose(t, c.Shell).expect(t, doctor.Engine, doctor.OK, "the default engine, next", "")
		require.NoError(t, os.Rename(own+".away", own))
	})

	t.Run("without engines all is as before, and nothing is left", func(t *testing.T) {
		c.Must(t, "simfleet", "engine", "remove", "nightly")
		awaitStored(t, 1)
		c.Must(t, "simfleet", "engine", "default", "--none")
		c.Must(t, "simfleet", "engine", "remove", "next")
		awaitStored(t, 0)
		refused(t, c.Shell, "no longer kept", "simfleet", "retry", "orphan")
		refused(t, c.Shell, `there is no engine "next"`, "simfleet", "submit", bundled, "--engine", "next")

		trace := harness.NewTrace(t)
		c.Must(t, "simfleet", "submit", harness.File(t, endless()+trace.Option()), "--id", "unpinned", "--chunk-size", "100")
		target := trace.AwaitTarget(t, func(*harness.Run) bool { return true })
		ticket := read(t, target.Ticket())
		assert.Contains(t, ticket, `"format":1,`)
		assert.NotContains(t, ticket, `"engine"`)
		running, err := target.Simc.Exe()
		require.NoError(t, err)
		assert.Equal(t, own, running)
		assert.Equal(t, sim.Engine{}, c.Status(t, "unpinned").Engine)
	})
}

// testOnlyAnOperatorChangesEngines is a part of TestASecuredCluster. It leaves the cluster without engines.
func testOnlyAnOperatorChangesEngines(t *testing.T, operator, user harness.Shell) {
	standIn := testenv.Binary(t, "simc-standin")
	operator.Must(t, "simfleet", "engine", "add", "nightly", standIn)
	for _, args := range [][]string{{"add", "mine", standIn}, {"default", "nightly"}, {"default", "--none"}, {"remove", "nightly"}} {
		refused(t, user, "only an operator", "simfleet", append([]string{"engine"}, args...)...)
	}
	var list api.Engines
	require.NoError(t, json.Unmarshal([]byte(user.Must(t, "simfleet", "engine", "list", "--json")), &list))
	require.Len(t, list.Engines, 1)
	assert.Empty(t, list.Default)

	user.Fetch(t, user.Dispatch(t, harness.File(t, exact(1)), "id=pinned", "engine=nightly"))
	assert.Equal(t, list.Engines[0].Hash, user.Status(t, "pinned").Engine.Hash)
	operator.Must(t, "simfleet", "engine", "remove", "nightly")
}
