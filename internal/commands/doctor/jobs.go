package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/jobs"
)

// shortIDLength is how much of an allocation's ID Nomad's own commands show.
const shortIDLength = 8

const fixInstall = "Run `simfleet install` again, with all its flags."

func (e *exam) checkJobs(ctx context.Context) {
	if !e.nomadAnswers {
		e.blocked(Jobs, Nomad)
		return
	}
	var found []string
	need := func(namespace, id string) *nomad.Job {
		job := e.activeJob(ctx, namespace, id, Fault, fixInstall)
		if job != nil {
			found = append(found, jobLabel(namespace, id))
		}
		return job
	}
	e.chunkJob = need("", jobs.ChunkID)
	dispatcher := need("", jobs.DispatcherID)
	for _, namespace := range e.userNamespaces(ctx) {
		need(namespace, jobs.SubmitID)
	}
	if len(found) > 0 {
		e.ok(Jobs, "registered: %s", strings.Join(found, ", "))
	}
	if e.chunkJob != nil {
		if e.chunkJob.TaskGroups[0].Tasks[0].Driver == string(install.RawExec) {
			e.note(Jobs, Warning, "chunks run under raw_exec, with no isolation and no memory limit", "In production, install with --driver exec or --driver docker.")
		}
		e.activeJob(ctx, "", jobs.SpotWatchID, Warning, "On spot machines, install with --cloud and --metadata-addr, so that a chunk saves its sets before its node goes.")
	}
	if dispatcher != nil {
		e.checkReplicas(ctx, dispatcher)
	}
}

func jobLabel(namespace, id string) string {
	if namespace == "" {
		return id
	}
	return id + " in " + namespace
}

// activeJob returns a job that is registered and not stopped. Otherwise it reports a
// finding and returns nil. An empty namespace means the client's own.
func (e *exam) activeJob(ctx context.Context, namespace, id string, ifInactive Verdict, fix string) *nomad.Job {
	q, name := query(ctx), "the job "+jobLabel(namespace, id)
	q.Namespace = namespace
	job, _, err := e.Nomad.Jobs().Info(id, q)
	answer, _ := errors.AsType[nomad.UnexpectedResponseError](err)
	switch {
	case answer.StatusCode() == http.StatusNotFound:
		e.note(Jobs, ifInactive, name+" is not registered", fix)
	case err != nil:
		e.reportReadError(Jobs, name, err)
	case *job.Stop:
		e.note(Jobs, ifInactive, name+" is stopped", fix)
	default:
		return job
	}
	return nil
}

// userNamespaces lists the namespaces in which users dispatch.
func (e *exam) userNamespaces(ctx context.Context) (namespaces []string) {
	if !e.secured {
		return []string{""}
	}
	tenants, err := nomadclient.Tenants(e.Nomad, query(ctx))
	if err != nil {
		e.reportReadError(Jobs, "the tenants", err)
	} else if len(tenants) == 0 {
		e.note(Jobs, Warning, "the token sees no tenant, so only operators can run sims", "Add one: see docs/security.md.")
	}
	for _, tenant := range slices.Sorted(maps.Keys(tenants)) {
		namespaces = append(namespaces, nomadclient.Namespace(tenant))
	}
	return namespaces
}

// checkReplicas reports each replica that is not running. That is only a warning,
// because one replica is enough to run sims.
func (e *exam) checkReplicas(ctx context.Context, job *nomad.Job) {
	allocs, _, err := e.Nomad.Jobs().Allocations(*job.ID, false, query(ctx))
	if err != nil {
		e.reportReadError(Jobs, "the dispatcher's allocations", err)
		return
	}
	for _, group := range job.TaskGroups {
		// The newest come first.
		i := slices.IndexFunc(allocs, func(a *nomad.AllocationListStub) bool {
			return a.TaskGroup == *group.Name && a.DesiredStatus == nomad.AllocDesiredStatusRun
		})
		name := "the dispatcher's " + *group.Name
		if i < 0 {
			e.note(Jobs, Warning, name+" has no node", fmt.Sprintf("It needs a node of the pool %s with the %s driver and its port free: see `%s`.",
				*job.NodePool, group.Tasks[0].Driver, e.command("job status", *job.ID)))
		} else if alloc := allocs[i]; alloc.ClientStatus != nomad.AllocClientStatusRunning {
			e.note(Jobs, Warning, fmt.Sprintf("%s on %s is %s: %s", name, alloc.NodeName, alloc.ClientStatus, lastFailure(alloc.TaskStates)),
				fmt.Sprintf("See `%s`.", e.command("alloc logs -stderr", alloc.ID[:shortIDLength])))
		}
	}
	e.checkSpread(ctx, job, allocs)
}

// checkSpread warns if all replicas run on one node, although their pool has others.
func (e *exam) checkSpread(ctx context.Context, job *nomad.Job, allocs []*nomad.AllocationListStub) {
	running := slices.DeleteFunc(slices.Clone(allocs), func(a *nomad.AllocationListStub) bool {
		return a.DesiredStatus != nomad.AllocDesiredStatusRun || a.ClientStatus != nomad.AllocClientStatusRunning
	})
	if len(running) < 2 || slices.ContainsFunc(running, func(a *nomad.AllocationListStub) bool { return a.NodeID != running[0].NodeID }) {
		return
	}
	shared := running[0]
	nodes, _, err := e.Nomad.NodePools().ListNodes(*job.NodePool, query(ctx))
	if err != nil {
		e.reportReadError(Jobs, "the nodes of the pool "+*job.NodePool, err)
	} else if slices.ContainsFunc(nodes, func(n *nomad.NodeListStub) bool { return isReady(n) && n.ID != shared.NodeID }) {
		e.note(Jobs, Warning, fmt.Sprintf("all of the dispatcher's replicas run on %s, although the pool %s has other nodes, so losing it stops them all", shared.NodeName, *job.NodePool),
			"Run `simfleet install` again, which spreads them.")
	}
}

// command returns a `nomad` command line to suggest to the operator, with the
// namespace if ACLs are on.
func (e *exam) command(verb, id string) string {
	if e.secured {
		verb += " -namespace " + nomadclient.SystemNamespace
	}
	return "nomad " + verb + " " + id
}
