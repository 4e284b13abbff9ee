package nomadclient

import (
	"context"
	"time"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	attemptMeta = "attempt"
	// The priorities are less than 10 apart, so that no chunk preempts another.
	normalPriority = 50
	urgentPriority = 55
	// jobsWait is short because only a listing that began after a dispatch can
	// show that its job has vanished.
	jobsWait = 3 * time.Second
	// endWait is ample for a worker that has uploaded its result to exit.
	endWait = 3 * time.Second
)

// Dispatch starts an attempt, or finds its job if that exists, and returns the job's ID.
func (c *Client) Dispatch(ctx context.Context, a sim.Attempt, ticket []byte, urgent bool) (jobID string, err error) {
	opts := &nomad.DispatchOptions{
		JobID: ChunkJob, Payload: ticket, Priority: normalPriority,
		Meta: map[string]string{attemptMeta: a.String()},
	}
	if urgent {
		opts.Priority = urgentPriority
	}
	err = c.write(ctx, "dispatch "+ChunkJob, func(w *nomad.WriteOptions) error {
		w.IdempotencyToken = a.String()
		response, _, err := c.api.Jobs().DispatchOpts(opts, w)
		if err == nil {
			jobID = response.DispatchedJobID
		}
		return err
	})
	return jobID, err
}

// AwaitEnd returns when a job is dead, or after endWait, or on any error.
func (c *Client) AwaitEnd(ctx context.Context, jobID string) {
	ctx, cancel := context.WithTimeout(ctx, endWait)
	defer cancel()
	for q := (&nomad.QueryOptions{}).WithContext(ctx); ; {
		job, meta, err := c.api.Jobs().Info(jobID, q)
		if err != nil || *job.Status == jobStatusDead {
			return
		}
		q.WaitIndex = meta.LastIndex
	}
}

// Purge stops a job and makes Nomad forget it. Every dispatch scans the
// parent's children, so finished ones must not pile up.
func (c *Client) Purge(ctx context.Context, jobID string) error {
	return c.write(ctx, "purge "+jobID, func(w *nomad.WriteOptions) error {
		_, _, err := c.api.Jobs().Deregister(jobID, true, w)
		if notFound(err) {
			return nil
		}
		return err
	})
}

// ChunkJobs lists all dispatches of the chunk job. With after set to 0 it returns at
// once. With the index that an earlier call returned, it blocks until the list may
// have changed, for at most jobsWait.
func (c *Client) ChunkJobs(ctx context.Context, after uint64) (jobs []sim.Job, index uint64, err error) {
	q, cancel := blockingQuery(ctx, after, jobsWait)
	defer cancel()
	q.Prefix = ChunkJob + "/"
	stubs, meta, err := c.api.Jobs().ListOptions(&nomad.JobListOptions{Fields: &nomad.JobListFields{Meta: true}}, q)
	if err != nil {
		return nil, 0, wrap("list chunk jobs", err)
	}
	for _, stub := range stubs {
		if stub.ParentID == ChunkJob {
			// A job with no valid attempt matches none of ours, and so is purged.
			attempt, _ := sim.ParseAttempt(stub.Meta[attemptMeta])
			jobs = append(jobs, sim.Job{ID: stub.ID, Attempt: attempt, Phase: jobPhase(stub)})
		}
	}
	return jobs, meta.LastIndex, nil
}

// jobPhase treats a job as over once any of its allocations is. A replacement
// that Nomad may have placed is purged with the job.
func jobPhase(stub *nomad.JobListStub) sim.Phase {
	var group nomad.TaskGroupSummary
	if stub.JobSummary != nil {
		for _, group = range stub.JobSummary.Summary {
			break // the job has one group
		}
	}
	switch {
	case group.Failed > 0:
		return sim.JobDied
	case group.Complete+group.Lost+group.Unknown > 0:
		return sim.JobEnded
	case group.Running > 0:
		// Nomad calls a job dead as soon as it wants it stopped, as in a drain.
		// The worker has then yet to upload the sets that it has finished.
		return sim.JobPlaced
	case stub.Stop || stub.Status == jobStatusDead:
		return sim.JobEnded
	case group.Starting > 0:
		return sim.JobPlaced
	}
	return sim.JobPending
}
