package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/simc/builds"
)

const (
	// maxNodesTried bounds the jobs, and the connections to Nomad, of one check.
	maxNodesTried = 1000
	namesPerLine  = 6
)

// checkNodes runs a tiny sim on each node that could take a chunk.
func (e *exam) checkNodes(ctx context.Context) {
	switch {
	case e.leader == nil:
		e.blocked(Nodes, Dispatcher)
		return
	case len(e.fitNodes) == 0:
		e.blocked(Nodes, Pool)
		return
	case e.Input != nil && e.provenInput == nil:
		e.blocked(Nodes, Engine)
		return
	case e.store == nil:
		e.note(Nodes, Skipped, "no node is tried by itself, since that takes working keys for S3", fmt.Sprintf("See %s above.", S3))
		return
	}
	nodes := slices.SortedFunc(slices.Values(e.fitNodes), func(a, b *node) int { return cmp.Compare(a.Name, b.Name) })
	if len(nodes) > maxNodesTried {
		e.note(Nodes, Skipped, fmt.Sprintf("%d nodes are not tried: those after %s by name", len(nodes)-maxNodesTried, nodes[maxNodesTried-1].Name),
			"The dispatcher still sets a node aside once work fails on it.")
		nodes = nodes[:maxNodesTried]
	}
	results, err := e.tryNodes(ctx, nodes)
	e.reportNodes(results)
	switch {
	case nomadclient.Denied(err):
		e.note(Nodes, Skipped, "no node is tried by itself, since the token may not register a job in the namespace "+nomadclient.SystemNamespace,
			"Set NOMAD_TOKEN to a management token, as for `simfleet install`.")
	case err != nil:
		e.note(Nodes, Fault, "trying the nodes failed: "+err.Error(), fmt.Sprintf("Correct what that names. `%s` lists any job that is left.", e.command("job status", trialJobPrefix)))
	}
}

// tryNodes returns the results that it has, also with an error.
func (e *exam) tryNodes(ctx context.Context, nodes []*node) (results []nodeResult, err error) {
	trial := nodeTrial{nomad: e.Nomad, store: e.store, chunkJob: e.chunkJob, deadline: time.Now().Add(e.Timeout)}
	engines, err := e.leader.Engines(ctx)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(engines.Engines, func(s api.StoredEngine) bool { return s.Name == engines.Default }); i >= 0 {
		trial.engine = &engines.Engines[i]
	}
	if err := trial.removeStale(ctx, time.Now()); err != nil {
		return nil, err
	}
	if e.provenInput != nil {
		return trial.run(ctx, nodes, e.provenInput)
	}
	// No sim has shown which game the engine is for, so a node that rejects one input gets the next.
	rejections := map[*node][]string{}
	for _, input := range builds.TrialInputs() {
		trial.deadline = time.Now().Add(e.Timeout)
		some, err := trial.run(ctx, nodes, fmt.Appendf(input, "iterations=%d\n", builds.TrialIterations))
		nodes = nil
		for _, r := range some {
			if r.outcome == rejected {
				nodes, rejections[r.node] = append(nodes, r.node), append(rejections[r.node], r.detail)
			} else {
				results = append(results, r)
			}
		}
		if err != nil {
			return results, err
		}
	}
	for _, n := range nodes {
		results = append(results, nodeResult{n, rejected, strings.Join(slices.Compact(rejections[n]), "\n")})
	}
	return results, nil
}

// reportNodes makes one finding for each distinct result, with the names of its nodes.
func (e *exam) reportNodes(results []nodeResult) {
	slices.SortStableFunc(results, func(a, b nodeResult) int {
		return cmp.Or(cmp.Compare(a.outcome, b.outcome), cmp.Compare(a.detail, b.detail))
	})
	distinctBuilds := 0
	for len(results) > 0 {
		first, f := results[0], Finding{Part: Nodes}
		for len(results) > 0 && results[0].outcome == first.outcome && results[0].detail == first.detail {
			f.Nodes, results = append(f.Nodes, results[0].node.Name), results[1:]
		}
		what := first.detail
		switch first.outcome {
		case passed:
			distinctBuilds++
			f.Verdict, what = OK, "a sim ran on SimulationCraft "+first.detail
		case notPlaced:
			f.Verdict, what = Warning, fmt.Sprintf("not checked: busy for %s with no memory for a second chunk, or gone from the pool", e.Timeout)
			f.Fix = "Check again when the pool is quieter, or give a longer --timeout."
		default:
			f.Verdict, f.Fix = Fault, "Repair or remove the node. It needs simfleet, SimC and their libraries, in the chroot or image if there is one, and must reach S3."
		}
		f.Detail = describeNodes(f.Nodes, what)
		e.report(f)
	}
	if distinctBuilds > 1 {
		e.note(Nodes, Warning, fmt.Sprintf("the nodes have %d different builds of SimC, whose results are not comparable", distinctBuilds),
			"Give all nodes the same SimC, or add one for all with `simfleet engine add --default`.")
	}
}

// describeNodes puts a few names before what is said of them, and many on lines of their own.
func describeNodes(names []string, what string) string {
	if len(names) <= namesPerLine/2 {
		return strings.Join(names, ", ") + ": " + what
	}
	lines := []string{fmt.Sprintf("%d nodes: %s", len(names), what)}
	for some := range slices.Chunk(names, namesPerLine) {
		lines = append(lines, "  "+strings.Join(some, " "))
	}
	return strings.Join(lines, "\n")
}
