//go:build drill

package install_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	nomadapi "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
	"github.com/simfleet/simfleet/nomad"
)

// Each case has a client whose templates give up after seconds instead of minutes.
func TestDrillTheDispatcherOutlivesNomadsServers(t *testing.T) {
	const impatient = "client {\n template {\n block_query_wait = \"1s\"\n nomad_retry {\n attempts = 1\n }\n }\n}\n"
	server := testenv.Nomad(t)
	client, err := nomadapi.NewClient(&nomadapi.Config{Address: server.Addr})
	require.NoError(t, err)
	start := func(name, jobspec string, configs ...string) *agents.Nomad {
		dir := t.TempDir()
		script := fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" -node-pool=%s", testenv.Tool(t, "nomad"), name)
		for i, content := range configs {
			path := filepath.Join(dir, fmt.Sprintf("%d.hcl", i))
			require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
			script += fmt.Sprintf(" -config=%q", path)
		}
		require.NoError(t, os.WriteFile(filepath.Join(dir, "nomad"), []byte(script), 0o755))
		node := agents.NewNomadClient(filepath.Join(dir, "nomad"), name, t.TempDir(), agents.ClientConfig{HTTPPort: testenv.Ports(t, 1)[0], ServerPort: server.RPCPort()})
		t.Cleanup(func() { assert.NoError(t, node.Close()) })
		require.NoError(t, node.Start(t.Context()))
		require.NoError(t, server.AwaitNode(t.Context(), name))

		_, err := client.Namespaces().Register(&nomadapi.Namespace{Name: name}, nil)
		require.NoError(t, err)
		inNamespace := &nomadapi.WriteOptions{Namespace: name}
		_, _, err = client.Variables().Create(&nomadapi.Variable{Path: secretsPath, Items: nomadapi.VariableItems{"A": "b"}}, inNamespace)
		require.NoError(t, err)
		job, err := client.Jobs().ParseHCLOpts(&nomadapi.JobsParseRequest{
			JobHCL:    strings.Replace(jobspec, `node_pool = "default"`, fmt.Sprintf("node_pool = %q", name), 1),
			Variables: fmt.Sprintf("binary = %q\nports = %d\ns3_endpoint = \"none\"\nreplicas_per_node = 1\n", testenv.Binary(t, "jobprobe"), testenv.Ports(t, 1)),
		})
		require.NoError(t, err)
		_, _, err = client.Jobs().Register(job, inNamespace)
		require.NoError(t, err)
		require.Eventually(t, func() bool { return len(pids(t, node)) == 1 }, patience, tick)
		return node
	}
	watching := regexp.MustCompile(`(?m)^ *(once|change_mode) .*`).ReplaceAllString(jobs.Dispatcher, "")
	survivors := []*agents.Nomad{start("shipped", jobs.Dispatcher, impatient), start("patient", watching, impatient, nomad.Templates)}
	victim := start("watching", watching, impatient)

	require.NoError(t, server.Close())
	require.Eventually(t, func() bool { return len(pids(t, victim)) == 0 }, 2*patience, tick, "templates that watch get their task killed")
	assert.Never(t, func() bool { return len(pids(t, survivors[0]))+len(pids(t, survivors[1])) < 2 }, 15*time.Second, time.Second)
}
