package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/target"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestTheTargetDrivesAutoScalingGroupsAndMirrorsACalendar(t *testing.T) {
	testenv.AWSKeys(t)
	const region = "eu-west-1"
	moto := testenv.Moto(t)
	cfg, err := config.LoadDefaultConfig(t.Context(), config.WithRegion(region), config.WithBaseEndpoint(moto.Addr))
	require.NoError(t, err)
	client := autoscaling.NewFromConfig(cfg)
	_, err = client.CreateLaunchConfiguration(t.Context(), &autoscaling.CreateLaunchConfigurationInput{
		LaunchConfigurationName: new("node"), ImageId: new("ami-12c6146b"), InstanceType: new("c6a.large"),
	})
	require.NoError(t, err)
	for _, name := range []string{"spot", "on-demand"} {
		_, err = client.CreateAutoScalingGroup(t.Context(), &autoscaling.CreateAutoScalingGroupInput{
			AutoScalingGroupName: &name, LaunchConfigurationName: new("node"), AvailabilityZones: []string{region + "a"},
			MinSize: new(int32(0)), MaxSize: new(int32(2)), NewInstancesProtectedFromScaleIn: new(true),
		})
		require.NoError(t, err)
	}
	calendar := filepath.Join(t.TempDir(), "events.hcl")
	require.NoError(t, os.WriteFile(calendar, fmt.Appendf(nil, `
		kind "raid" { nodes = 2 }
		event "tonight" {
			kind     = "raid"
			start    = %q
			duration = "1h"
		}`, time.Now().Add(time.Hour).Format(time.RFC3339)), 0o600))

	plugin := target.New(hclog.New(&hclog.LoggerOptions{Output: t.Output()}), openProvider)
	require.NoError(t, plugin.SetConfig(map[string]string{"nomad_address": testenv.Nomad(t).Addr}))
	t.Cleanup(plugin.Close)
	block := map[string]string{
		"provider": "aws", "groups": "spot,on-demand", "aws_region": region, "aws_endpoint": moto.Addr, "mirror_calendar": calendar,
	}
	evaluateUntil := func(holds func(*assert.CollectT)) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			status, err := plugin.Status(block)
			require.NoError(c, err)
			require.True(c, status.Ready)
			holds(c)
		}, 2*time.Minute, 100*time.Millisecond)
	}

	evaluateUntil(func(c *assert.CollectT) {
		out, err := client.DescribeScheduledActions(t.Context(), &autoscaling.DescribeScheduledActionsInput{AutoScalingGroupName: new("spot")})
		require.NoError(c, err)
		require.Len(c, out.ScheduledUpdateGroupActions, 2, "a rise and a fall")
	})
	require.NoError(t, plugin.Scale(sdk.ScalingAction{Count: 3}, block))
	evaluateUntil(func(c *assert.CollectT) {
		out, err := client.DescribeAutoScalingGroups(t.Context(), nil)
		require.NoError(c, err)
		sizes := map[string]int{}
		for _, g := range out.AutoScalingGroups {
			sizes[*g.AutoScalingGroupName] = len(g.Instances)
		}
		require.Equal(c, map[string]int{"spot": 2, "on-demand": 1}, sizes)
		for _, g := range out.AutoScalingGroups {
			require.Len(c, g.SuspendedProcesses, 1)
			require.Equal(c, "AZRebalance", *g.SuspendedProcesses[0].ProcessName)
		}
	})
}
