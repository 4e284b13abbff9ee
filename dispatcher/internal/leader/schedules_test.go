package leader

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const shortRun = 100

var (
	schedules = flag.Int("schedules", shortRun, "how many random fault schedules to run")
	firstSeed = flag.Uint64("seed", 1, "the seed of the first fault schedule")
)

// fault is something that can befall a world at any moment.
type fault struct {
	name   string
	strike func(*world)
}

func onAny[T any](candidates func(*world) []T, strike func(*world, T)) func(*world) {
	return func(w *world) {
		if all := candidates(w); len(all) > 0 {
			strike(w, oneOf(w, all...))
		}
	}
}

func nodes(w *world) []*node { return slices.Clone(w.nomad.nodes) }

func sims(w *world) []*story { return w.sims }

var faults = []fault{
	{"leader killed", (*world).killLeader},
	{"leader deposed", (*world).depose},
	{"node drained", onAny(nodes, (*world).drain)},
	{"node lost", onAny(nodes, (*world).loseNode)},
	{"node cut off", onAny(nodes, (*world).partition)},
	{"node slow", onAny(nodes, func(_ *world, n *node) { n.slowness = 6 })},
	{"node without SimC", breakNode(noEngine)},
	{"node with another processor", breakNode(otherProcessor)},
	{"node that rejects an option", breakNode(rejectsOption)},
	{"node that rejects sets", breakNode(rejectsSets)},
	{"node without S3", breakNode(noS3)},
	{"pool grown", func(w *world) { w.addNodes(1 + w.rand.IntN(6)) }},
	{"pool grown", func(w *world) { w.addNodes(1) }},
	{"pool emptied", func(w *world) {
		for _, n := range nodes(w) {
			oneOf(w, w.drain, w.loseNode)(n)
		}
		w.after(w.within(30*time.Second), func() { w.addNodes(1 + w.rand.IntN(8)) })
	}},
	{"worker killed", onAny((*world).workers, (*world).killWorker)},
	{"ticket run twice", onAny((*world).workers, (*world).runTwice)},
	{"jobs forgotten", (*world).forget},
	{"settings changed", func(w *world) { w.configure(w.randomSettings) }},
	{"sim cancelled", onAny(sims, func(w *world, s *story) {
		oneOf(w, w.cancel, w.stopFollower)(s)
		w.after(w.within(10*time.Second), func() { w.retry(s) })
	})},
	{"sim retried", onAny(sims, (*world).retry)},
	{"input lost", onAny(sims, func(w *world, s *story) {
		s.inputLost, s.everLost = true, true
		w.after(w.within(3*time.Second), func() { s.inputLost = false })
	})},
}

func (w *world) randomSettings(cfg *settings.Settings) {
	cfg.Overcommit = oneOf(w, 0, 20, 20, 100)
	cfg.ChunkDuration = oneOf(w, 2*time.Second, 5*time.Second, 30*time.Second)
	cfg.Paused = w.rand.IntN(8) == 0
	for i := range cfg.Tiers {
		cfg.Tiers[i].Share, cfg.Tiers[i].MaxRunningPerUser = oneOf(w, 1, 9), oneOf(w, 0, 1, 2)
	}
}

func (w *world) randomSpec() spec {
	in := spec{
		sets: 1 + w.rand.IntN(60), each: 50*time.Millisecond + w.within(2*time.Second),
		divisible: oneOf(w, true, false), user: oneOf(w, "ann", "ann", "bob"), tier: oneOf(w, "public", "public", "premium"),
	}
	switch w.rand.IntN(10) {
	case 0:
		in.sets, in.each = 0, oneOf(w, in.each, time.Minute)
	case 1:
		in.whole = true
	case 2:
		in.chunkSize = 1 + w.rand.IntN(8)
	case 3: // more than a page of journal
		in.sets, in.chunkSize, in.each = 70+w.rand.IntN(80), 1, in.each/4
	case 4, 5:
		in.sets, in.each, in.divisible = 1+w.rand.IntN(3), 10*time.Second+w.within(30*time.Second), true
	}
	if in.sets > 0 && w.rand.IntN(3) == 0 {
		in.rounds, in.baselines = 1+w.rand.IntN(3), oneOf(w, 0, 0, 1, 2)
		in.divisible = in.baselines == 0
	}
	switch kind := w.rand.IntN(6); {
	case kind == 0 && in.sets > 0 && !in.whole:
		in.actors, in.divisible, in.baselines = true, true, 0
		w.seen["sim of actors"]++
	case kind == 1 && in.baselines == 0:
		in.baselineRuns = oneOf(w, 2, announcedRuns, 21)
		w.seen["sim with stat weights or a plot"]++
	}
	in.splitBaseline = in.divisible
	if w.rand.IntN(10) == 0 {
		in.mergeTime, in.mergeFault = w.within(20*time.Second), oneOf(w, noMergeFault, mergePanics, killsTheLeader)
	}
	some := func() flaw { return oneOf(w, named, unnamed, crashes, hangs, crashesUnseen) }
	switch w.rand.IntN(12) {
	case 0:
		in.base = oneOf(w, unnamed, crashes, hangs)
	case 1:
		in.flaws = flawed(0, in.sets, some())
	case 2:
		in.flaws = flawed(0, w.rand.IntN(in.sets+1), some())
	case 3, 4, 5:
		in.flaws = map[int]flaw{}
		for range min(in.sets, 1+w.rand.IntN(3)) {
			in.flaws[w.rand.IntN(in.sets)] = some()
		}
	}
	return in
}

// play runs the fault schedule of a seed: a storm, and then a calm in which
// all sims must end. The world checks the promise as it goes.
func play(t *testing.T, seed uint64) (played *world) {
	inWorld(t, seed, 0, func(t *testing.T, w *world) {
		playIn(t, w)
		played = w
	})
	return played
}

func playIn(t *testing.T, w *world) {
	w.addNodes(oneOf(w, 0, 1, 2, 3, 5, 8, 12, 40))
	w.configure(w.randomSettings)
	w.releasedWorkers = w.rand.IntN(8) == 0
	w.odds = odds{
		crash: oneOf(w, 0, 0.002, 0.02), late: oneOf(w, 0, 0.01, 0.1), repeat: oneOf(w, 0, 0.1),
		truncate: oneOf(w, 0, 0.1), mute: oneOf(w, 0, 0.3), engine: oneOf(w, 0, 0.05, 0.3),
		eachSet: oneOf(w, 0, 0, 1.0/30, 1.0/8),
	}
	storm := 10*time.Second + w.within(80*time.Second)
	for range 1 + w.rand.IntN(4) {
		w.after(w.within(storm/2), func() { w.submit(w.randomSpec()) })
	}
	for range 1 + w.rand.IntN(20) {
		f := oneOf(w, faults...)
		w.after(w.within(storm), func() {
			w.seen[f.name]++
			f.strike(w)
		})
	}
	w.pass(storm)

	w.odds = odds{}
	w.configure(func(cfg *settings.Settings) { cfg.Paused = false })
	w.addNodes(2)
	w.pass(10 * time.Second)
	w.finish() // bad nodes are still bad
	for _, n := range w.nomad.nodes {
		w.setDefect(n, healthy)
	}
	w.until("every node is back", func() bool { return len(w.nomad.jobs) == 0 })

	// What the storm alone has ended, a retry completes.
	for _, s := range w.sims {
		w.seen["sim "+string(w.archived(s).State)+" in the end"]++
		if s.base == sound && s.mergeFault == noMergeFault && (s.longestSoundRun() > 0 || s.sets == 0) {
			w.retry(s)
			if w.await(s).State != sim.Done {
				w.retry(s) // failures from the storm may have been waiting in S3
			}
			require.Equal(t, sim.Done, w.await(s).State)
		}
	}
	w.finish()
}

func TestNoFaultScheduleBreaksThePromise(t *testing.T) {
	var mu sync.Mutex
	seen := map[string]int{}
	t.Cleanup(func() {
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(seen)) {
			lines = append(lines, fmt.Sprintf("%8d %s", seen[name], name))
		}
		t.Logf("%d schedules:\n%s", *schedules, strings.Join(lines, "\n"))
	})
	for i := range uint64(*schedules) {
		seed := *firstSeed + i
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			finished := false
			defer func() {
				if !finished {
					t.Logf("to repeat: go test ./dispatcher/internal/leader -run NoFaultSchedule -schedules=1 -seed=%d", seed)
				}
			}()
			w := play(t, seed)
			finished = true
			mu.Lock()
			defer mu.Unlock()
			for name, n := range w.seen {
				seen[name] += n
			}
		})
	}
}

// The clock orders the world's events, but not the leader's own goroutines within one instant. On a busy machine
// a play has been seen to differ, so one of three may. A map's order or an unseeded choice would make them all differ.
func TestASeedCanBePlayedAgain(t *testing.T) {
	for seed := range uint64(5) {
		first, second := play(t, seed), play(t, seed)
		if !first.now.Equal(second.now) || !assert.ObjectsAreEqual(first.s3.archive, second.s3.archive) {
			t.Logf("two plays of the seed %d differ, so a third must equal one of them", seed)
			third := play(t, seed)
			if third.now.Equal(second.now) && assert.ObjectsAreEqual(third.s3.archive, second.s3.archive) {
				continue
			}
			second = third
		}
		assert.Equal(t, first.now, second.now)
		assert.Equal(t, first.s3.archive, second.s3.archive)
	}
}
