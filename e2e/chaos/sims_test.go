//go:build chaos

package chaos

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// A set of setIterations takes 0.4 s.
	setIterations = 92
	iterationTime = "standin_iteration_time=4ms"
	evenChunk     = 12
	// lost is how long a sim may take before it counts as lost.
	lost = 10 * time.Minute
)

// trial is one sim of the run.
type trial struct {
	// input is without the trace and the planted fault.
	id, input string
	trace     harness.Trace
	shape     shape
	ended     bool
}

type shape struct {
	sets, iterations, chunkSize int
	// flaw, if not empty, is the standin_fault that is planted in the sim.
	flaw string
	// actors, unless zero, is the number of independent actors in a sim that has no sets and is not
	// deterministic. It is split by iterations or by actors, and so has no one run to equal.
	actors int
	// extra, if not empty, asks for stat weights or a plot.
	extra string
	// search makes the sim a search, whatever the other fields say.
	search bool
}

const (
	statWeights = "calculate_scale_factors=1\nscale_only=crit,haste"
	statPlot    = "dps_plot_stat=crit\ndps_plot_points=2\ndps_plot_step=100"
)

func (s shape) input(critRating int) string {
	if s.search {
		input, _ := harness.Search("standin_iteration_time=500us", fmt.Sprint("gear_crit_rating=", critRating))
		return input
	}
	options := []string{iterationTime, fmt.Sprint("iterations=", s.iterations), fmt.Sprint("gear_crit_rating=", critRating)}
	if s.actors == 0 {
		return harness.Input(s.sets, append(options, "deterministic=1")...)
	}
	for i := 1; i < s.actors; i++ {
		options = append(options, "single_actor_batch=1", fmt.Sprint("copy=Actor", i), fmt.Sprint("gear_haste_rating=", 300*i))
	}
	return harness.Input(0, append(options, s.extra)...)
}

// check compares the sim's result with a run of the engine alone.
func (s *trial) check(t *testing.T, got harness.Report) {
	require.Empty(t, got.Simfleet.FailedSets, s.id)
	if s.shape.search {
		_, best := harness.Search()
		require.Equal(t, best, got.Kinds.Simfleet.Search.Best, s.id)
		return
	}
	compare := harness.RequireEqual
	if s.shape.actors > 0 {
		compare = harness.RequireAgree
	}
	t.Run(s.id, func(t *testing.T) { compare(t, harness.Whole(t, s.input), got) })
}

// evenSim has chunks of a fixed size, which the dispatcher never cuts short by itself.
func evenSim(random *rand.Rand) shape {
	return shape{sets: evenChunk * (3 + random.IntN(3)), iterations: setIterations, chunkSize: evenChunk}
}

// A workload says which sims the users run.
type workload struct {
	// first has the sims with which each user begins. Later ones are drawn.
	first [users][]shape
	draw  func(*rand.Rand) shape
}

var (
	evenSims = workload{draw: evenSim}
	// allKinds begins with each kind of sim and each planted fault, so that no seed leaves one out.
	allKinds = workload{draw: anySim, first: [users][]shape{
		{{search: true}},
		{{sets: 20, iterations: setIterations, flaw: "segv"}, {sets: 20, iterations: setIterations, flaw: "hang"}, {actors: 10, iterations: setIterations}},
		{{actors: 1, iterations: 20 * setIterations}, {actors: 1, iterations: 7 * setIterations, extra: statWeights}, {actors: 1, iterations: 7 * setIterations, extra: statPlot}},
	}}
)

// shape returns a user's sim. Both numbers count from 0.
func (w workload) shape(random *rand.Rand, user, number int) shape {
	if number < len(w.first[user]) {
		return w.first[user][number]
	}
	return w.draw(random)
}

func anySim(random *rand.Rand) shape {
	switch random.IntN(10) {
	case 0: // Without sets, an interrupted SimC exits 0 with a report that looks whole.
		return shape{iterations: 10 * setIterations}
	case 1, 2:
		return evenSim(random)
	case 3:
		return shape{actors: 1, iterations: 20 * setIterations}
	case 4:
		return shape{actors: 10 + random.IntN(10), iterations: setIterations}
	case 5:
		return shape{actors: 1, iterations: 7 * setIterations, extra: []string{statWeights, statPlot}[random.IntN(2)]}
	}
	flaws := []string{"segv", "segv", "segv", "oom", "hang"}
	return shape{sets: 20 + random.IntN(40), iterations: setIterations, flaw: flaws[random.IntN(len(flaws))]}
}

// use runs one sim after another until over is closed.
func (l lane) use(user, traces string, next func(number int) shape, over <-chan struct{}) {
	// Outages that follow each other can outlast the harness's own client.
	client := api.NewClient(lost, l.Addrs()...)
	for n := 0; ; n++ {
		select {
		case <-over:
			return
		default:
		}
		id, shape := fmt.Sprintf("%s-%d", user, n+1), next(n)
		// Each sim has numbers of its own, so that none can pass with another's result.
		s := &trial{id: id, trace: harness.Trace(filepath.Join(traces, id)), shape: shape, input: shape.input(l.random.IntN(5000))}
		text, fired := s.input+s.trace.Option()+"\n", filepath.Join(traces, id+".fired")
		if shape.flaw != "" {
			text += fmt.Sprintf("standin_fault_once=%s\nprofileset.\"Set %d\"+=standin_fault=%s\n", fired, 1+l.random.IntN(shape.sets), shape.flaw)
		}
		submission := api.Submission{ID: id, Options: sim.Options{User: user, ChunkSize: shape.chunkSize}}
		_, err := client.Submit(l.Context(), submission, []byte(text))
		require.NoError(l, err)
		l.mu.Lock()
		l.sims = append(l.sims, s)
		l.mu.Unlock()

		accepted := time.Now()
		status, err := client.Wait(l.Context(), id, 5*time.Second, func(status api.Status) {
			require.Less(l, time.Since(accepted), lost, "%+v", status)
		})
		require.NoError(l, err)
		require.Equal(l, sim.Done, status.State, "%s: %s", id, status.Reason)
		if marker, err := os.Stat(fired); err == nil {
			l.note(hit{fault: planted(shape.flaw), at: marker.ModTime()})
		}
		l.mu.Lock()
		s.ended = true
		l.mu.Unlock()
	}
}

// target waits for a run that suits, on the lane's node if it has one. No run is picked twice.
func (l lane) target(suits func(*harness.Run) bool) (target *harness.Target) {
	node := path.Base(l.Name())
	if !strings.HasPrefix(node, "spot-") {
		node = ""
	}
	harness.Until(l, "a run suits", func() bool {
		l.mu.Lock()
		live := slices.DeleteFunc(slices.Clone(l.sims), func(s *trial) bool { return s.ended })
		hits := l.hits
		l.mu.Unlock()
		for _, s := range live {
			target = s.trace.Target(l, func(r *harness.Run) bool {
				return r.Node != "" && (node == "" || r.Node == node) && suits(r) &&
					!slices.ContainsFunc(hits, func(h hit) bool { return h.run != nil && h.run.Dir == r.Dir })
			})
			if target != nil {
				return true
			}
		}
		time.Sleep(80 * time.Millisecond) // reading traces must not take the cluster's cores
		return false
	})
	return target
}
