package apm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"

	nomadconfig "github.com/hashicorp/nomad-autoscaler/sdk/helper/nomad"
	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// replicaFinder returns the URLs of the dispatcher's replicas: at least one, or an error.
type replicaFinder func(context.Context) ([]string, error)

// newReplicaFinder uses the address in the APM's configuration or, without one, the
// agent's Nomad. It returns nil if the configuration has neither.
func newReplicaFinder(config map[string]string) (replicaFinder, error) {
	addrs, err := parseAddresses(config["address"])
	if err != nil {
		return nil, err
	}
	if len(addrs) > 0 {
		return func(context.Context) ([]string, error) { return addrs, nil }, nil
	}
	// The agent copies its nomad block into each plugin's configuration, unless nomad_config_inherit is false.
	access := nomadconfig.ConfigFromNamespacedMap(config)
	if access.Address == "" {
		return nil, nil
	}
	client, err := nomad.NewClient(access)
	if err != nil {
		return nil, fmt.Errorf("the agent's nomad block: %w", err)
	}
	return (&nomadService{client: client}).replicas, nil
}

// parseAddresses reads a list that is separated by commas or spaces.
func parseAddresses(list string) ([]string, error) {
	var addrs []string
	for addr := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		if !strings.Contains(addr, "://") {
			addr = "http://" + addr
		}
		if u, err := url.Parse(addr); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf(`the address %q is not a dispatcher's: write it like "http://10.0.0.5:7700"`, addr)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

// nomadService finds the replicas in Nomad's service registry.
type nomadService struct {
	client *nomad.Client
	// last is Nomad's latest answer. It stands in while Nomad gives none.
	last atomic.Pointer[[]string]
}

// replicas asks Nomad each time, since a replica can move between two evaluations.
func (s *nomadService) replicas(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	addrs, err := nomadclient.FindDispatchers(ctx, s.client)
	if len(addrs) > 0 {
		s.last.Store(&addrs)
		return addrs, nil
	}
	if nomadclient.Denied(err) {
		return nil, fmt.Errorf("%w; run the agent with NOMAD_NAMESPACE=%s, and a NOMAD_TOKEN that has the policy simfleet-autoscaler", err, nomadclient.SystemNamespace)
	}
	if err == nil {
		return nil, errors.New("no dispatcher runs in the agent's Nomad namespace: run `simfleet install`, or set address in the config of the agent's apm block")
	}
	if last := s.last.Load(); last != nil {
		return *last, nil
	}
	return nil, err
}
