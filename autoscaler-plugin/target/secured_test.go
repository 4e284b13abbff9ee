package target_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	nomadconfig "github.com/hashicorp/nomad-autoscaler/sdk/helper/nomad"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/target"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// loneNode is a group whose only instance is a node that the test has started:
// those of the local provider have no certificates.
type loneNode struct {
	cloud.Provider
	node  *agents.Nomad
	looks atomic.Int64
}

func (c *loneNode) Describe(context.Context, string) (cloud.Group, error) {
	c.looks.Add(1)
	if !c.node.Running() {
		return cloud.Group{Max: 1}, nil
	}
	return cloud.Group{Desired: 1, Max: 1, Instances: []cloud.Instance{{ID: c.node.Name()}}}, nil
}

func (c *loneNode) Terminate(context.Context, string, string) error { return c.node.Close() }
func (*loneNode) Alive(context.Context, []string) ([]string, error) { return nil, nil }
func (*loneNode) InstanceOf(node *nomad.Node) string                { return node.Name }

func TestTheShippedPolicyIsEnoughUnderACLsAndTLS(t *testing.T) {
	t.Parallel()
	c := harness.StartSecured(t)
	c.Admin.Must(t, "nomad", "namespace", "apply", "simfleet")
	c.Admin.Must(t, "nomad", "acl", "policy", "apply", "autoscaler", filepath.Join(testenv.Root(t), "nomad", "acl", "autoscaler.hcl"))
	token := harness.Secret(t, c.Admin.Must(t, "nomad", "acl", "token", "create", "-policy", "autoscaler"))
	access := func(token, namespace string) *nomad.Config {
		env := c.Stranger.Getenv
		return &nomad.Config{Address: env("NOMAD_ADDR"), SecretID: token, Namespace: namespace, TLSConfig: &nomad.TLSConfig{
			CACert: env("NOMAD_CACERT"), ClientCert: env("NOMAD_CLIENT_CERT"), ClientKey: env("NOMAD_CLIENT_KEY"),
		}}
	}
	admin, err := nomad.NewClient(access(c.Admin.Getenv("NOMAD_TOKEN"), "simfleet"))
	require.NoError(t, err)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	logged := func() string {
		text, err := os.ReadFile(log.Name())
		require.NoError(t, err)
		return string(text)
	}
	r, group := &rig{T: t, nomad: admin, block: block(map[string]string{"groups": "spot"})}, &loneNode{node: c.Spot}
	start := func(namespace string) {
		r.target = target.New(hclog.New(&hclog.LoggerOptions{Output: log}),
			func(context.Context, policy.Target, hclog.Logger) (cloud.Provider, error) { return group, nil })
		t.Cleanup(r.target.Close)
		config := map[string]string{}
		nomadconfig.MergeMapWithAgentConfig(config, access(token, namespace))
		require.NoError(t, r.target.SetConfig(config))
	}

	t.Log("In another namespace it would see no chunk, so it does nothing and says why.")
	start("")
	r.until("the target complains", func() bool { return strings.Contains(logged(), "[ERROR]") })
	require.Contains(t, logged(), "NOMAD_NAMESPACE")
	require.False(t, r.status().Ready)
	r.target.Close()
	complaints := logged()

	t.Log("It retires a busy node, and takes it back.")
	start("simfleet")
	release := filepath.Join(t.TempDir(), "release")
	chunk := r.run(nomad.JobTypeBatch, "spot-1", release)
	r.scale(0)
	r.awaitNodes("spot-1-")
	goal := group.looks.Load() + 3
	r.until("the target has looked again", func() bool { return group.looks.Load() >= goal })
	require.Equal(t, &sdk.TargetStatus{Ready: true}, r.status())
	r.scale(1)
	r.awaitNodes("spot-1")

	t.Log("It ends and purges the node once the work is done.")
	r.scale(0)
	require.NoError(t, os.WriteFile(release, nil, 0o600))
	r.awaitNodes()
	require.False(t, c.Spot.Running())
	require.Equal(t, nomad.AllocClientStatusComplete, chunk())
	require.NotContains(t, strings.TrimPrefix(logged(), complaints), "[ERROR]")
}
