package nomadclient

import (
	"context"
	"fmt"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/support/retry"
)

// stopCheckInterval is the pause between two looks at workers that are stopping.
const stopCheckInterval = 100 * time.Millisecond

// AwaitWorkers returns once no worker of an ended sim is left. A purged job no longer says whose
// it was, so this also waits for the workers of other sims that are stopping now.
func (c *Client) AwaitWorkers(ctx context.Context, simID string) error {
	stopping, err := c.runningChunkJobs(ctx)
	if err != nil || len(stopping) == 0 {
		return err
	}
	jobs, _, err := c.ChunkJobs(ctx, 0)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		if job.Attempt.Sim != simID {
			stopping = slices.DeleteFunc(stopping, func(id string) bool { return id == job.ID })
		}
	}
	for len(stopping) > 0 {
		if !retry.Sleep(ctx, stopCheckInterval) {
			return ctx.Err()
		}
		running, err := c.runningChunkJobs(ctx)
		if err != nil {
			return err
		}
		stopping = slices.DeleteFunc(stopping, func(id string) bool { return !slices.Contains(running, id) })
	}
	return nil
}

// runningChunkJobs returns the IDs of the chunk jobs, purged or not, whose worker is starting or running.
func (c *Client) runningChunkJobs(ctx context.Context) (jobIDs []string, _ error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	q.Filter = fmt.Sprintf("JobID matches %q and (ClientStatus == %q or ClientStatus == %q)",
		"^"+ChunkJob+"/", nomad.AllocClientStatusPending, nomad.AllocClientStatusRunning)
	allocations, _, err := c.api.Allocations().List(q)
	for _, allocation := range allocations {
		jobIDs = append(jobIDs, allocation.JobID)
	}
	return jobIDs, wrap("list the workers", err)
}
