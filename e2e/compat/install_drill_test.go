//go:build drill

package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The cluster has ACLs and TLS, and a sim is running when the upgrade starts. The steps build on each other.
func TestDrillInstallOverTheRelease(t *testing.T) {
	c, ports, program := harness.StartSecured(t), testenv.Ports(t, 2), filepath.Join(t.TempDir(), "simfleet")
	deploy := func(v version) {
		content, err := os.ReadFile(v.binary)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(program+".new", content, 0o755))
		require.NoError(t, os.Rename(program+".new", program))
	}
	install := func(shell harness.Shell, flags ...string) string {
		out := shell.Exec(t, program, append([]string{"install"}, flags...)...)
		t.Logf("install %s\n%s%s", flags, out.Stderr, out.Stdout)
		require.Zero(t, out.Code)
		return out.Stderr + out.Stdout
	}
	c.Admin.Must(t, "consul", "acl", "policy", "create", "-name", "dispatcher", "-rules", "@"+filepath.Join(testenv.Root(t), "nomad/consul/dispatcher-policy.hcl"))
	withNewToken := func() harness.Shell {
		return c.Admin.With("CONSUL_HTTP_TOKEN=" + harness.Secret(t, c.Admin.Must(t, "consul", "acl", "token", "create", "-policy-name", "dispatcher")))
	}
	loseChunkJob := func() {
		c.Admin.Must(t, "nomad", "job", "stop", "-detach", "-purge", "-yes", "-namespace", "simfleet", "simfleet-chunk")
	}
	const inTurn = "Updating replica-1.\nUpdating replica-2.\n"
	changedSetting := regexp.MustCompile(`(?m)^[-+~] [a-z-]+: .*`)

	deploy(released(t))
	flags := []string{
		"--tls-cert", c.API.Cert, "--tls-key", c.API.Key, "--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]), "--tenant", "alice=premium",
		"--slot-network", "slot", "--threads", "1", "--memory", "777", "--simc", testenv.Binary(t, "simc-standin"),
	}
	install(withNewToken(), flags...)
	alice := c.Stranger.With("NOMAD_NAMESPACE=simfleet-alice",
		"NOMAD_TOKEN="+harness.Secret(t, c.Admin.Must(t, "nomad", "acl", "token", "create", "-policy", "simfleet-user-alice")))
	input := harness.Input(60, "deterministic=1", "iterations=20", "standin_iteration_time=25ms")
	alice.Must(t, program, "submit", harness.File(t, input), "--id", "long", "--chunk-size", "3")

	// The upgrade changes no setting. This shell has Consul's management token.
	deploy(current(t))
	changes := changedSetting.FindAllString(install(c.Admin, "--dry-run"), -1)
	require.Len(t, changes, 1)
	assert.Contains(t, changes[0], "+ program: ")

	// The release kept no record, so a lost chunk job has only its copy, which cannot choose raw_exec.
	loseChunkJob()
	refusal := c.Admin.Exec(t, program, "install")
	assert.Equal(t, 2, refusal.Code)
	assert.Contains(t, refusal.Stderr, "give --driver")
	assert.Contains(t, install(c.Admin, "--driver", "raw_exec"), inTurn)
	assert.Contains(t, c.Admin.Must(t, "nomad", "job", "inspect", "-namespace", "simfleet", "simfleet-chunk"), `"MemoryMB": 777`)
	assert.Contains(t, install(c.Admin, flags...), "Nothing differs", "the release's command line")

	rotation := install(withNewToken())
	assert.Contains(t, rotation, "~ secret CONSUL_HTTP_TOKEN\n")
	assert.Contains(t, rotation, inTurn)
	assert.Contains(t, install(c.Admin, "--restart"), inTurn)

	loseChunkJob()
	alice.Must(t, program, "submit", harness.File(t, harness.Input(1)), "--id", "waits")
	harness.Until(t, "the queue has the alarm", func() bool { return strings.Contains(alice.Must(t, program, "queue"), "is missing") })
	assert.NotContains(t, install(c.Admin), "Updating")
	harness.RequireEqual(t, harness.Whole(t, input, "standin_iteration_time=0"), alice.Fetch(t, "long"))
	alice.Must(t, program, "wait", "waits")
	harness.Until(t, "the alarm ends", func() bool { return !strings.Contains(alice.Must(t, program, "queue"), "is missing") })
}
