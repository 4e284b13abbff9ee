package task

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/reuse"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// pinnedSim returns another sim in the same bucket: a plain one of 100 iterations, on a pinned engine, that is at its lookup.
func (w watchedSim) pinnedSim(id, user, text string) watchedSim {
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(w, err)
	flat, err := s3store.NewSpool(func(out io.Writer) error {
		_, err := in.WriteTo(out)
		return err
	})
	require.NoError(w, err)
	defer flat.Close()
	require.NoError(w, w.runner.store.PutSpool(w.Context(), s3store.Sim(id).Flat(flat.Hash), flat))
	record := &sim.Record{
		Format: sim.RecordFormat, ID: id, Options: sim.Options{User: user, Iterations: 100, Reuse: true}, Submitted: time.Now(),
		Input: sim.Input{Hash: flat.Hash, Strategy: "plain", Sets: in.Len()}, Engine: sim.Engine{Name: "nightly", Hash: "1"},
	}
	w.runner.KeepInput(record, in)
	return watchedSim{w.TB, w.runner, record, w.runner.NewBoard()}
}

// runInFull journals 100 samples of each set and the baseline, without reuse.
func (w watchedSim) runInFull() watchedSim {
	w.record.Options.Reuse, w.record.Round = false, sim.Round{Number: 1, Last: true}
	for first, sets := 0, w.record.Input.Sets; first < sets; first += usualPieces {
		means := map[int]float64{}
		for set := first; set < min(first+usualPieces, sets); set++ {
			means[set] = float64(200 + set)
		}
		w.finish(100, means, bundle.Verdict{Baseline: first == 0})
	}
	return w
}

// end merges and archives the sim, and returns its result.
func (w watchedSim) end() ranking.Summary {
	dir, err := w.runner.Merge(w.Context(), w.record)
	require.NoError(w, err)
	require.NoError(w, w.runner.store.Archive(w.Context(), w.record))
	summary, err := s3store.Load[ranking.Summary](w.Context(), w.runner.store, s3store.Sim(w.record.ID).Result(dir, SummaryFile))
	require.NoError(w, err)
	return summary
}

// finds plans the sim's lookup, and reports whether that gave it any sample.
func (w watchedSim) finds() bool {
	w.plan()
	taken, err := reuse.Load(w.Context(), w.runner.store, w.record)
	require.NoError(w, err)
	return w.record.Round.Reuse.Sets > 0 || len(taken.Baselines) > 0
}

func TestReuseInABucket(t *testing.T) {
	t.Parallel()
	bucket := watch(t, 0, "")
	store := bucket.runner.store
	// Each subtest has a base of its own.
	within := func(t *testing.T) (watchedSim, string) {
		return watchedSim{TB: t, runner: bucket.runner}, fmt.Sprintf("%sname=%s\n%s", reuseHero, t.Name(), ladder("s", 1, 3))
	}

	t.Run("samples stay with their tenant", func(t *testing.T) {
		w, text := within(t)
		w.pinnedSim("alice.first", "alice", text).runInFull().end()
		assert.True(t, w.pinnedSim("alice.second", "alice", text).finds())
		for _, other := range [][2]string{{"bob.first", "bob"}, {"alice.by-an-operator", "anonymous"}, {"undotted", "alice"}, {"bob.second", "alice"}} {
			assert.False(t, w.pinnedSim(other[0], other[1], text).finds(), other)
		}
		w.pinnedSim("bob.by-an-operator", "anonymous", text).runInFull().end()
		assert.False(t, w.pinnedSim("bob.third", "bob", text).finds())
		assert.True(t, w.pinnedSim("an-operators", "carol", text).finds())
	})

	t.Run("another engine or base finds nothing, and another precision does", func(t *testing.T) {
		w, text := within(t)
		w.pinnedSim("base", "", "iterations=5\n"+text).runInFull().end()
		for i, option := range []string{"max_time=61\n", "level=79\n", "profileset_metric=dps,hps\n"} {
			assert.False(t, w.pinnedSim(fmt.Sprint("changed", i), "", text+option).finds(), option)
		}
		upgraded := w.pinnedSim("upgraded", "", text)
		upgraded.record.Engine.Hash = "2"
		assert.False(t, upgraded.finds())
		assert.True(t, w.pinnedSim("precise", "", text+"target_error=0.1\n").finds())
	})

	t.Run("a repeated or retried merge offers its samples once", func(t *testing.T) {
		w, text := within(t)
		first := w.pinnedSim("retried", "", text).runInFull()
		first.end()
		first.end()
		first.record = first.record.Revived(time.Now())
		first.end()
		second := w.pinnedSim("after-retried", "", text)
		second.plan()
		assert.Zero(t, second.record.Round.Pieces())
		assert.Equal(t, 100, second.end().Top[0].Iterations)
	})

	t.Run("a deleted sim offers nothing, and what was pinned stays", func(t *testing.T) {
		w, text := within(t)
		w.pinnedSim("deleted", "", text).runInFull().end()
		pinned := w.pinnedSim("pinned", "", text)
		require.True(t, pinned.finds())
		require.NoError(t, store.DeleteAll(t.Context(), s3store.Sim("deleted").Records()))
		assert.False(t, w.pinnedSim("half-deleted", "", text).finds())
		require.NoError(t, store.DeleteAll(t.Context(), s3store.Sim("deleted").Prefix()))

		_, top := pinned.leaders()
		assert.Equal(t, "s3=202 s2=201 s1=200", top)
		result := pinned.end()
		assert.Equal(t, &ranking.Reuse{Iterations: 300, Share: 1}, result.Reuse)
		assert.InDelta(t, 100, result.Baseline.Mean, 0)
		assert.False(t, w.pinnedSim("after-deleted", "", text).finds(), "a copy is not offered again")
	})

	t.Run("a damaged file is passed over", func(t *testing.T) {
		w, text := within(t)
		w.pinnedSim("damaged", "", text).runInFull().end()
		for key, err := range store.Keys(t.Context(), "sims/damaged/samples/") {
			require.NoError(t, err)
			require.NoError(t, store.Put(t.Context(), key, []byte("header {}\n")))
		}
		assert.False(t, w.pinnedSim("after-damaged", "", text).finds())
	})

	t.Run("every offer expires", func(t *testing.T) {
		marked := map[string]bool{}
		for marker, err := range store.Markers(t.Context(), time.Now().Add(time.Minute)) {
			require.NoError(t, err)
			marked[marker.Prefix] = true
		}
		require.NotEmpty(t, marked)
		for key, err := range store.Keys(t.Context(), "offers/") {
			require.NoError(t, err)
			assert.True(t, marked[key], key)
		}
	})
}

// BenchmarkLargeReuse prints the time and the most live heap of leaving and reusing the
// samples of a million sets, and of reusing those of a base with more earlier sims than are read.
func BenchmarkLargeReuse(b *testing.B) {
	w := watch(b, 0, "")
	measure := func(name string, work func()) {
		began := time.Now()
		heap := peakLiveHeap(work)
		fmt.Printf("%s: %.2f s, %d MB\n", name, time.Since(began).Seconds(), heap/1e6)
	}
	for i := range 300 {
		w.pinnedSim(fmt.Sprint("earlier", i), "", reuseHero+ladder("s", 1, 400)).runInFull().end()
	}
	crowded := w.pinnedSim("crowded", "", reuseHero+ladder("s", 1, 400))
	measure("400 sets after 300 sims, lookup", crowded.plan)
	measure("400 sets after 300 sims, merge", func() { require.Equal(b, 64*100, crowded.end().Top[0].Iterations) })

	var text strings.Builder
	text.WriteString(reuseHero + "max_time=61\n")
	for set := range 1_000_000 {
		fmt.Fprintf(&text, "profileset.s%d=gear_haste_rating=%[1]d\n", set)
	}
	first := w.pinnedSim("first", "", text.String()).runInFull()
	engine := first.record.Engine
	first.record.Engine = sim.Engine{}
	measure("a million sets, merge that leaves nothing", func() { first.end() })
	// The S3 server keeps its objects in memory.
	dropResults := func() { require.NoError(b, w.runner.store.DeleteAll(b.Context(), "sims/first/result/")) }
	dropResults()
	first.record.Engine = engine
	measure("a million sets, merge that leaves samples", func() { first.end() })
	dropResults()
	second := w.pinnedSim("second", "", text.String())
	measure("a million sets, lookup", second.plan)
	measure("a million sets, merge of reused samples", func() { require.EqualValues(b, 100_000_000, second.end().Reuse.Iterations) })
}
