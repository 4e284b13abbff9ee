package spotwatch

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/testsupport/cloudtest"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const patience, tick = time.Minute, 20 * time.Millisecond

// node is a real Nomad node, and the configuration of its watcher.
type node struct {
	Config
	logFile string
}

func newNode(t *testing.T, s Settings) *node {
	client, err := nomad.NewClient(&nomad.Config{Address: testenv.Nomad(t).Addr})
	require.NoError(t, err)
	nodes, _, err := client.Nodes().List(nil)
	require.NoError(t, err)
	return &node{Config: Config{Settings: s, Nomad: client, NodeID: nodes[0].ID, StateDir: t.TempDir(), Poll: tick, HookTimeout: patience}}
}

// watch starts a watcher with a new log.
func (n *node) watch(t *testing.T) (stop func()) {
	log, err := os.CreateTemp(t.TempDir(), "log")
	require.NoError(t, err)
	n.logFile, n.Log = log.Name(), hclog.New(&hclog.LoggerOptions{Output: log})
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		defer log.Close()
		assert.NoError(t, Run(ctx, n.Config))
	})
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func (n *node) awaitLog(t *testing.T, lines ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		log, _ := os.ReadFile(n.logFile)
		for _, line := range lines {
			assert.Contains(c, string(log), line)
		}
	}, patience, tick)
}

func done(step string) string { return fmt.Sprintf("done: step=%q", step) }

func (n *node) state(t *testing.T) (info *nomad.Node, meta map[string]string) {
	info, _, err := n.Nomad.Nodes().Info(n.NodeID, nil)
	require.NoError(t, err)
	live, err := n.Nomad.Nodes().Meta().Read(n.NodeID, nil)
	require.NoError(t, err)
	return info, live.Meta
}

// script returns a hook, and a function that gives what it has written to $OUT.
// Scripts are written before t.Parallel: a fork elsewhere would keep the file open, and so unable to run.
func script(t *testing.T, body string) (path string, output func() string) {
	path = filepath.Join(t.TempDir(), "my hook")
	require.NoError(t, os.WriteFile(path, []byte("#!/bin/sh\nOUT=\"$0.out\"\n"+body+"\n"), 0o755))
	return path, func() string {
		out, _ := os.ReadFile(path + ".out")
		return string(out)
	}
}

func TestOnEC2ARecommendationOnlyMarksTheNodeAndANoticeEmptiesIt(t *testing.T) {
	hook, hookSaid := script(t, `echo "$SIMFLEET_CLOUD $SIMFLEET_DEADLINE" >>"$OUT"`)
	t.Parallel()
	cloud := cloudtest.NewEC2(t)
	n := newNode(t, Settings{Cloud: AWS, MetadataAddr: cloud.MetadataAddr, AutoScalingEndpoint: cloud.AutoScalingAddr, Hook: hook})
	cloud.Set(cloudtest.Action, "<html>")
	cloud.Set(cloudtest.Rebalance, `{"noticeTime": "2026-10-27T08:22:00Z"}`)
	stop := n.watch(t)
	n.awaitLog(t, done("mark the node as at risk"), "cannot tell whether there is a notice")
	info, meta := n.state(t)
	assert.Equal(t, "true", meta[nomadclient.MetaAtRisk])
	assert.NotContains(t, meta, nomadclient.MetaNotice)
	assert.Equal(t, nomad.NodeSchedulingEligible, info.SchedulingEligibility)
	assert.Empty(t, cloud.Detaches())
	assert.Empty(t, hookSaid())

	deadline := time.Now().Add(ec2NoticePeriod)
	cloud.Throttle(3)
	cloud.Notify(deadline)
	for range 2 { // The second watcher is a restart.
		n.awaitLog(t, done("drain the node"), done("mark the node"), done("detach the instance"), done("run the hook"), done("flush the logs"))
		info, meta = n.state(t)
		assert.Equal(t, nomad.NodeSchedulingIneligible, info.SchedulingEligibility)
		assert.Equal(t, formatTime(deadline), meta[nomadclient.MetaNotice])
		assert.Equal(t, formatTime(deadline), info.LastDrain.Meta[nomadclient.MetaNotice])
		assert.Len(t, cloud.Detaches(), 1)
		assert.Equal(t, "aws "+formatTime(deadline)+"\n", hookSaid())
		stop()
		stop = n.watch(t)
	}
}

func TestOnGCEARestartKeepsTheDeadlineAndAHungHookDelaysNothing(t *testing.T) {
	hook, _ := script(t, "sleep 600")
	t.Parallel()
	addr := cloudtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "TRUE") })
	n := newNode(t, Settings{Cloud: GCE, MetadataAddr: addr, Hook: hook})
	first := formatTime(time.Now().Add(20 * time.Second))
	require.NoError(t, os.WriteFile(filepath.Join(n.StateDir, deadlineFile), []byte(first), 0o644))
	stop := n.watch(t)
	n.awaitLog(t, done("drain the node"), done("mark the node"))
	info, meta := n.state(t)
	assert.Equal(t, nomad.NodeSchedulingIneligible, info.SchedulingEligibility)
	assert.Equal(t, first, meta[nomadclient.MetaNotice])

	stop()
	n.HookTimeout = tick
	n.watch(t)
	n.awaitLog(t, "my hook was killed before it ended")
}

func TestWithoutNomadAndPastTheDeadlineTheOtherStepsGoOn(t *testing.T) {
	flush, flushSaid := script(t, `echo flushed >>"$OUT"`)
	t.Parallel()
	cloud, logs := cloudtest.NewEC2(t), t.TempDir()
	require.NoError(t, syscall.Mkfifo(filepath.Join(logs, ".worker.stdout.fifo"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(logs, "worker.stdout.0"), nil, 0o600))
	client, err := nomad.NewClient(&nomad.Config{Address: cloudtest.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "No cluster leader", http.StatusInternalServerError)
	})})
	require.NoError(t, err)
	n := &node{Config: Config{
		Settings: Settings{Cloud: AWS, MetadataAddr: cloud.MetadataAddr, AutoScalingEndpoint: cloud.AutoScalingAddr, Hook: "/no/such/hook", FlushHook: flush},
		Nomad:    client, NodeID: "a-node", StateDir: t.TempDir(), Logs: filepath.Join(logs, "*"), Poll: tick, HookTimeout: patience,
	}}
	cloud.Notify(time.Now().Add(-time.Minute))
	n.watch(t)
	n.awaitLog(t, `failed, trying again: step="drain the node"`, `gave up: step="run the hook"`, done("detach the instance"), done("flush the last logs"))
	assert.Len(t, cloud.Detaches(), 1)
	assert.Equal(t, strings.Repeat("flushed\n", 2), flushSaid())
}
