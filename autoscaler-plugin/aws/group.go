package aws

import (
	"context"
	"fmt"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
)

// maxBatchSize is the most instances or scheduled actions that one call takes.
const maxBatchSize = 50

// group is an Auto Scaling group whose configuration Provider.group has checked.
type group struct {
	min, desired, max int
	// members are the instances that count towards desired.
	members []string
	// unprotected are the members in service that AWS may pick at a scale-in.
	unprotected []string
	// suspended has the reason for each suspended process.
	suspended map[string]string
}

// Describe returns a group as it is now. Protected instances keep running when the
// desired capacity falls, so a group can have more than AWS desires. Desired includes
// those, or the target would never terminate them.
func (p *Provider) Describe(ctx context.Context, name string) (cloud.Group, error) {
	g, err := p.group(ctx, name)
	if err != nil {
		return cloud.Group{}, err
	}
	known, err := p.ec2.describe(ctx, g.members)
	if err != nil {
		return cloud.Group{}, fmt.Errorf("describe the instances of the group %q: %w", name, err)
	}
	short, err := p.launchFailedRecently(ctx, name)
	if err != nil {
		return cloud.Group{}, fmt.Errorf("read the activities of the group %q: %w", name, err)
	}
	described := cloud.Group{Min: g.min, Desired: max(g.desired, len(g.members)), Max: g.max, Short: p.launchSuspended(name, g) || short}
	for _, id := range g.members {
		switch instance, ok := known[id]; {
		case !ok: // EC2 lists an instance a moment after its group does.
			described.Instances = append(described.Instances, cloud.Instance{ID: id, Launched: time.Now()})
		case instance.alive():
			described.Instances = append(described.Instances, cloud.Instance{ID: id, Launched: instance.Launched})
		}
	}
	return described, nil
}

// SetDesired sets the group's desired capacity, but not below its minimum or the
// number of instances that it has.
func (p *Provider) SetDesired(ctx context.Context, name string, desired int) error {
	g, err := p.groupToChange(ctx, name)
	if err != nil {
		return err
	}
	if desired > max(g.max, len(g.members)) {
		return fmt.Errorf("the group %q may have %d instances, not %d: raise its MaxSize", name, g.max, desired)
	}
	desired = min(max(desired, g.min, len(g.members)), g.max)
	if desired == g.desired {
		return nil
	}
	if desired < g.desired {
		// A launch that is under way can leave the group with one instance too many.
		// Protect the others, so that AWS does not terminate a busy one.
		if err := p.protect(ctx, name, g.unprotected); err != nil {
			return err
		}
	}
	_, err = p.scaling.SetDesiredCapacity(ctx, &autoscaling.SetDesiredCapacityInput{
		AutoScalingGroupName: &name, DesiredCapacity: sdk.Int32(int32(desired)), HonorCooldown: sdk.Bool(false),
	})
	if err != nil {
		return fmt.Errorf("ask the group %q for %d instances: %w", name, desired, err)
	}
	return nil
}

// Terminate ends a member of the group, and no instance outside it. At the
// group's floor Desired stays, and AWS replaces the instance.
func (p *Provider) Terminate(ctx context.Context, name, instance string) error {
	g, err := p.groupToChange(ctx, name)
	if err != nil || !slices.Contains(g.members, instance) {
		return err
	}
	_, err = p.scaling.TerminateInstanceInAutoScalingGroup(ctx, &autoscaling.TerminateInstanceInAutoScalingGroupInput{
		InstanceId: &instance,
		// If the group has more instances than it desires, the desired capacity already leaves this
		// one out.
		ShouldDecrementDesiredCapacity: sdk.Bool(g.desired > g.min && len(g.members) <= g.desired),
	})
	if err == nil {
		return nil
	}
	// AWS has no error code of its own for an instance that has just left.
	if g, describeErr := p.group(ctx, name); describeErr == nil && !slices.Contains(g.members, instance) {
		return nil
	}
	return fmt.Errorf("terminate %s in the group %q: %w", instance, name, err)
}

// Alive returns those of the instances that still run. It asks EC2, because Auto
// Scaling forgets an instance once it is detached.
func (p *Provider) Alive(ctx context.Context, instances []string) ([]string, error) {
	known, err := p.ec2.describe(ctx, instances)
	if err != nil {
		return nil, fmt.Errorf("describe instances: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(instances), func(id string) bool { return !known[id].alive() }), nil
}

func (p *Provider) protect(ctx context.Context, name string, instances []string) error {
	for batch := range slices.Chunk(instances, maxBatchSize) {
		_, err := p.scaling.SetInstanceProtection(ctx, &autoscaling.SetInstanceProtectionInput{
			AutoScalingGroupName: &name, InstanceIds: batch, ProtectedFromScaleIn: sdk.Bool(true),
		})
		if err != nil {
			return fmt.Errorf("protect the instances of the group %q from scale-in: %w", name, err)
		}
	}
	return nil
}

// group reads an Auto Scaling group. It refuses one that cannot be scaled safely: one
// with instance weights, or without scale-in protection.
func (p *Provider) group(ctx context.Context, name string) (group, error) {
	out, err := p.scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: []string{name}})
	if err != nil {
		return group{}, fmt.Errorf("describe the group %q: %w", name, err)
	}
	i := slices.IndexFunc(out.AutoScalingGroups, func(g types.AutoScalingGroup) bool { return sdk.ToString(g.AutoScalingGroupName) == name })
	if i < 0 {
		return group{}, fmt.Errorf("there is no Auto Scaling group %q in %s: check groups and aws_region", name, p.region)
	}
	found := out.AutoScalingGroups[i]
	if hasInstanceWeights(found) {
		return group{}, fmt.Errorf("the group %q has instance weights, so its capacity is not a number of nodes: "+
			"remove WeightedCapacity and DesiredCapacityType", name)
	}
	if !sdk.ToBool(found.NewInstancesProtectedFromScaleIn) {
		return group{}, fmt.Errorf("the group %q lets AWS end busy instances: "+
			"run `aws autoscaling update-auto-scaling-group --new-instances-protected-from-scale-in` on it", name)
	}
	g := group{min: int(sdk.ToInt32(found.MinSize)), desired: int(sdk.ToInt32(found.DesiredCapacity)), max: int(sdk.ToInt32(found.MaxSize))}
	g.suspended = map[string]string{}
	for _, process := range found.SuspendedProcesses {
		g.suspended[sdk.ToString(process.ProcessName)] = sdk.ToString(process.SuspensionReason)
	}
	for _, instance := range found.Instances {
		if !slices.Contains(memberStates, instance.LifecycleState) {
			continue
		}
		id := sdk.ToString(instance.InstanceId)
		g.members = append(g.members, id)
		if instance.LifecycleState == types.LifecycleStateInService && !sdk.ToBool(instance.ProtectedFromScaleIn) {
			g.unprotected = append(g.unprotected, id)
		}
	}
	return g, nil
}

var memberStates = []types.LifecycleState{
	types.LifecycleStatePending, types.LifecycleStatePendingWait, types.LifecycleStatePendingProceed, types.LifecycleStateInService,
}

func hasInstanceWeights(g types.AutoScalingGroup) bool {
	if unit := sdk.ToString(g.DesiredCapacityType); unit != "" && unit != "units" {
		return true
	}
	if g.MixedInstancesPolicy == nil || g.MixedInstancesPolicy.LaunchTemplate == nil {
		return false
	}
	return slices.ContainsFunc(g.MixedInstancesPolicy.LaunchTemplate.Overrides, func(o types.LaunchTemplateOverrides) bool {
		weight := sdk.ToString(o.WeightedCapacity)
		return weight != "" && weight != "1"
	})
}
