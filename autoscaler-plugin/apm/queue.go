package apm

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/api"
)

const (
	// queryTimeout bounds how long a dispatcher, or a Nomad, that hangs holds up the policy's other checks.
	queryTimeout = 3 * time.Second
	// staleAfter is the age at which the dispatcher's figures are rejected. It allows
	// for a slow forecast and for clocks that differ a little.
	staleAfter = time.Minute
)

// queue asks the dispatcher for its node demand.
type queue struct {
	log  hclog.Logger
	find replicaFinder
	// unknown says that the last query failed, so that an outage is logged only once.
	unknown atomic.Bool
}

func (q *queue) demand(ctx context.Context) (nodes int, known bool) {
	nodes, err := q.queryReplicas(ctx)
	switch wasUnknown := q.unknown.Swap(err != nil); {
	case err != nil && !wasUnknown:
		q.log.Warn("the queue's demand is unknown, so the pool will not shrink", "error", err)
	case err == nil && wasUnknown:
		q.log.Info("the queue's demand is known again", "nodes", nodes)
	}
	return nodes, err == nil
}

// queryReplicas asks all replicas at once and returns the first good answer, so that a
// replica that hangs causes no delay.
func (q *queue) queryReplicas(ctx context.Context) (int, error) {
	addrs, err := q.find(ctx)
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	type answer struct {
		nodes int
		err   error
	}
	answers := make(chan answer, len(addrs))
	for _, addr := range addrs {
		go func() {
			nodes, err := nodesNeeded(ctx, addr)
			answers <- answer{nodes, err}
		}()
	}
	var failures error
	for range addrs {
		a := <-answers
		if a.err == nil {
			return a.nodes, nil
		}
		failures = errors.Join(failures, a.err)
	}
	return 0, failures
}

func nodesNeeded(ctx context.Context, addr string) (int, error) {
	queue, err := api.NewClient(0, addr).Queue(ctx)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", addr, err)
	}
	if time.Since(queue.Time) > staleAfter {
		return 0, fmt.Errorf("%s: the figures are from %s: see the dispatcher's log, and compare the machines' clocks", addr, queue.Time.Format(time.RFC3339))
	}
	return queue.NodesNeeded, nil
}
