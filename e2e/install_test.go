package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestInstallOnSeparateAgents(t *testing.T) {
	t.Parallel()
	nomad, consul, s3, ports := testenv.Nomad(t), testenv.Consul(t), testenv.SeaweedFS(t), testenv.Ports(t, 2)
	shell := harness.Shell{Vars: []string{
		"SIMFLEET_ADDR=", "NOMAD_ADDR=" + nomad.Addr, "CONSUL_HTTP_ADDR=" + consul.Addr,
		"AWS_ENDPOINT_URL=" + s3.Endpoint, "AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey,
	}}
	install := func(simc string) {
		shell.Must(t, "simfleet", "install", "--node-pool", "default", "--threads", "1", "--simc", simc, "--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]))
	}
	input := exact(6)

	// A real cluster never falls back to the stand-in, though it lies beside simfleet.
	install("/no/such/simc")
	shell.Dispatch(t, harness.File(t, input), "id=x", "chunk_size=6")
	out := shell.Exec(t, "simfleet", "wait", "x")
	require.Equal(t, 1, out.Code)
	require.Contains(t, out.Stderr, "/no/such/simc")

	install(testenv.Binary(t, "simc-standin"))
	shell.Must(t, "simfleet", "retry", "x")
	harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "x"))
	shell.Dispatch(t, harness.File(t, input), "id=y", "chunk_size=2")
	harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "y"))
}

func TestALoneBinaryRunsASim(t *testing.T) {
	t.Parallel()
	program, err := os.ReadFile(testenv.Binary(t, "simfleet"))
	require.NoError(t, err)
	dir, tools := t.TempDir(), t.TempDir()
	lone := filepath.Join(dir, "simfleet")
	require.NoError(t, os.WriteFile(lone, program, 0o755))
	for _, tool := range []string{"nomad", "consul"} {
		require.NoError(t, os.Symlink(testenv.Tool(t, tool), filepath.Join(tools, tool)))
	}
	shell := harness.Shell{Vars: []string{"PATH=" + tools + ":/usr/bin:/bin:/usr/sbin:/sbin"}}
	input := exact(5)
	shell.Must(t, lone, "run", harness.File(t, input), "--dev", "--nodes", "1", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin"), "--out", dir)
	harness.RequireEqual(t, harness.Whole(t, input), harness.ReadReport(t, filepath.Join(dir, api.DataJSON)))
}

func TestALocalClusterOutlivesAClosedPipeAndAHangUpUnderNohup(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	reader, pipe, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	defer pipe.Close()
	cmd := exec.CommandContext(t.Context(), "nohup", testenv.Binary(t, "simfleet"), "run", harness.File(t, exact(1)),
		"--dev", "--dir", dir, "--nodes", "1", "--simc", testenv.Binary(t, "simc-standin"), "--out", dir)
	cmd.Stderr = pipe
	require.NoError(t, cmd.Start())
	harness.Until(t, "the cluster is starting", func() bool {
		_, err := os.Stat(filepath.Join(dir, "cluster"))
		return err == nil
	})
	require.NoError(t, cmd.Process.Signal(syscall.SIGHUP))

	require.NoError(t, cmd.Wait())
	require.FileExists(t, filepath.Join(dir, api.DataJSON))
	require.NoFileExists(t, filepath.Join(dir, "env"), "the cluster was not shut down")
}
