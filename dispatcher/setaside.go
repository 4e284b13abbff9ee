package dispatcher

import (
	"context"
	"slices"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// setAsidePublisher logs the nodes that are set aside, and passes them on to the autoscaler.
type setAsidePublisher struct {
	nomad   *nomadclient.Client
	outlook func() *forecaster.Outlook
	log     hclog.Logger
	// published has the jobs that hold those nodes, as last written.
	published []string
}

// publish writes the list if it has changed. It is a poll.Query.
func (p *setAsidePublisher) publish(ctx context.Context, _ uint64) (uint64, error) {
	outlook := p.outlook()
	if outlook == nil {
		return 0, nil
	}
	var jobIDs []string
	for _, node := range outlook.SetAside {
		jobIDs = append(jobIDs, node.Job)
	}
	if slices.Equal(jobIDs, p.published) {
		return 0, nil
	}
	switch err := p.nomad.PublishSetAside(ctx, jobIDs); {
	case nomadclient.Denied(err):
		p.log.Warn("the autoscaler cannot be told which nodes are set aside: run `simfleet install` to renew the policies")
	case err != nil:
		return 0, err
	}
	for _, node := range outlook.SetAside {
		if !slices.Contains(p.published, node.Job) {
			p.log.Warn("node set aside", "node", node.Name, "reason", node.Reason, "detail", node.Detail)
		}
	}
	p.published = jobIDs
	return 0, nil
}
