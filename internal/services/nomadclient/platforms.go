package nomadclient

import (
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// parallelNodeReads matters when a term begins, and all of a pool's nodes are new to it.
const parallelNodeReads = 16

// Platforms returns the platforms of the given nodes by their IDs. Nomad's listings
// lack them, so each node that is not in known takes a request.
func (c *Client) Platforms(ctx context.Context, nodeIDs []string, known map[string]sim.Platform) (map[string]sim.Platform, error) {
	found := make([]sim.Platform, len(nodeIDs))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelNodeReads)
	for i, id := range nodeIDs {
		var ok bool
		if found[i], ok = known[id]; !ok {
			reads.Go(func() (err error) {
				found[i], err = c.platform(ctx, id)
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	platforms := make(map[string]sim.Platform, len(nodeIDs))
	for i, id := range nodeIDs {
		platforms[id] = found[i]
	}
	return platforms, nil
}

// platform is empty for a node that has gone meanwhile.
func (c *Client) platform(ctx context.Context, nodeID string) (sim.Platform, error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	node, _, err := c.api.Nodes().Info(nodeID, q)
	switch {
	case notFound(err):
		return "", nil
	case err != nil:
		return "", wrap("read the node "+nodeID, err)
	}
	return sim.NewPlatform(node.Attributes["kernel.name"], node.Attributes["cpu.arch"]), nil
}
