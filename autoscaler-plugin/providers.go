package main

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/autoscaler-plugin/aws"
	"github.com/simfleet/simfleet/autoscaler-plugin/cloud"
	"github.com/simfleet/simfleet/autoscaler-plugin/local"
	"github.com/simfleet/simfleet/internal/commands/policy"
)

// openProvider returns the provider that a policy's target block names. A new provider is added here.
func openProvider(ctx context.Context, cfg policy.Target, log hclog.Logger) (cloud.Provider, error) {
	if cfg.Provider == policy.Local {
		return local.New(local.Config{
			Dir: cfg.LocalDir, Nomad: cfg.LocalNomad, ServerPort: cfg.LocalServerPort, Ports: cfg.LocalPorts, Groups: cfg.Groups,
		}, log)
	}
	return aws.New(ctx, aws.Config{Region: cfg.AWSRegion, Endpoint: cfg.AWSEndpoint, InstanceRole: cfg.AWSInstanceRole, Log: log})
}
