//go:build chaos

// Package chaos puts a real local cluster through hundreds of faults while it
// runs sims, and measures what they cost. Run it with `make chaos`.
package chaos

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

var seed = flag.Uint64("seed", 1, "chooses the sims, and the order and spacing of the faults")

const (
	nodes       = 4
	users       = 3
	leastFaults = 200
	leastSims   = 20
	settings    = "chunk_duration = \"4s\"\nstall_timeout = \"3s\"\n"
)

// world is the cluster and all that has happened to it.
type world struct {
	*harness.Cluster
	// server is held to take the Nomad server away, and shared by faults that need it.
	server sync.RWMutex
	began  time.Time

	mu   sync.Mutex
	sims []*trial
	hits []hit
}

// A lane applies faults one after another, with its own random numbers, so
// that its choices do not depend on how it interleaves with other lanes.
type lane struct {
	*world
	*testing.T
	random *rand.Rand
}

func TestChaos(t *testing.T) {
	w := &world{Cluster: harness.Start(t, devcluster.Config{Nodes: nodes}), began: time.Now()}
	defer w.printFaults()
	_, err := w.KV.Put(&consul.KVPair{Key: consulstore.Prefix + "settings", Value: []byte(settings)}, nil)
	require.NoError(t, err)

	// One fault at a time, so that all wasted work has one cause. The leader's come first: a lost
	// node is a fault until Nomad notices it, and without a leader Nomad then runs its chunk again.
	w.phase(t, "leaders", evenSims, map[string][]fault{"all": slices.Concat(times(10, leaderStopped), times(3, leaderKilled))})
	w.phase(t, "nodes", evenSims, map[string][]fault{"all": times(4, noticeINT, noticeTERM, drain, workerKilled, nodeLost, nodeRebooted)})
	costs := w.measure(t)
	defer costs.print()

	storm := map[string][]fault{
		"leader": slices.Concat(times(6, leaderStopped), times(2, leaderKilled), times(3, leaderPaused)),
		"services": slices.Concat(
			times(1, consulAway(time.Minute), s3Away(time.Minute), nomadAway(time.Minute)),
			times(2, consulAway(brief), consulPaused, s3Away(brief), nomadAway(brief), nomadForgets),
		),
	}
	for _, node := range w.Nodes {
		storm[node.Name()] = times(4, noticeINT, noticeTERM, drain, workerKilled, nodeLost, nodeRebooted,
			resultTruncated, resultTwice, simcKilled, simcHung, simcInterrupted)
	}
	w.phase(t, "storm", allKinds, storm)

	w.requireClean(t)
	costs.check(t)
	require.GreaterOrEqual(t, len(w.hits), leastFaults)
	require.True(t, slices.ContainsFunc(w.hits, func(h hit) bool { return h.name == planted("segv").name }), "no SimC segfaulted")
	require.GreaterOrEqual(t, len(w.sims), leastSims)
}

func times(n int, faults ...fault) []fault { return slices.Repeat(faults, n) }

// phase keeps the cluster busy with sims until every lane has applied its
// faults, and then checks each sim's result. A lane that has a node's name
// strikes only that node.
func (w *world) phase(t *testing.T, name string, sims workload, plans map[string][]fault) {
	first := len(w.sims)
	start := func(group *sync.WaitGroup, laneName string, run func(lane)) {
		var key [32]byte
		copy(key[:], fmt.Sprint(name, laneName, " ", *seed))
		group.Go(func() {
			t.Run(name+"/"+laneName, func(t *testing.T) { run(lane{w, t, rand.New(rand.NewChaCha8(key))}) })
		})
	}
	var using, striking sync.WaitGroup
	over, traces := make(chan struct{}), t.TempDir()
	for user := range users {
		id := fmt.Sprintf("%s-%d", name, user+1)
		start(&using, id, func(l lane) {
			l.use(id, traces, func(number int) shape { return sims.shape(l.random, user, number) }, over)
		})
	}
	for laneName, plan := range plans {
		start(&striking, laneName, func(l lane) { l.strike(plan) })
	}
	striking.Wait()
	close(over)
	using.Wait()
	if t.Failed() {
		t.FailNow()
	}
	w.AwaitLeader(t)
	for _, s := range w.sims[first:] {
		s.check(t, w.Fetch(t, s.id))
	}
}

// strike applies a plan in random order. A fault that came too late for its
// target does not count, and is tried again.
func (l lane) strike(plan []fault) {
	l.random.Shuffle(len(plan), func(i, j int) { plan[i], plan[j] = plan[j], plan[i] })
	for _, f := range plan {
		time.Sleep(time.Duration(l.random.Int64N(int64(f.spacing))))
		h := hit{fault: f}
		for !f.apply(l, &h) {
			h = hit{fault: f}
		}
		l.note(h)
	}
}

func (l lane) note(h hit) {
	l.Logf("%4.0f s  %s", h.at.Sub(l.began).Seconds(), h.name)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.hits = append(l.hits, h)
}

func (w *world) requireClean(t *testing.T) {
	w.AwaitClean(t)
	keys, _, err := w.KV.Keys("", "", nil)
	require.NoError(t, err)
	require.Equal(t, []string{consulstore.Prefix + "leader", consulstore.Prefix + "revision", consulstore.Prefix + "settings"}, keys)
	client, err := consul.NewClient(&consul.Config{Address: w.Consul.Addr})
	require.NoError(t, err)
	harness.Until(t, "no worker is left, and no session but the leader's", func() bool {
		workers, err := w.Tasks(nomadclient.ChunkJob)
		require.NoError(t, err)
		sessions, _, err := client.Session().List(nil)
		require.NoError(t, err)
		return len(workers) == 0 && len(sessions) == 1
	})
}
