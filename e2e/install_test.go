package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestInstallOnSeparateAgents(t *testing.T) {
	t.Parallel()
	nomad, consul, s3, ports := testenv.Nomad(t), testenv.Consul(t), testenv.SeaweedFS(t), testenv.Ports(t, 2)
	shell := harness.Shell{Vars: []string{
		"SIMFLEET_ADDR=", "NOMAD_ADDR=" + nomad.Addr, "CONSUL_HTTP_ADDR=" + consul.Addr,
		"AWS_ENDPOINT_URL=" + s3.Endpoint, "AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey,
	}}
	input := exact(6)

	// A real cluster never falls back to the stand-in, though it lies beside simfleet.
	shell.Must(t, "simfleet", "install", "--node-pool", "default", "--threads", "1", "--simc", "/no/such/simc",
		"--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]), "--public-url", "https://sims.example/")
	shell.Dispatch(t, harness.File(t, input), "id=x", "chunk_size=6")
	out := shell.Exec(t, "simfleet", "wait", "x")
	require.Equal(t, 1, out.Code)
	require.Contains(t, out.Stderr, "/no/such/simc")

	shell.Must(t, "simfleet", "install", "--simc", testenv.Binary(t, "simc-standin"))
	shell.Must(t, "simfleet", "retry", "x")
	harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "x"))
	shell.Dispatch(t, harness.File(t, input), "id=y", "chunk_size=2")
	harness.RequireEqual(t, harness.Whole(t, input), shell.Fetch(t, "y"))

	t.Run("a shared link has the public URL, whose host is allowed", func(t *testing.T) {
		path, public := strings.CutPrefix(strings.TrimSpace(shell.Must(t, "simfleet", "share", "y")), "https://sims.example/")
		require.True(t, public, path)
		for _, port := range ports {
			code, _ := answerTo(t, http.DefaultClient, http.MethodGet, agents.URL(port)+"/"+path, "Host", "sims.example")
			assert.Equal(t, http.StatusOK, code)
			// This is the page's request, through a proxy that replaces the Host header.
			_, body := answerTo(t, http.DefaultClient, http.MethodPost, agents.URL(port)+"/v1/sims/y/share", "Origin", "https://sims.example")
			assert.JSONEq(t, fmt.Sprintf(`{"path": "/%s", "url": "https://sims.example/%[1]s"}`, path), body)
		}
	})

	t.Run("what counts as named", func(t *testing.T) {
		const nothing = "Nothing differs from what is installed."
		otherKeys := []string{"AWS_ACCESS_KEY_ID=other", "AWS_SECRET_ACCESS_KEY=hunter2"}
		noKeys := []string{"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY=", "AWS_PROFILE=sims"}
		for _, test := range []struct {
			vars                  []string
			flags, change, notice string
		}{
			{otherKeys, "", nothing, "do not open the bucket"},
			{append(otherKeys, "AWS_SESSION_TOKEN=hunter2"), "", nothing, "keys are temporary"},
			{noKeys, "", nothing, "--take-secrets"},
			{noKeys, "--take-secrets", "+ AWS_PROFILE: sims", ""},
			{[]string{"SIMFLEET_S3_INSTANCE_ROLE=true"}, "", "- secret AWS_SECRET_ACCESS_KEY", ""},
			{[]string{"SIMFLEET_BUCKET=other", "NOMAD_ADDR=" + harness.NewLink(t, nomad.Addr).URL, "NOMAD_TLS_SERVER_NAME=laptop"}, "", nothing, "give --bucket"},
			{nil, "--bucket other", "~ bucket: simfleet -> other", ""},
			{nil, "--nomad-addr http://127.0.0.1:1 --connect " + nomad.Addr, "-> http://127.0.0.1:1\n", ""},
			{nil, "--threads 0", "- threads: 1", ""},
			{nil, "--reset public-url", "- public-url: https://sims.example", ""},
		} {
			out := shell.With(test.vars...).Exec(t, "simfleet", append([]string{"install", "--dry-run"}, strings.Fields(test.flags)...)...)
			require.Zero(t, out.Code, out.Stderr)
			assert.Contains(t, out.Stdout, test.change, test)
			assert.Contains(t, out.Stderr, test.notice, test)
			assert.NotContains(t, out.Stdout+out.Stderr, "hunter2")
		}
		exists, err := testenv.S3Client(t, s3.S3Access).BucketExists(t.Context(), "other")
		require.NoError(t, err)
		assert.False(t, exists, "a dry run creates no bucket")
		assert.Equal(t, 1, shell.With(otherKeys...).Exec(t, "simfleet", "install", "--take-secrets").Code)
	})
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
