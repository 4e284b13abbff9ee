package target_test

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/local"
	"github.com/simfleet/simfleet/autoscaler-plugin/target"
	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const patience, poll = 2 * time.Minute, 50 * time.Millisecond

// block is a policy's target block, with further keys.
func block(more map[string]string) map[string]string {
	b := map[string]string{"provider": "aws", "groups": "spot, on-demand"}
	maps.Copy(b, more)
	return b
}

// rig takes the agent's place before a target that has a real Nomad and real nodes.
type rig struct {
	*testing.T
	server *agents.Nomad
	nomad  *nomad.Client
	cloud  *watchedCloud
	target *target.Target
	block  map[string]string
}

// watchedCloud counts the target's steps, and records what it mirrors.
type watchedCloud struct {
	*local.Provider
	looks  atomic.Int64
	floors atomic.Pointer[[]cloud.Floor]
}

func (c *watchedCloud) Describe(ctx context.Context, group string) (cloud.Group, error) {
	c.looks.Add(1)
	return c.Provider.Describe(ctx, group)
}

func (c *watchedCloud) MirrorFloors(_ context.Context, _ string, floors []cloud.Floor) error {
	c.floors.Store(&floors)
	return nil
}

// newRig's nodes join the server on joinPort, or if that is 0 its own.
func newRig(t *testing.T, joinPort int) *rig {
	r := &rig{T: t, server: testenv.Nomad(t)}
	var err error
	r.nomad, err = nomad.NewClient(&nomad.Config{Address: r.server.Addr})
	require.NoError(t, err)
	if joinPort == 0 {
		joinPort = r.server.RPCPort()
	}
	provider, err := local.New(local.Config{
		Dir: t.TempDir(), Nomad: testenv.Tool(t, "nomad"), ServerPort: joinPort, Ports: testenv.Ports(t, 3), Groups: []string{"spot"},
	}, hclog.NewNullLogger())
	require.NoError(t, err)
	r.cloud = &watchedCloud{Provider: provider}
	t.Cleanup(func() {
		r.target.Close()
		assert.NoError(t, provider.SetDesired(context.Background(), "spot", 0))
		for _, id := range r.instances() {
			assert.NoError(t, provider.Terminate(context.Background(), "spot", id))
		}
	})
	return r
}

// start replaces the target with a new one, as a restart of the agent does.
func (r *rig) start(keys map[string]string) {
	if r.target != nil {
		r.target.Close()
	}
	r.block = block(keys)
	r.block["groups"] = "spot"
	r.target = target.New(hclog.New(&hclog.LoggerOptions{Output: r.Output()}),
		func(context.Context, policy.Target, hclog.Logger) (cloud.Provider, error) { return r.cloud, nil })
	require.NoError(r, r.target.SetConfig(map[string]string{"nomad_address": r.server.Addr}))
}

func (r *rig) status() *sdk.TargetStatus {
	status, err := r.target.Status(r.block)
	require.NoError(r, err)
	return status
}

func (r *rig) scale(count int64) {
	r.Helper()
	r.until("the target is ready", func() bool { return r.status().Ready })
	require.NoError(r, r.target.Scale(sdk.ScalingAction{Count: count}, r.block))
}

// until evaluates, as the agent does, until a condition holds.
func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(poll) {
		require.True(r, time.Now().Before(deadline), "gave up waiting until %s", what)
		r.status()
	}
}

// steps lets the target take enough steps to retire a node and end it.
func (r *rig) steps() {
	r.Helper()
	goal := r.cloud.looks.Load() + 4
	r.until("the target has taken some steps", func() bool { return r.cloud.looks.Load() >= goal })
}

func (r *rig) instances() (ids []string) {
	g, err := r.cloud.Provider.Describe(context.Background(), "spot")
	require.NoError(r, err)
	for _, instance := range g.Instances {
		ids = append(ids, instance.ID)
	}
	return ids
}

// awaitNodes waits until the pool's nodes are exactly those: a name, with a "-"
// after it if the node is ineligible. It returns their IDs by name.
func (r *rig) awaitNodes(want ...string) map[string]string {
	r.Helper()
	ids := map[string]string{}
	r.until("the nodes are as expected", func() bool {
		stubs, _, err := r.nomad.Nodes().List(&nomad.QueryOptions{Filter: `NodePool == "spot"`})
		require.NoError(r, err)
		var got []string
		for _, n := range stubs {
			ids[n.Name] = n.ID
			if n.SchedulingEligibility != nomad.NodeSchedulingEligible {
				n.Name += "-"
			}
			if n.Status != nomad.NodeStatusReady {
				n.Name += "?"
			}
			got = append(got, n.Name)
		}
		return slices.Equal(slices.Sorted(slices.Values(got)), want)
	})
	return ids
}

// run starts a job on a node, whose task lasts until the file release exists,
// and returns the function that tells how it is.
func (r *rig) run(kind, node, release string) (clientStatus func() string) {
	r.Helper()
	task := nomad.NewTask("wait", "raw_exec").SetConfig("command", "/bin/sh").
		SetConfig("args", []string{"-c", `until [ -e "$0" ]; do sleep 0.1; done`, release})
	job := (&nomad.Job{ID: new(kind + "-" + node), Type: &kind, NodePool: new("spot")}).
		Constrain(nomad.NewConstraint("${node.unique.name}", "=", node)).
		AddTaskGroup((&nomad.TaskGroup{Name: new("wait")}).AddTask(task))
	_, _, err := r.nomad.Jobs().Register(job, nil)
	require.NoError(r, err)
	clientStatus = func() string {
		allocations, _, err := r.nomad.Jobs().Allocations(*job.ID, false, nil)
		require.NoError(r, err)
		if len(allocations) != 1 {
			return ""
		}
		return allocations[0].ClientStatus
	}
	r.until("the job runs", func() bool { return clientStatus() == nomad.AllocClientStatusRunning })
	return clientStatus
}
