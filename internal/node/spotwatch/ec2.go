package spotwatch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// ec2NoticePeriod is how long before it takes a machine EC2 gives notice.
const ec2NoticePeriod = 2 * time.Minute

type ec2 struct {
	metadata    *imds.Client
	autoScaling *autoscaling.Client
}

// newEC2 avoids the SDK's default configuration, whose chain of credentials
// would ask a metadata address of its own.
func newEC2(s Settings, client *http.Client) *ec2 {
	metadata := imds.New(imds.Options{
		Endpoint: s.MetadataAddr, HTTPClient: client, ClientEnableState: imds.ClientEnabled,
		// With the fallback, one failed token request would switch the client to IMDSv1 permanently.
		EnableFallback: aws.FalseTernary,
	})
	options := autoscaling.Options{Retryer: aws.NopRetryer{}}
	if key := os.Getenv("AWS_ACCESS_KEY_ID"); key != "" {
		options.Credentials = credentials.NewStaticCredentialsProvider(key, os.Getenv("AWS_SECRET_ACCESS_KEY"), os.Getenv("AWS_SESSION_TOKEN"))
	} else {
		options.Credentials = aws.NewCredentialsCache(ec2rolecreds.New(func(o *ec2rolecreds.Options) { o.Client = metadata }))
	}
	if s.AutoScalingEndpoint != "" {
		options.BaseEndpoint = &s.AutoScalingEndpoint
	}
	return &ec2{metadata: metadata, autoScaling: autoscaling.New(options)}
}

func (e *ec2) get(ctx context.Context, path string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	item, err := e.metadata.GetMetadata(ctx, &imds.GetMetadataInput{Path: path})
	if err != nil {
		return "", fmt.Errorf("read %s: %w", path, err)
	}
	defer item.Content.Close()
	text, err := io.ReadAll(item.Content)
	return strings.TrimSpace(string(text)), err
}

// readEvent decodes a metadata item that exists only once its event has happened. Until then it returns nil.
func readEvent[T any](ctx context.Context, e *ec2, path string) (*T, error) {
	text, err := e.get(ctx, path)
	// A 404 for the GET means no event yet. A 404 for the PUT that fetches the session token means that the
	// address is not EC2's, which is an error.
	if answer, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && answer.HTTPStatusCode() == http.StatusNotFound &&
		answer.Response.Request.Method == http.MethodGet {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var item T
	if err := json.Unmarshal([]byte(text), &item); err != nil {
		return nil, fmt.Errorf("%s is %.200q: %w; check --cloud and --metadata-addr", path, text, err)
	}
	return &item, nil
}

func (e *ec2) notice(ctx context.Context) (time.Time, error) {
	notice, err := readEvent[struct{ Action, Time string }](ctx, e, "spot/instance-action")
	if notice == nil {
		return time.Time{}, err
	}
	if !slices.Contains([]string{"terminate", "stop", "hibernate"}, notice.Action) {
		return time.Time{}, fmt.Errorf("spot/instance-action has the unknown action %q", notice.Action)
	}
	deadline, err := time.Parse(time.RFC3339, notice.Time)
	if err != nil || deadline.IsZero() {
		// The machine will go, and nobody knows when: save now.
		return time.Now().Add(saveTime + flushTime), nil
	}
	if time.Until(deadline) > ec2NoticePeriod {
		return time.Now().Add(ec2NoticePeriod), nil // Our clock is behind.
	}
	return deadline, nil
}

func (e *ec2) atRisk(ctx context.Context) (bool, error) {
	recommendation, err := readEvent[struct{ NoticeTime string }](ctx, e, "events/recommendations/rebalance")
	return recommendation != nil && recommendation.NoticeTime != "", err
}

// detach takes the instance out of its Auto Scaling group, which then starts a
// replacement at once. An instance that is in none, or on its way out, is left alone.
func (e *ec2) detach(ctx context.Context) error {
	id, err := e.get(ctx, "instance-id")
	if err != nil {
		return err
	}
	region, err := e.get(ctx, "placement/region")
	if err != nil {
		return err
	}
	inRegion := func(o *autoscaling.Options) { o.Region = region }
	found, err := e.autoScaling.DescribeAutoScalingInstances(ctx, &autoscaling.DescribeAutoScalingInstancesInput{InstanceIds: []string{id}}, inRegion)
	if err != nil || len(found.AutoScalingInstances) == 0 {
		return err
	}
	instance := found.AutoScalingInstances[0]
	if state := aws.ToString(instance.LifecycleState); strings.HasPrefix(state, "Detach") || strings.HasPrefix(state, "Terminat") {
		return nil
	}
	_, err = e.autoScaling.DetachInstances(ctx, &autoscaling.DetachInstancesInput{
		AutoScalingGroupName: instance.AutoScalingGroupName, InstanceIds: []string{id}, ShouldDecrementDesiredCapacity: new(false),
	}, inRegion)
	return err
}
