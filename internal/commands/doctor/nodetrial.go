package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/simc/report"
)

const (
	trialJobPrefix = "simfleet-doctor-"
	// nodesPerJob keeps a job small, since Nomad sends all of it to each of its nodes.
	nodesPerJob = 50
	// trialPriority asks for a node's memory ahead of waiting chunks. It is less than 10 above theirs, so it preempts none.
	trialPriority = 55
	// maxResultBytes bounds an upload, and the memory in which its report is read.
	maxResultBytes  = 32 << 20
	maxLogBytes     = 64 << 10
	maxMessageRunes = 500
	// stopTimeout is a little more than the chunk job's kill_timeout.
	stopTimeout = 30 * time.Second
	// staleTrialAge is when a job is taken to be that of a doctor that was killed.
	staleTrialAge = 24 * time.Hour
)

// trialOutcome is how a node's trial came out.
type trialOutcome int

const (
	passed trialOutcome = iota
	// rejected is an error of SimC's own, which another input may not give.
	rejected
	failed
	// notPlaced never ran on its node.
	notPlaced
)

// nodeResult has the build as its detail if the trial passed, and otherwise what went wrong.
type nodeResult struct {
	node    *node
	outcome trialOutcome
	detail  string
}

// nodeTrial runs one input on given nodes.
//
// A dispatch cannot choose its node, so the trial registers a copy of the chunk job
// with one task group for each node, constrained to it. That meets the chunks' driver,
// chroot, downloads and volumes. It reserves their memory but not their slot, so it runs
// beside a node's chunk. The dispatcher and the autoscaler's demand know nothing of it.
type nodeTrial struct {
	nomad    *nomad.Client
	store    *s3store.Store
	chunkJob *nomad.Job
	// engine is nil if the nodes run their own SimC.
	engine   *api.StoredEngine
	deadline time.Time
}

// run returns a result for each node, in their order. It removes its jobs and objects, also after Ctrl-C.
func (t nodeTrial) run(ctx context.Context, nodes []*node, input []byte) ([]nodeResult, error) {
	batches := slices.Collect(slices.Chunk(nodes, nodesPerJob))
	results := make([][]nodeResult, len(batches))
	var jobs errgroup.Group
	for i, batch := range batches {
		jobs.Go(func() (err error) {
			results[i], err = t.runJob(ctx, trialJobPrefix+sim.NewID(), batch, input)
			return err
		})
	}
	err := jobs.Wait()
	return slices.Concat(results...), err
}

// trialFolder is a job's place in S3. It is among the uploads, where objects expire even if they cannot be deleted.
func trialFolder(jobID string) string { return s3store.UploadKey(jobID) + "/" }

func (t nodeTrial) runJob(ctx context.Context, id string, nodes []*node, input []byte) (results []nodeResult, err error) {
	// The margin is for reading the results of the nodes that were in time.
	ctx, cancel := context.WithDeadline(ctx, t.deadline.Add(3*callTimeout))
	defer cancel()
	defer func() { err = errors.Join(err, t.remove(ctx, id)) }()
	job, err := t.prepare(ctx, id, nodes, input)
	if err != nil {
		return nil, err
	}
	// A registration that Ctrl-C cut off could still arrive after the job's removal.
	registering, stop := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer stop()
	if _, _, err := t.nomad.Jobs().Register(job, new(nomad.WriteOptions).WithContext(registering)); err != nil {
		return nil, err
	}
	byNode, err := t.await(ctx, id, len(nodes))
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		outcome, detail := t.judge(ctx, byNode[n.ID], trialFolder(id)+n.ID)
		results = append(results, nodeResult{n, outcome, fmt.Sprintf("%.*s", maxMessageRunes, detail)})
	}
	return results, nil
}

// prepare stores the input, and returns the job that runs it.
func (t nodeTrial) prepare(ctx context.Context, id string, nodes []*node, input []byte) (job *nomad.Job, err error) {
	life, inputKey := time.Until(t.deadline)+time.Hour, trialFolder(id)+api.ChunkInput
	if err := t.store.Put(ctx, inputKey, input); err != nil {
		return nil, err
	}
	// With no dispatchers in its ticket, a worker reports to nobody and never holds its node.
	ticket := api.Ticket{Format: api.TicketFormat, Attempt: id, InputHash: s3store.Hash(input), Threads: 1, LogLimit: maxLogBytes}
	if ticket.InputURL, err = t.store.URLToGet(ctx, inputKey, life); err != nil {
		return nil, err
	}
	if t.engine != nil {
		ticket.Format, ticket.Engine = api.PinnedTicketFormat, &api.TicketEngine{Hash: t.engine.Hash, Platform: t.engine.Platform}
		if ticket.Engine.URL, err = t.store.URLToGet(ctx, s3store.Build(t.engine.Hash).Program(), life); err != nil {
			return nil, err
		}
	}
	chunk := t.chunkJob
	job = &nomad.Job{
		ID: &id, Name: &id, Type: chunk.Type, Priority: new(trialPriority), Region: chunk.Region, Namespace: chunk.Namespace,
		NodePool: chunk.NodePool, Datacenters: chunk.Datacenters, Constraints: chunk.Constraints,
	}
	for _, n := range nodes {
		if ticket.Drop.URL, err = t.store.URLToPut(ctx, trialFolder(id)+n.ID, life); err != nil {
			return nil, err
		}
		payload, err := json.Marshal(ticket)
		if err != nil {
			return nil, err
		}
		job.AddTaskGroup(groupOn(n.ID, *chunk.TaskGroups[0], payload))
	}
	return job, nil
}

// groupOn turns a copy of the chunk job's group into one for a single node, with the ticket where a dispatch would put it.
func groupOn(nodeID string, group nomad.TaskGroup, ticket []byte) *nomad.TaskGroup {
	task := *group.Tasks[0]
	task.Templates = append(slices.Clone(task.Templates), &nomad.Template{
		EmbeddedTmpl: new(string(ticket)), DestPath: new("local/ticket.json"), ChangeMode: new("noop"),
	})
	task.DispatchPayload = nil
	group.Name, group.Tasks, group.Networks = &nodeID, []*nomad.Task{&task}, nil
	group.Constraints = append(slices.Clone(group.Constraints), nomad.NewConstraint("${node.unique.id}", "=", nodeID))
	return &group
}

// await returns a job's allocations by node, once all have ended or the deadline has come.
func (t nodeTrial) await(ctx context.Context, jobID string, want int) (map[string]*nomad.AllocationListStub, error) {
	for q := query(ctx); ; {
		// A wait of 0 would mean Nomad's default of five minutes.
		q.WaitTime = min(max(time.Until(t.deadline), time.Millisecond), callTimeout)
		allocs, meta, err := t.nomad.Jobs().Allocations(jobID, false, q)
		if err != nil {
			return nil, err
		}
		byNode, ended := map[string]*nomad.AllocationListStub{}, 0
		for _, alloc := range allocs {
			if byNode[alloc.NodeID] = alloc; !underWay(alloc) {
				ended++
			}
		}
		if ended >= want || time.Now().After(t.deadline) {
			return byNode, nil
		}
		q.WaitIndex = meta.LastIndex
	}
}

func underWay(alloc *nomad.AllocationListStub) bool {
	return alloc.ClientStatus == nomad.AllocClientStatusPending || alloc.ClientStatus == nomad.AllocClientStatusRunning
}

// judge tells what became of one node's trial. alloc is nil if Nomad has not placed it.
func (t nodeTrial) judge(ctx context.Context, alloc *nomad.AllocationListStub, dropKey string) (trialOutcome, string) {
	if alloc == nil {
		return notPlaced, ""
	}
	upload, err := t.store.GetAtMost(ctx, dropKey, maxResultBytes)
	switch {
	case err == nil:
		return judgeUpload(upload)
	case !errors.Is(err, s3store.ErrMissing):
		return failed, "the result cannot be fetched: " + err.Error()
	case alloc.DesiredStatus != nomad.AllocDesiredStatusRun:
		return notPlaced, "" // The node was drained or lost.
	case underWay(alloc):
		return failed, "no result has come in time: SimC hangs, a download is slow, or S3 is out of the node's reach"
	}
	return failed, "the worker fails: " + lastFailure(alloc.TaskStates)
}

func judgeUpload(upload []byte) (trialOutcome, string) {
	const unreadable = "the result cannot be read: "
	archive, err := bundle.OpenArchive(bytes.NewReader(upload), int64(len(upload)))
	if err == nil && archive.RunSize() > maxResultBytes {
		err = bundle.ErrTooLarge
	}
	if err != nil {
		return failed, unreadable + err.Error()
	}
	run, err := archive.Run()
	switch {
	case err != nil:
		return failed, unreadable + err.Error()
	case run.Broken != "" || run.NotLoaded():
		return failed, "SimC does not start: " + cmp.Or(run.Broken, run.Message)
	case run.Ending == process.Interrupted:
		return notPlaced, ""
	case run.Ending == process.Rejected:
		return rejected, "SimC rejects the trial: " + run.Message
	case run.Ending != process.Finished:
		return failed, run.Message
	}
	body, err := archive.Report().Open()
	if err != nil {
		return failed, unreadable + err.Error()
	}
	defer body.Close()
	parsed, err := report.Read(body, maxResultBytes)
	if err != nil {
		return failed, "SimC leaves no usable report: " + err.Error()
	}
	return passed, parsed.Build
}

// remove purges a job if it exists, and deletes its objects.
func (t nodeTrial) remove(ctx context.Context, jobID string) error {
	ctx = context.WithoutCancel(ctx)
	t.stop(ctx, jobID)
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, _, err := t.nomad.Jobs().Deregister(jobID, true, new(nomad.WriteOptions).WithContext(ctx))
	return errors.Join(err, t.store.DeleteAll(ctx, trialFolder(jobID)))
}

// stop ends a job and waits for its workers, because one that is stopped still uploads
// what it has. It gives up on any error: an upload that comes too late expires.
func (t nodeTrial) stop(ctx context.Context, jobID string) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	if _, _, err := t.nomad.Jobs().Deregister(jobID, false, new(nomad.WriteOptions).WithContext(ctx)); err != nil {
		return
	}
	for q := query(ctx); ; {
		allocs, meta, err := t.nomad.Jobs().Allocations(jobID, false, q)
		if err != nil || !slices.ContainsFunc(allocs, underWay) {
			return
		}
		q.WaitIndex = meta.LastIndex
	}
}

// removeStale clears up after a doctor that was killed. Nomad would keep a job that waits for a vanished node for ever.
func (t nodeTrial) removeStale(ctx context.Context, now time.Time) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	q := query(ctx)
	q.Prefix = trialJobPrefix
	jobs, _, err := t.nomad.Jobs().List(q)
	for _, job := range jobs {
		if now.Sub(time.Unix(0, job.SubmitTime)) > staleTrialAge {
			err = errors.Join(err, t.remove(ctx, job.ID))
		}
	}
	return err
}
