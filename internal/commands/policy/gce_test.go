package policy_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2/hclsimple"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	"github.com/hashicorp/nomad-autoscaler/sdk/helper/scaleutils"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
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

// An agent that has the target gce-mig looks for Google's credentials, so the job is only parsed here.
func TestTheAutoscalersJobHasTheGCETargetOnlyForItsPolicy(t *testing.T) {
	for name, want := range map[string]bool{"gce-mig.hcl": true, "both.hcl": false} {
		text, err := policies.FS.ReadFile(name)
		require.NoError(t, err)
		parse := exec.Command(testenv.Tool(t, "nomad"), "job", "run", "-output", "-var", "policy="+string(text), "jobs/simfleet-autoscaler.nomad.hcl")
		parse.Dir, parse.Env = testenv.Root(t), []string{"NOMAD_ADDR=unix://" + t.TempDir() + "/absent.sock", "CHECKPOINT_DISABLE=1"}
		job, err := parse.CombinedOutput()
		require.NoError(t, err, "%s", job)
		require.Equal(t, want, strings.Contains(string(job), `\ntarget \"gce-mig\" {\n  driver`), name)
	}
}
