package policy_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	"github.com/hashicorp/nomad-autoscaler/sdk/helper/scaleutils"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/policies"
)

func TestTheGCEPolicyScalesWhileNodesStartAndDrain(t *testing.T) {
	text, err := policies.FS.ReadFile("gce-mig.hcl")
	require.NoError(t, err)
	var shipped sdk.FileDecodeScalingPolicies
	require.NoError(t, hclsimple.Decode("gce-mig.hcl", text, nil, &shipped))

	// The autoscaler's own target calls a pool ready, and scales it, only if this returns no error.
	check := func(target map[string]string, node nomad.NodeListStub) error {
		options, err := scaleutils.NewNodeFilterOptions(target)
		require.NoError(t, err)
		_, err = scaleutils.FilterNodesWithOptions([]*nomad.NodeListStub{&node}, func(*nomad.NodeListStub) bool { return true }, options)
		return err
	}
	for _, node := range []nomad.NodeListStub{{Status: nomad.NodeStatusInit}, {Status: nomad.NodeStatusReady, Drain: true}} {
		require.Error(t, check(nil, node))
		require.NoError(t, check(shipped.ScalingPolicies[0].Doc.Target.Config, node))
	}

	for _, key := range []string{scaleutils.XNodeFilterOptionIgnoreInit, scaleutils.XNodeFilterOptionIgnoreDrain} {
		_, diags := policy.Parse([]byte(strings.ReplaceAll(string(text), key, "# "+key)), "gce-mig.hcl")
		require.Len(t, diags, 1)
		require.False(t, diags.HasErrors(), "the first release's policy is still accepted")
		require.Contains(t, diags[0].Detail, key)
	}
}
