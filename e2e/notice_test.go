package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/cloudtest"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

func TestANoticeKeepsTheFinishedSets(t *testing.T) {
	hook := filepath.Join(t.TempDir(), "hook")
	require.NoError(t, os.WriteFile(hook, []byte("#!/bin/sh\necho \"$SIMFLEET_NODE_ID\" >>\"$0.out\"\n"), 0o755))
	t.Parallel()
	cloud, c := cloudtest.NewEC2(t), harness.Start(t, devcluster.Config{Nodes: 2})

	// The nodes would share the one fake instance, so only the first gets the
	// watcher and the chunk. The second then plays its replacement.
	nodes, _, err := c.Nomad.NodePools().ListNodes("spot", nil)
	require.NoError(t, err)
	require.Len(t, nodes, 2)
	doomed, replacement := nodes[0], nodes[1]
	_, err = c.Nomad.Nodes().ToggleEligibility(replacement.ID, false, nil)
	require.NoError(t, err)
	job, err := c.Nomad.Jobs().ParseHCLOpts(&nomad.JobsParseRequest{JobHCL: jobs.SpotWatch, Variables: `
		cloud                = "aws"
		metadata_addr        = "` + cloud.MetadataAddr + `"
		autoscaling_endpoint = "` + cloud.AutoScalingAddr + `"
		nomad_addr           = "` + c.Server.Addr + `"
		binary               = "` + testenv.Binary(t, "simfleet") + `"
		hook                 = "` + hook + `"
	`})
	require.NoError(t, err)
	_, _, err = c.Nomad.Jobs().Register(job.Constrain(nomad.NewConstraint("${node.unique.id}", "=", doomed.ID)), nil)
	require.NoError(t, err)
	harness.Until(t, "the watcher asks for a notice", func() bool { return cloud.Asked(cloudtest.Action) > 0 })

	// The hang keeps a set in progress for longer than the notice allows.
	hung := filepath.Join(t.TempDir(), "hung")
	s := submitTraced(t, c.Shell, 1, "standin_fault_once="+hung, `profileset."Set 5"+=standin_fault=hang`)
	target := s.AwaitTarget(t, func(*harness.Run) bool {
		_, err := os.Stat(hung)
		return err == nil
	})
	require.Equal(t, doomed.Name, target.Node)
	saveFrom := time.Now().Add(4 * time.Second).Truncate(time.Second)
	deadline := saveFrom.Add(30 * time.Second).UTC()
	cloud.Notify(deadline)

	harness.Until(t, "the detach is requested", func() bool { return len(cloud.Detaches()) > 0 })
	target.Worker.AwaitEnd(t)
	assert.False(t, time.Now().Before(saveFrom), "the chunk was stopped while it had time to finish")
	_, err = c.Nomad.Nodes().ToggleEligibility(replacement.ID, true, nil)
	require.NoError(t, err)

	s.finish(t, c.Shell)
	interrupted := s.Run(t, target.Run)
	assert.NotEmpty(t, interrupted.Finished)
	assert.Equal(t, []string{"Set 5"}, interrupted.Repeated, "only the set in progress runs again")
	for _, run := range s.Runs(t) {
		assert.True(t, run.Node == replacement.Name || !run.Started.After(interrupted.Started), "a chunk was placed after the notice")
	}
	assert.Equal(t, "false", cloud.Detaches()[0].Form.Get("ShouldDecrementDesiredCapacity"))
	harness.Until(t, "the hook has run, and the servers know of the notice", func() bool {
		said, _ := os.ReadFile(hook + ".out")
		node, _, err := c.Nomad.Nodes().Info(doomed.ID, nil)
		return string(said) == doomed.ID+"\n" && err == nil && node.Meta[nomadclient.MetaNotice] == deadline.Format(time.RFC3339)
	})
	watchers, err := c.Tasks(jobs.SpotWatchID)
	require.NoError(t, err)
	assert.Len(t, watchers, 1, "the drain spares the watcher")
}

func TestTheWatcherNeedsOnlyTheTaskAPISocket(t *testing.T) {
	t.Parallel()
	// Under t.TempDir the socket's path would be too long.
	dir, err := os.MkdirTemp("/tmp", "watch")
	require.NoError(t, err)
	ports := testenv.Ports(t, 3)
	server := agents.NewNomadDev(testenv.Tool(t, "nomad"), dir, agents.NomadPorts{HTTP: ports[0], RPC: ports[1], Serf: ports[2]})
	t.Cleanup(func() { assert.NoError(t, errors.Join(server.Close(), os.RemoveAll(dir))) })
	require.NoError(t, server.Start(t.Context()))

	gce := cloudtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "TRUE") })
	shell := harness.Shell{Vars: []string{"NOMAD_ADDR=" + server.Addr}}
	shell.Must(t, "nomad", "job", "run", "-detach", "-var", "cloud=gce", "-var", "metadata_addr="+gce, "-var", "node_pool=default",
		"-var", "nomad_addr="+cloudtest.Serve(t, http.NotFound), "-var", "binary="+testenv.Binary(t, "simfleet"),
		filepath.Join(testenv.Root(t), "jobs", "simfleet-spot-watch.nomad.hcl"))
	client, err := nomad.NewClient(&nomad.Config{Address: server.Addr})
	require.NoError(t, err)
	harness.Until(t, "the node takes no more work", func() bool {
		nodes, _, err := client.Nodes().List(nil)
		return err == nil && nodes[0].SchedulingEligibility == nomad.NodeSchedulingIneligible
	})
}
