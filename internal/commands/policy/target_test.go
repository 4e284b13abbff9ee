package policy_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/policy"
)

func block(more map[string]string) map[string]string {
	b := map[string]string{"provider": "aws", "groups": "spot, on-demand", "_nomad_autoscaler_grpc_timeout": "7.5s"}
	maps.Copy(b, more)
	return b
}

func TestATargetBlockNeedsOnlyAProviderAndGroups(t *testing.T) {
	cfg, err := policy.ParseTarget(block(nil))
	require.NoError(t, err)
	require.Equal(t, policy.Target{
		Provider: policy.AWS, Groups: []string{"spot", "on-demand"}, NodePool: "spot", JoinTimeout: 10 * time.Minute, DryRun: "false",
	}, cfg)
}

func TestABadTargetBlockIsRefusedByItsKey(t *testing.T) {
	for want, more := range map[string]map[string]string{
		"no key dry_run":          {"dry_run": "true"},
		`dry-run is "TRUE"`:       {"dry-run": "TRUE"},
		`provider is "gce"`:       {"provider": "gce"},
		"groups lacks a name":     {"groups": "spot,"},
		"a group twice":           {"groups": "spot, spot"},
		"node_pool is empty":      {"node_pool": ""},
		"'scale_in_delay'":        {"scale_in_delay": "30"},
		"cannot be negative":      {"scale_in_delay": "-1s"},
		"join_timeout must be":    {"join_timeout": "0s"},
		"needs the provider aws":  {"provider": "local", "mirror_calendar": "events.hcl"},
		"the provider local need": {"provider": "local"},
	} {
		_, err := policy.ParseTarget(block(more))
		require.ErrorContains(t, err, want)
	}
}

func TestTheInstanceRoleIsAnOptIn(t *testing.T) {
	cfg, err := policy.ParseTarget(block(map[string]string{"aws_instance_role": "true"}))
	require.NoError(t, err)
	require.True(t, cfg.AWSInstanceRole)
}
