// Package aws runs the pool's nodes in EC2 Auto Scaling groups.
//
// It is not meant for other programs, and stays importable only because a release exported it.
package aws

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/hashicorp/go-hclog"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
)

// requestTimeout keeps a silent connection from holding up all scaling.
const requestTimeout = 20 * time.Second

// Config says where the groups are. What it leaves out, and the credentials,
// come from the standard AWS_* variables and the shared configuration files.
type Config struct {
	Region string
	// Endpoint is a URL that serves both the Auto Scaling and the EC2 API.
	Endpoint string
	// InstanceRole lets the SDK ask the instance metadata service for
	// credentials when it finds no others.
	InstanceRole bool
	// Log gets what an operator should know and is not an error. It may be nil.
	Log hclog.Logger
}

// Provider drives the Auto Scaling groups of one region. It is safe for concurrent use.
type Provider struct {
	scaling *autoscaling.Client
	ec2     ec2Client
	region  string
	log     hclog.Logger
	// troubles has a key for each trouble that has been logged and still lasts.
	troubles sync.Map
}

var (
	_ cloud.Provider = (*Provider)(nil)
	_ cloud.Mirror   = (*Provider)(nil)
)

// New reads the configuration, and removes AWS_ENDPOINT_URL from the environment. It makes no request.
func New(ctx context.Context, c Config) (*Provider, error) {
	if c.Endpoint != "" {
		if u, err := url.Parse(c.Endpoint); err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https") {
			return nil, fmt.Errorf("aws_endpoint %q is not an http or https URL", c.Endpoint)
		}
	}
	if c.Log == nil {
		c.Log = hclog.NewNullLogger()
	}
	if err := dropS3Endpoint(c.Log); err != nil {
		return nil, err
	}
	options := []func(*config.LoadOptions) error{
		config.WithRegion(c.Region),
		config.WithHTTPClient(awshttp.NewBuildableClient().WithTimeout(requestTimeout)),
	}
	if !c.InstanceRole {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	shared, err := config.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return nil, fmt.Errorf("read the AWS configuration: %w", err)
	}
	if shared.Region == "" {
		return nil, errors.New("no AWS region: set aws_region in the target's config, or AWS_REGION")
	}
	shared.Credentials = withCredentialsHint(shared.Credentials)
	scaling := autoscaling.NewFromConfig(shared, func(o *autoscaling.Options) {
		if c.Endpoint != "" {
			o.BaseEndpoint = &c.Endpoint
		}
	})
	endpoint, err := ec2Endpoint(ctx, c.Endpoint, shared)
	if err != nil {
		return nil, fmt.Errorf("find EC2 in the region %q: %w", shared.Region, err)
	}
	return &Provider{scaling: scaling, ec2: ec2Client{endpoint, scaling.Options()}, region: shared.Region, log: c.Log}, nil
}

// dropS3Endpoint removes AWS_ENDPOINT_URL. In simfleet it names the S3 server, but the SDK would
// send the calls for Auto Scaling and EC2 there. The SDK has no option to ignore this one
// variable, and the plugin's process has no use for S3.
func dropS3Endpoint(log hclog.Logger) error {
	const variable = "AWS_ENDPOINT_URL"
	if os.Getenv(variable) != "" {
		log.Warn(variable + " is only for S3, and the target ignores it. If Auto Scaling and EC2 are not Amazon's, " +
			"set aws_endpoint in the policy's target block")
	}
	return os.Unsetenv(variable)
}

// withCredentialsHint adds the remedy to the SDK's error, which names only the last
// source that it tried.
func withCredentialsHint(source sdk.CredentialsProvider) sdk.CredentialsProviderFunc {
	return func(ctx context.Context) (sdk.Credentials, error) {
		credentials, err := source.Retrieve(ctx)
		if err != nil {
			err = fmt.Errorf("no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, "+
				`or on EC2 aws_instance_role = "true" in the target's config: %w`, err)
		}
		return credentials, err
	}
}

// InstanceOf returns the instance ID in a node's attributes. It returns "" for a node
// of another region, whose instance would wrongly look terminated in this one.
func (p *Provider) InstanceOf(node *nomad.Node) string {
	if zone := node.Attributes["platform.aws.placement.availability-zone"]; zone != "" && !strings.HasPrefix(zone, p.region) {
		return ""
	}
	return node.Attributes["unique.platform.aws.instance-id"]
}
