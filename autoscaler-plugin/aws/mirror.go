package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
)

// actionsPerPage is the most scheduled actions that AWS lists in one response.
const actionsPerPage = 100

const (
	// actionPrefix starts the names of our scheduled actions. All others are the operator's.
	actionPrefix = "simfleet-floor-"
	// maxActions is AWS's limit for a group.
	maxActions = 125
	// startMargin allows for retries and for clocks that differ: AWS refuses a
	// start time that has passed, so a floor that is this near applies at once.
	startMargin = time.Minute
)

// mirrorPlan is the changes that make a group's scheduled actions match the calendar.
type mirrorPlan struct {
	// floor is the MinSize that applies now.
	floor  int
	remove []string
	put    []types.ScheduledUpdateGroupActionRequest
	// noRoom says that the operator's actions leave no room for any of ours.
	noRoom bool
}

// MirrorFloors keeps one scheduled action for each coming floor, and sets
// MinSize to the latest floor that has begun, or to 0 if none has: the action
// that would have lowered it may just have been removed. The actions set only
// MinSize, which never lowers the desired capacity. One failure does not stop
// the rest, and the error names them all.
func (p *Provider) MirrorFloors(ctx context.Context, name string, floors []cloud.Floor) error {
	g, err := p.groupToChange(ctx, name)
	if err != nil {
		return err
	}
	existing, err := p.scheduledActions(ctx, name)
	if err != nil {
		return fmt.Errorf("read the scheduled actions of the group %q: %w", name, err)
	}
	plan := planMirror(time.Now(), floors, existing, g.max)

	var failures []error
	if plan.noRoom {
		failures = append(failures, fmt.Errorf("other scheduled actions take up the %d that a group may have: delete some", maxActions))
	}
	// Removal comes first, to make room.
	for batch := range slices.Chunk(plan.remove, maxBatchSize) {
		out, err := p.scaling.BatchDeleteScheduledAction(ctx, &autoscaling.BatchDeleteScheduledActionInput{
			AutoScalingGroupName: &name, ScheduledActionNames: batch,
		})
		if err == nil {
			err = batchErrors("remove", out.FailedScheduledActions)
		}
		failures = append(failures, err)
	}
	for batch := range slices.Chunk(plan.put, maxBatchSize) {
		out, err := p.scaling.BatchPutScheduledUpdateGroupAction(ctx, &autoscaling.BatchPutScheduledUpdateGroupActionInput{
			AutoScalingGroupName: &name, ScheduledUpdateGroupActions: batch,
		})
		if err == nil {
			err = batchErrors("schedule", out.FailedScheduledUpdateGroupActions)
		}
		failures = append(failures, err)
	}
	if plan.floor != g.min {
		_, err := p.scaling.UpdateAutoScalingGroup(ctx, &autoscaling.UpdateAutoScalingGroupInput{
			AutoScalingGroupName: &name, MinSize: sdk.Int32(int32(plan.floor)),
		})
		failures = append(failures, err)
	}
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("mirror the calendar into the group %q: %w", name, err)
	}
	return nil
}

// batchErrors returns the failures that a batch call lists inside a successful response.
func batchErrors(verb string, failed []types.FailedScheduledUpdateGroupActionRequest) error {
	var failures []error
	for _, f := range failed {
		failures = append(failures, fmt.Errorf("%s %s: %s: %s", verb, sdk.ToString(f.ScheduledActionName), sdk.ToString(f.ErrorCode), sdk.ToString(f.ErrorMessage)))
	}
	return errors.Join(failures...)
}

func (p *Provider) scheduledActions(ctx context.Context, name string) ([]types.ScheduledUpdateGroupAction, error) {
	var actions []types.ScheduledUpdateGroupAction
	pages := autoscaling.NewDescribeScheduledActionsPaginator(p.scaling, &autoscaling.DescribeScheduledActionsInput{
		AutoScalingGroupName: &name, MaxRecords: sdk.Int32(actionsPerPage),
	})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		actions = append(actions, page.ScheduledUpdateGroupActions...)
	}
	return actions, nil
}

func planMirror(now time.Time, floors []cloud.Floor, existing []types.ScheduledUpdateGroupAction, maxSize int) mirrorPlan {
	var plan mirrorPlan
	room, taken := maxActions, map[int64]bool{}
	ours := map[string]types.ScheduledUpdateGroupAction{}
	for _, action := range existing {
		if name := sdk.ToString(action.ScheduledActionName); strings.HasPrefix(name, actionPrefix) {
			ours[name] = action
		} else {
			room--
			taken[sdk.ToTime(action.StartTime).Unix()] = true
		}
	}

	var coming []cloud.Floor
	for _, floor := range normalizeFloors(floors, maxSize) {
		if floor.From.After(now.Add(startMargin)) {
			coming = append(coming, floor)
		} else {
			plan.floor = floor.Nodes
		}
	}
	if len(coming) > max(room, 0) {
		coming = withoutLastRise(coming[:max(room, 0)], plan.floor)
		plan.noRoom = len(coming) == 0
	}

	for _, floor := range coming {
		// No two actions of a group may start in the same second.
		start := floor.From
		for taken[start.Unix()] {
			start = start.Add(time.Second)
		}
		taken[start.Unix()] = true
		name := actionPrefix + start.Format("20060102T150405Z")
		if !setsOnlyMinSize(ours[name], start, floor.Nodes) {
			plan.put = append(plan.put, types.ScheduledUpdateGroupActionRequest{
				ScheduledActionName: &name, StartTime: &start, MinSize: sdk.Int32(int32(floor.Nodes)),
			})
		}
		delete(ours, name)
	}
	plan.remove = slices.Sorted(maps.Keys(ours))
	return plan
}

// normalizeFloors sorts floors by time and makes them acceptable to AWS: of several in
// one second only the last stays, and none exceeds the group's maximum.
func normalizeFloors(floors []cloud.Floor, maxSize int) []cloud.Floor {
	nodes := map[int64]int{}
	for _, floor := range floors {
		nodes[floor.From.Unix()] = min(max(floor.Nodes, 0), maxSize)
	}
	var ordered []cloud.Floor
	for _, second := range slices.Sorted(maps.Keys(nodes)) {
		ordered = append(ordered, cloud.Floor{From: time.Unix(second, 0).UTC(), Nodes: nodes[second]})
	}
	return ordered
}

// withoutLastRise trims a truncated list until it ends with a floor that falls. If it
// ended with a rise, no action would lower the floor again.
func withoutLastRise(floors []cloud.Floor, current int) []cloud.Floor {
	for n := len(floors); n > 0; n-- {
		before := current
		if n > 1 {
			before = floors[n-2].Nodes
		}
		if floors[n-1].Nodes < before {
			return floors[:n]
		}
	}
	return nil
}

func setsOnlyMinSize(action types.ScheduledUpdateGroupAction, start time.Time, minSize int) bool {
	return sdk.ToTime(action.StartTime).Equal(start) && action.MinSize != nil && int(*action.MinSize) == minSize &&
		action.DesiredCapacity == nil && action.MaxSize == nil && sdk.ToString(action.Recurrence) == ""
}
