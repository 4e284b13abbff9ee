package nomadclient

import (
	"context"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// poolWait is the longest that Client.Pool blocks.
const poolWait = 10 * time.Second

// Definition is the chunk job as Nomad holds it.
type Definition struct {
	Job *nomad.Job `json:"job"`
}

// Pool is the name of the node pool that chunks run in.
func (d Definition) Pool() string {
	if d.Job.NodePool == nil {
		return nomad.NodePoolDefault
	}
	return *d.Job.NodePool
}

// Version changes whenever the definition does.
func (d Definition) Version() int64 {
	if d.Job.SubmitTime == nil {
		return 0
	}
	return *d.Job.SubmitTime
}

// Definition returns the chunk job, and false if Nomad has none.
func (c *Client) Definition(ctx context.Context) (Definition, bool, error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	job, _, err := c.api.Jobs().Info(ChunkJob, q)
	if notFound(err) {
		return Definition{}, false, nil
	}
	return Definition{job}, err == nil, wrap("read the job "+ChunkJob, err)
}

// Restore registers the chunk job with a Nomad that has forgotten it. It
// leaves alone one that an operator has registered meanwhile.
func (c *Client) Restore(ctx context.Context, d Definition) error {
	return c.write(ctx, "restore the job "+ChunkJob, func(w *nomad.WriteOptions) error {
		pools := c.api.NodePools()
		_, _, err := pools.Info(d.Pool(), (&nomad.QueryOptions{}).WithContext(w.Context()))
		if notFound(err) {
			_, err = pools.Register(&nomad.NodePool{Name: d.Pool()}, w)
		}
		if err == nil {
			_, _, err = c.api.Jobs().EnforceRegister(d.Job, 0, w)
		}
		return err
	})
}

// Pool counts the nodes of a pool that can take a chunk; each is one slot. It
// blocks like ChunkJobs.
func (c *Client) Pool(ctx context.Context, name string, after uint64) (pool sim.Pool, index uint64, err error) {
	q, cancel := blockingQuery(ctx, after, poolWait)
	defer cancel()
	q.Params = map[string]string{"resources": "true"}
	nodes, meta, err := c.api.NodePools().ListNodes(name, q)
	if err != nil {
		return pool, 0, wrap("list the nodes of the pool "+name, err)
	}
	for _, n := range nodes {
		if n.Status != nomad.NodeStatusReady || n.Drain || n.SchedulingEligibility != nomad.NodeSchedulingEligible {
			continue
		}
		pool.Slots++
		pool.NodeIDs, pool.NodeNames = append(pool.NodeIDs, n.ID), append(pool.NodeNames, n.Name)
		if n.NodeResources != nil {
			if cores := int(n.NodeResources.Cpu.TotalCpuCores); pool.Cores == 0 || cores < pool.Cores {
				pool.Cores = cores
			}
		}
	}
	return pool, meta.LastIndex, nil
}
