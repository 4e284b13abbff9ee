//go:build hosts

package hosts

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
)

func TestTheREADMEDeploysASecuredCluster(t *testing.T) {
	n := newBareHosts(t, slices.Concat(servers, spotNodes)...)

	n.stage(t, "five commands reach a first sim", func(t *testing.T) {
		commands := readmeCommands(t)
		require.LessOrEqual(t, len(commands), 5)
		for _, command := range commands {
			require.False(t, strings.ContainsAny(command, ";&|"), "this is more than one command: %s", command)
		}
		t.Log(n.must(t, "exec 2>&1\n"+strings.Join(commands, "\n")))
		assert.NotEmpty(t, harness.ReadReport(t, filepath.Join(n.home, "result", "data.json")).Sim.Profilesets.Results)
	})

	n.stage(t, "it asks for tokens and certificates", func(t *testing.T) {
		for script, want := range map[string]string{
			"NOMAD_TOKEN= bin/simfleet list":                         "token",
			"SIMFLEET_CACERT= bin/simfleet list":                     "certificate",
			"NOMAD_TOKEN= nomad node status":                         "403",
			"NOMAD_CLIENT_CERT= NOMAD_CLIENT_KEY= nomad node status": "error",
			"CONSUL_HTTP_TOKEN= consul kv get simfleet/leader":       "403",
			"CONSUL_CLIENT_CERT= CONSUL_CLIENT_KEY= consul members":  "Error",
		} {
			assert.Contains(t, n.refused(t, ". cluster/env; "+script), want, script)
		}
		chunkJob := n.must(t, ". cluster/env; nomad job inspect -namespace simfleet simfleet-chunk")
		assert.Contains(t, chunkJob, `"Driver": "exec"`)
		assert.NotEmpty(t, n.on(t, spotNodes[0], "ls /var/lib/simfleet/engines")+n.on(t, spotNodes[1], "ls /var/lib/simfleet/engines"))
		assert.Empty(t, n.on(t, servers[0], "find /etc/simfleet -perm /077"))
	})
	if realEngine != "" {
		return // The rest needs the stand-in's exact numbers.
	}

	n.stage(t, "up again restarts nothing", func(t *testing.T) {
		const replicas = `. cluster/env; nomad job allocs -namespace simfleet -t '{{range .}}{{.ID}} {{.TaskStates.dispatcher.Restarts | println}}{{end}}' simfleet-dispatcher | sort`
		before := n.must(t, replicas)
		assert.NotContains(t, n.must(t, "bin/simfleet bootstrap up cluster "+oneThread), "started")
		assert.Equal(t, before, n.must(t, replicas))
	})

	n.stage(t, "a spot node that shuts down saves its finished sets", func(t *testing.T) {
		n.write(t, "saved.simc", slowInput(2000))
		n.must(t, simfleet("submit saved.simc --id saved --chunk-size 1000"))
		var running api.Attempt
		harness.Until(t, "a chunk has finished a set", func() bool {
			for _, attempt := range n.status(t, "saved").Attempts {
				if attempt.Progress*float64(attempt.Sets) > 2 {
					running = attempt
				}
			}
			return running.Node != ""
		})
		// Once the unit has stopped, systemd takes the network down.
		node := strings.Replace(running.Node, "host-", "10.0.0.", 1)
		n.on(t, node, "systemctl stop simfleet-shutdown; ip link set eth0 down")
		harness.Until(t, "the chunk has ended", func() bool {
			attempts := n.status(t, "saved").Attempts
			i := slices.IndexFunc(attempts, func(attempt api.Attempt) bool { return attempt.Chunk == running.Chunk })
			require.False(t, i >= 0 && attempts[i].Attempt > running.Attempt, "the chunk was lost, and runs again")
			return i < 0
		})
		n.on(t, node, "ip link set eth0 up")
		n.must(t, simfleet("cancel saved"))
	})

	n.stage(t, "a sim outlasts the loss of the leader's server", func(t *testing.T) {
		leader, err := url.Parse(strings.TrimSpace(n.must(t, ". cluster/env; consul kv get simfleet/leader")))
		require.NoError(t, err)
		n.submit(t, "survivor", 24, 6)
		harness.Until(t, "a chunk runs", func() bool { return n.status(t, "survivor").Progress > 0 })
		n.powerOff(t, leader.Hostname())
		n.requireWhole(t, "survivor", 24)
	})
}
