package aws

import (
	"context"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
)

// shortageWindow is how long a failed launch marks its group as short of capacity. A
// group that is asked for nothing launches nothing, so without this limit the mark
// would never clear.
const shortageWindow = 5 * time.Minute

// launchFailedRecently reports whether the group's latest launch was recent and
// failed. AWS gives the reason only as prose, with many wordings for capacity, price
// and quota. Using the next group helps in each case, so any failure counts.
func (p *Provider) launchFailedRecently(ctx context.Context, name string) (bool, error) {
	latest := types.Activity{StartTime: sdk.Time(time.Now().Add(-shortageWindow))}
	pages := autoscaling.NewDescribeScalingActivitiesPaginator(p.scaling, &autoscaling.DescribeScalingActivitiesInput{AutoScalingGroupName: &name})
	for done := false; !done && pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, err
		}
		for _, activity := range page.Activities {
			newer := sdk.ToTime(activity.StartTime).After(*latest.StartTime)
			// An activity's kind has no field of its own.
			if newer && strings.HasPrefix(sdk.ToString(activity.Description), "Launching") {
				latest = activity
			}
			// Those in progress come first, then the ended ones from new to old.
			done = done || (!newer && activity.EndTime != nil)
		}
	}
	return latest.StatusCode == types.ScalingActivityStatusCodeFailed, nil
}
