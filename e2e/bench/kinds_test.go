package bench

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/simc/standin"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

var (
	kindWork = flag.Duration("kind-work", 8*time.Minute, "the work of each sim in the Kinds benchmarks; less is only for trying them out")
	onlyKind = flag.String("kind", "", "run the Kinds benchmarks only for the kinds whose name starts with this")
)

const kindIterationTime = 2 * time.Millisecond

// kindChunk is the default chunk_duration at the full amount of work, and shrinks with it.
func kindChunk() time.Duration { return max(*kindWork/16, time.Second) }

// kind is a sim without sets, in which SimC runs the same number of iterations several times.
type kind struct {
	name    string
	runs    int
	options string
}

var kinds = []kind{
	{"one character", 1, ""},
	{"actors", 40, "single_actor_batch=1\n" + copies(39, "Hero")},
	{"stat weights", 6, "calculate_scale_factors=1\nscale_only=int,crit,haste,mastery,vers"},
	{"plot", 11, "gear_haste_rating=500\ndps_plot_stat=haste\ndps_plot_points=10\ndps_plot_step=50"},
}

// chain is the worst case for actors: a chunk must also hold all that come before its own.
var chain = kind{"actors in a chain", 40, "single_actor_batch=1\n" + copies(39, "")}

// chosen returns those of the kinds that the flag asks for.
func chosen(all ...kind) []kind {
	return slices.DeleteFunc(slices.Clone(all), func(k kind) bool { return !strings.HasPrefix(k.name, *onlyKind) })
}

// copies returns n actors. Each copies the source, or without one the actor before it.
func copies(n int, source string) string {
	var b strings.Builder
	for i := 1; i <= n; i++ {
		fmt.Fprintf(&b, "copy=%s\ngear_haste_rating=%d\n", strings.TrimSuffix(fmt.Sprintf("Actor%d,%s", i, source), ","), 10*i)
	}
	return b.String()
}

// input takes one thread of the stand-in about that long.
func (k kind) input(work time.Duration, options ...string) string {
	iterations := int(work/kindIterationTime) / k.runs
	return harness.Input(0, append(options, fmt.Sprint("iterations=", iterations), fmt.Sprint("standin_iteration_time=", kindIterationTime), k.options)...)
}

func startForKinds(b *testing.B, nodes int) *harness.Cluster {
	c := harness.Start(b, devcluster.Config{Nodes: nodes})
	_, err := c.KV.Put(&consul.KVPair{Key: consulstore.Prefix + "settings", Value: fmt.Appendf(nil, "chunk_duration = %q\n", kindChunk())}, nil)
	require.NoError(b, err)
	return c
}

func submit(b *testing.B, c *harness.Cluster, input string, options sim.Options) (id string) {
	status, err := c.API.Submit(b.Context(), api.Submission{Options: options}, []byte(input))
	require.NoError(b, err)
	return status.ID
}

func awaitDone(b *testing.B, c *harness.Cluster, id string) {
	status, err := c.API.Wait(b.Context(), id, 5*time.Second, func(api.Status) {})
	require.NoError(b, err)
	require.Equal(b, sim.Done, status.State, status.Reason)
}

// The bare engine stands for one node, which can only be slower.
func BenchmarkKindsOnEightNodes(b *testing.B) {
	kinds := append(chosen(kinds...), chosen(chain)...)
	var alone []func() time.Duration
	for _, k := range kinds {
		alone = append(alone, bare(b, testenv.Binary(b, "simc-standin"), 1, k.input(*kindWork)))
	}
	c := startForKinds(b, 8)
	var fleet []float64
	for i, k := range kinds {
		id := fmt.Sprint("kind-", i)
		fleet = append(fleet, run(b, c, k.input(*kindWork), "--id", id).Seconds())
		require.Equal(b, strings.HasPrefix(k.name, "actors"), c.Status(b, id).Actors > 0, "actors, and only they, are split as such")
		fmt.Printf("  (%s took %.1f s on 8 nodes, in %d chunks)\n", k.name, fleet[i], c.Status(b, id).ChunksDone)
	}
	require.NoError(b, c.Close())
	for i, k := range kinds {
		whole := alone[i]().Seconds()
		row(k.name+", 8 nodes: speed-up over the bare engine", "%.2f (%.1f s / %.1f s; goal 7)", whole/fleet[i], whole, fleet[i])
	}
}

func BenchmarkKindsWithAKilledNode(b *testing.B) {
	const nodes = 4
	c, work := startForKinds(b, nodes), *kindWork/2
	for _, k := range chosen(kinds...) {
		trace := harness.NewTrace(b)
		id := submit(b, c, k.input(work, trace.Option()), sim.Options{})
		victim := trace.AwaitTarget(b, func(r *harness.Run) bool { return r.Node != "" && time.Since(r.Started) > kindChunk()/6 })
		node := c.Nodes[slices.IndexFunc(c.Nodes, func(n *agents.Nomad) bool { return n.Name() == victim.Node })]
		lost := time.Since(victim.Started)
		c.Outage(b, node, func() { require.NoError(b, node.Wipe()) })
		awaitDone(b, c, id)

		// The trace shows both what never ended, and whether anything that did end was run again.
		unfinished := slices.DeleteFunc(trace.Runs(b), func(r *harness.Run) bool { return r.Exited })
		events, err := standin.ReadTrace(string(trace))
		require.NoError(b, err)
		var ended time.Duration
		for _, e := range events {
			if e.Kind == standin.ProcessEnd {
				ended += time.Duration(e.Iterations) * kindIterationTime
			}
		}
		row(k.name+", a node killed: pieces lost", "%d (%.1f s of work; the other runs did %.3f of the sim; goal 1 piece)",
			len(unfinished), lost.Seconds(), ended.Seconds()/work.Seconds())
	}
}

// This is the worst case: the pool has one slot, and the long sim has only just begun a piece of full length.
func BenchmarkKindsBeforeAPremiumSim(b *testing.B) {
	c := startForKinds(b, 1)
	for _, k := range chosen(kinds...) {
		long, quick := harness.NewTrace(b), harness.NewTrace(b)
		longID := submit(b, c, k.input(2**kindWork, long.Option()), sim.Options{User: "patient"})
		// The first pieces are cut before the sim's speed is known, and are shorter.
		harness.Until(b, "the long sim has begun its third piece", func() bool { return len(long.Runs(b)) >= 3 })
		submitted := time.Now()
		awaitDone(b, c, submit(b, c, harness.Input(0, "iterations=10", quick.Option()), sim.Options{User: "paying", Tier: "premium"}))
		wait := quick.Runs(b)[0].Started.Sub(submitted)
		row(k.name+": premium's wait / chunk_duration", "%.2f (%.1f s / %.1f s; goal 1)", wait.Seconds()/kindChunk().Seconds(), wait.Seconds(), kindChunk().Seconds())
		c.Must(b, "simfleet", "cancel", longID)
		c.AwaitClean(b)
	}
}
