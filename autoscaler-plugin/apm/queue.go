package apm

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/internal/api"
)

const (
	// queryTimeout bounds how long a dispatcher that hangs holds up the policy's other checks.
	queryTimeout = 3 * time.Second
	// staleAfter is the age at which the dispatcher's figures are rejected. It allows
	// for a slow forecast and for clocks that differ a little.
	staleAfter = time.Minute
)

// queue asks the dispatcher for its node demand.
type queue struct {
	log      hclog.Logger
	replicas []replica
	// unknown says that the last query failed, so that an outage is logged only once.
	unknown atomic.Bool
}

type replica struct {
	addr   string
	client *api.Client
}

// newQueue takes the replicas' addresses, separated by commas or spaces. It returns
// nil if there are none.
func newQueue(addrs string, log hclog.Logger) (*queue, error) {
	var replicas []replica
	for addr := range strings.FieldsSeq(strings.ReplaceAll(addrs, ",", " ")) {
		if !strings.Contains(addr, "://") {
			addr = "http://" + addr
		}
		if u, err := url.Parse(addr); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return nil, fmt.Errorf(`the address %q is not a dispatcher's: write it like "http://10.0.0.5:7700"`, addr)
		}
		replicas = append(replicas, replica{addr, api.NewClient(0, addr)})
	}
	if len(replicas) == 0 {
		return nil, nil
	}
	return &queue{log: log, replicas: replicas}, nil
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
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	type answer struct {
		nodes int
		err   error
	}
	answers := make(chan answer, len(q.replicas))
	for _, r := range q.replicas {
		go func() {
			nodes, err := r.nodesNeeded(ctx)
			answers <- answer{nodes, err}
		}()
	}
	var failures error
	for range q.replicas {
		a := <-answers
		if a.err == nil {
			return a.nodes, nil
		}
		failures = errors.Join(failures, a.err)
	}
	return 0, failures
}

func (r replica) nodesNeeded(ctx context.Context) (int, error) {
	queue, err := r.client.Queue(ctx)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", r.addr, err)
	}
	if time.Since(queue.Time) > staleAfter {
		return 0, fmt.Errorf("%s: the figures are from %s: see the dispatcher's log, and compare the machines' clocks", r.addr, queue.Time.Format(time.RFC3339))
	}
	return queue.NodesNeeded, nil
}
