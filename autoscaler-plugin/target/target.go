// Package target is the Nomad Autoscaler target that sizes the spot pool.
//
// The agent scales nothing while a Scale call lasts, and gives Status only part of an
// evaluation interval. So both return at once, and a loop does the work.
//
// The package is not meant for other programs, and stays importable only because a
// release exported it.
package target

import (
	"context"
	"fmt"
	"reflect"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad-autoscaler/plugins/base"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	nomadconfig "github.com/hashicorp/nomad-autoscaler/sdk/helper/nomad"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/internal/commands/policy"
)

// driver is the name of the plugin's program, which the agent expects it to give.
const driver = "simfleet-autoscaler"

// Opener returns the provider that a policy names.
type Opener func(ctx context.Context, cfg policy.Target, log hclog.Logger) (cloud.Provider, error)

// Target serves any number of policies, one for each node pool.
type Target struct {
	log  hclog.Logger
	open Opener
	// ctx ends with Close.
	ctx    context.Context
	cancel context.CancelFunc
	loops  sync.WaitGroup

	mu    sync.Mutex
	nomad *nomad.Client
	pools map[string]*pool
}

// New returns a target, which the agent must call SetConfig on first.
func New(log hclog.Logger, open Opener) *Target {
	t := &Target{log: log, open: open, pools: map[string]*pool{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// Close ends the loops, and leaves the nodes as they are.
func (t *Target) Close() {
	t.cancel()
	t.loops.Wait()
}

// PluginInfo names the plugin.
func (t *Target) PluginInfo() (*base.PluginInfo, error) {
	return &base.PluginInfo{Name: driver, PluginType: sdk.PluginTypeTarget}, nil
}

// SetConfig creates the Nomad client from the agent's own nomad block.
func (t *Target) SetConfig(config map[string]string) error {
	client, err := nomad.NewClient(nomadconfig.ConfigFromNamespacedMap(config))
	if err != nil {
		return fmt.Errorf("the agent's nomad block: %w", err)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.nomad = client
	return nil
}

// Status counts the nodes that the pool is heading for, so the agent sees no
// difference to act on while nodes boot or finish their last chunk.
//
// It fails only for a bad target block: an error makes the agent drop the policy
// or restart all policies. Trouble with Nomad or the cloud goes to the log.
func (t *Target) Status(block map[string]string) (*sdk.TargetStatus, error) {
	p, err := t.pool(block)
	if err != nil {
		return nil, err
	}
	p.wake()
	size, known := p.size()
	return &sdk.TargetStatus{Ready: known, Count: int64(size)}, nil
}

// Scale sets the pool's size. A call that changes nothing starts no cooldown.
func (t *Target) Scale(action sdk.ScalingAction, block map[string]string) error {
	p, err := t.pool(block)
	if err != nil {
		return err
	}
	if action.Count == sdk.StrategyActionMetaValueDryRunCount {
		p.log.Info("dry run: the pool is left as it is", "reason", action.Reason)
		return nil
	}
	if !p.setSize(int(action.Count)) {
		return sdk.NewTargetScalingNoOpError("the groups' minimum and maximum allow no step towards %d nodes", action.Count)
	}
	p.wake()
	return nil
}

// pool returns the pool that a target block describes, and starts its loop on first use.
func (t *Target) pool(block map[string]string) (*pool, error) {
	cfg, err := policy.ParseTarget(block)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.pools[cfg.NodePool]
	if p == nil {
		p = newPool(cfg, t.log.With("node_pool", cfg.NodePool), t.open, t.client)
		t.pools[cfg.NodePool] = p
		t.loops.Go(func() { p.run(t.ctx) })
	}
	if !reflect.DeepEqual(p.cfg, cfg) {
		return nil, fmt.Errorf("the node pool %s is already scaled with other settings: keep one policy for it, and restart the agent", cfg.NodePool)
	}
	return p, nil
}

func (t *Target) client() *nomad.Client {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.nomad
}
