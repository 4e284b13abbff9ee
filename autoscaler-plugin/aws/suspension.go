package aws

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
)

// The processes of an Auto Scaling group that matter here. An operator can suspend
// them, and so does AWS itself once a group has failed to launch for about a day.
const (
	launchProcess    = "Launch"
	rebalanceProcess = "AZRebalance"
)

// trouble is a lasting fault of one group's process.
type trouble struct{ group, process string }

// warnOnce logs a trouble when it begins, and not again until it has been over.
func (p *Provider) warnOnce(t trouble, message string, fields ...any) {
	if _, logged := p.troubles.LoadOrStore(t, true); !logged {
		p.log.Warn(message, append([]any{"group", t.group}, fields...)...)
	}
}

// launchSuspended reports whether the group may launch nothing, and tells the operator.
// Such a group records no failed launches, so it would otherwise look healthy.
// It is not resumed here: an operator may have suspended it on purpose.
func (p *Provider) launchSuspended(name string, g group) bool {
	reason, suspended := g.suspended[launchProcess]
	if suspended {
		p.warnOnce(trouble{name, launchProcess}, "a group's launches are suspended, so it counts as short until you resume them", "reason", reason,
			"fix", fmt.Sprintf("aws autoscaling resume-processes --region %s --auto-scaling-group-name %s --scaling-processes Launch", p.region, name))
	} else if _, was := p.troubles.LoadAndDelete(trouble{name, launchProcess}); was {
		p.log.Info("a group's launches have been resumed", "group", name)
	}
	return suspended
}

// groupToChange reads a group, and suspends its AZRebalance process, which CloudFormation
// cannot do. The target ends whichever nodes are idle, and so leaves the zones uneven.
// AWS would then launch instances that nobody asked for, which the target would end again.
//
// A failure is only logged. The first release's IAM policy does not allow the call,
// and the pool must still be scaled.
func (p *Provider) groupToChange(ctx context.Context, name string) (group, error) {
	g, err := p.group(ctx, name)
	if _, suspended := g.suspended[rebalanceProcess]; err != nil || suspended {
		return g, err
	}
	_, err = p.scaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &name, ScalingProcesses: []string{rebalanceProcess}})
	if err != nil {
		p.warnOnce(trouble{name, rebalanceProcess}, "could not suspend AZRebalance, so AWS may launch instances that nobody asked for", "error", err,
			"fix", "allow autoscaling:SuspendProcesses, as aws/autoscaler-policy.json does")
		return g, nil
	}
	p.troubles.Delete(trouble{name, rebalanceProcess})
	p.log.Info("suspended AZRebalance", "group", name)
	return g, nil
}
