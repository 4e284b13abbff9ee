package task

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/memory"
	"github.com/simfleet/simfleet/dispatcher/internal/race"
	"github.com/simfleet/simfleet/dispatcher/internal/strategy"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/process"
)

// racingSim is a smart sim whose first round has ended, with its sets so close that most run again.
func racingSim(t testing.TB, sets int) watchedSim {
	w := watch(t, sets, "")
	w.record.Options = sim.Options{Smart: true, Top: 1, TargetError: 0.05}
	w.record.Round = sim.Round{Number: 1, Groups: []sim.Group{{Pieces: sets, Iterations: 4}}}
	require.NoError(t, s3store.Save(t.Context(), w.runner.store, s3store.Sim(w.record.ID).Notices(w.record.Input.Hash), []string{}))
	for first := 0; first < sets; first += usualPieces {
		means := map[int]float64{}
		for set := first; set < min(first+usualPieces, sets); set++ {
			means[set] = 100 + float64(set*7919%1000)/1000
		}
		w.finish(4, means, bundle.Verdict{Baseline: first == 0})
	}
	return w
}

func (w watchedSim) plan() {
	round, _, err := w.runner.Plan(w.Context(), w.record)
	require.NoError(w, err)
	w.record.Round = round
}

// order is for the last pieces of the current round.
func (w watchedSim) order(pieces int) schedule.Order {
	end := w.record.Round.Pieces()
	return schedule.Order{
		Attempt: sim.Attempt{Sim: w.record.ID, Chunk: 1, Number: 1}, Input: w.record.Input, Options: w.record.Options,
		Round: w.record.Round, Work: sim.Work{Span: sim.Span{Lo: end - pieces, Hi: end}},
	}
}

// collect uploads a run of the baseline alone, and collects it.
func (w watchedSim) collect(report string) *schedule.Outcome {
	upload, err := bundle.Pack(bundle.Run{Result: process.Result{Ending: process.Finished, Report: []byte(report)}})
	require.NoError(w, err)
	order := w.order(0)
	order.Work.Baseline = &sim.Baseline{}
	require.NoError(w, w.runner.store.Put(w.Context(), s3store.Sim(w.record.ID).Drop(order.Attempt), upload))
	outcome, err := w.runner.Collect(w.Context(), schedule.Collect{Order: order})
	require.NoError(w, err)
	return outcome
}

func TestAStreamedPlanIsTheDocumentThatWasAlwaysStored(t *testing.T) {
	for _, sets := range []int{0, 1, 2, tallyBatch - 1, tallyBatch, 2*tallyBatch + 1} {
		plan := &strategy.Plan{Rounds: 3}
		for set := range sets {
			plan.Tallies = append(plan.Tallies, race.Tally{Sample: stats.Sample{N: set, Mean: math.Sqrt(float64(set))}, Failed: set%7 == 0})
			plan.Sets, plan.Iterations, plan.Finalists = append(plan.Sets, set), append(plan.Iterations, 2*set), []int{0}
		}
		whole, err := json.Marshal(plan)
		require.NoError(t, err)
		var streamed strings.Builder
		require.NoError(t, encodePlan(&streamed, plan))
		require.Equal(t, `{"format":1,"data":`+string(whole)+"}", streamed.String())

		var tallies race.Tallies
		decoded, err := decodePlan(strings.NewReader(streamed.String()), sets, func(batch race.Tallies) { tallies = append(tallies, batch...) })
		require.NoError(t, err)
		decoded.Tallies = tallies
		again, err := json.Marshal(decoded)
		require.NoError(t, err)
		require.Equal(t, string(whole), string(again))

		_, err = decodePlan(strings.NewReader(streamed.String()[:streamed.Len()/2]), sets, func(race.Tallies) {})
		require.Error(t, err)
	}
}

func TestOrdinaryTasksDoNotWaitForTheLargeLane(t *testing.T) {
	w := racingSim(t, 2*usualPieces)
	release, err := memory.Reserve(t.Context(), memory.Large)
	require.NoError(t, err)
	defer release()
	w.plan()
	cached, err := w.runner.plannedPieces(t.Context(), w.order(100))
	require.NoError(t, err)
	loaded, err := NewRunner(w.runner.store, nil).plannedPieces(t.Context(), w.order(100)) // as a new leader does
	require.NoError(t, err)
	require.Len(t, loaded, 100)
	require.Equal(t, cached, loaded)
	_, top := w.leaders()
	require.True(t, strings.HasPrefix(top, "s321=100.999 s1321=100.999"), top)
}

func TestAReportLargerThanItsReservationIsCollectedAndMerged(t *testing.T) {
	w := watch(t, 0, "iterations=1")
	release, err := memory.Reserve(t.Context(), memory.Large)
	require.NoError(t, err)
	defer release()
	ability := `{"name":"` + strings.Repeat("x", 1000) + `"}`
	actors := `"players":[{"name":"Hero","stats": [` + strings.Repeat(ability+", ", 3000) + ability + `]}]`
	logs := `"logs":[` + strings.Repeat(`{"message":"again"},`, 3000) + `{"message":"again"}]` // more than the first share
	outcome := w.collect(`{"sim":{"options":{"iterations":1},` + actors + `},` + logs + `}`)
	require.True(t, outcome.Baseline, outcome.Message)

	keys := s3store.Sim(w.record.ID)
	require.NoError(t, s3store.Save(t.Context(), w.runner.store, keys.Notices(w.record.Input.Hash), []string{}))
	w.record.Journal.Entries = []sim.Entry{{Chunk: 1, Round: 1, Bundle: outcome.Bundle}}
	dir, err := w.runner.Merge(t.Context(), w.record)
	require.NoError(t, err)
	data, err := w.runner.store.Get(t.Context(), keys.Result(dir, api.DataJSON))
	require.NoError(t, err)
	require.True(t, strings.Contains(string(data), actors), "the actors' text must be SimC's")
}

func TestAResultThatNeedsTooMuchMemoryIsRefusedWithItsSize(t *testing.T) {
	w := watch(t, 0, "")
	report := `{"sim":{"players":[` + strings.Repeat(`{},`, 100_000) + `{}]}}`
	outcome := w.collect(report)
	require.Equal(t, schedule.Broken, outcome.Ending)
	require.Contains(t, outcome.Message, strconv.Itoa(len(report))+" bytes")
}

func TestNoRoundIsPlannedFromSomeOfTheResults(t *testing.T) {
	w := racingSim(t, 10)
	require.NoError(t, w.runner.store.Delete(t.Context(), w.finish(4, map[int]float64{0: 1}, bundle.Verdict{})))
	_, _, err := w.runner.Plan(t.Context(), w.record)
	require.ErrorIs(t, err, s3store.ErrMissing)
}

func TestACancelledMergeIsNotTakenForLostData(t *testing.T) {
	w := racingSim(t, 10)
	w.plan()
	ctx, cancel := context.WithCancel(t.Context())
	in, err := w.runner.input(ctx, w.record.ID, w.record.Input, w.record.Round)
	require.NoError(t, err)
	m := &merge{runner: w.runner, record: w.record, share: bundleBytes}
	defer m.closeFiles()
	merged, err := m.read(ctx, in, w.record.Journal.Entries)
	require.NoError(t, err)
	cancel()
	for _, write := range []func(io.Writer) error{merged.WriteJSON, merged.WriteCSV, merged.WriteText, merged.WriteHTML} {
		err := m.blameData(ctx, write(io.Discard))
		require.ErrorIs(t, err, context.Canceled)
		require.False(t, s3store.Lost(err))
	}
}

// BenchmarkLargeRace runs the tasks of a smart sim of a million sets, of which nearly all stay in the race. For each
// it prints the most live heap that it added, and the longest that it took to stop when cancelled.
func BenchmarkLargeRace(b *testing.B) {
	w := racingSim(b, 1_000_000)
	_, err := w.runner.input(b.Context(), w.record.ID, w.record.Input, w.record.Round)
	require.NoError(b, err)
	measure := func(name string, task func(context.Context) error) {
		var err error
		began := time.Now()
		heap := peakLiveHeap(func() { err = task(b.Context()) })
		require.NoError(b, err)
		took := time.Since(began)
		fmt.Printf("%s: %.1f s, %d MB\n", name, took.Seconds(), heap/1e6)
		var longestStop time.Duration
		for _, after := range []time.Duration{took / 20, took / 5} {
			ctx, cancel := context.WithTimeout(b.Context(), after)
			began := time.Now()
			_ = task(ctx)
			longestStop = max(longestStop, time.Since(began)-after)
			cancel()
		}
		fmt.Printf("%s: stops in %.2f s\n", name, longestStop.Seconds())
	}
	var next sim.Round
	measure("plan", func(ctx context.Context) error {
		round, _, err := w.runner.Plan(ctx, w.record)
		if err == nil {
			next = round
		}
		return err
	})
	w.record.Round = next
	measure(fmt.Sprintf("load %d pieces", next.Pieces()), func(ctx context.Context) error {
		_, err := NewRunner(w.runner.store, nil).plannedPieces(ctx, w.order(1))
		return err
	})
	measure("merge", func(ctx context.Context) error {
		_, err := w.runner.Merge(ctx, w.record)
		return err
	})
}

// liveHeap is the heap profile's bytes in use, without those of the S3 server, which runs in this process.
func liveHeap() (bytes int64) {
	records := make([]runtime.MemProfileRecord, 10_000)
	n, _ := runtime.MemProfile(records, false)
	for _, r := range records[:n] {
		if r.InUseObjects() == 0 || slices.ContainsFunc(r.Stack(), inS3Server) {
			continue
		}
		// The profile has only a sample of the small objects.
		size := float64(r.InUseBytes()) / float64(r.InUseObjects())
		bytes += int64(float64(r.InUseBytes()) / -math.Expm1(-size/float64(runtime.MemProfileRate)))
	}
	return bytes
}

func inS3Server(pc uintptr) bool { return strings.Contains(runtime.FuncForPC(pc).Name(), "gofakes3") }

// peakLiveHeap returns how far the live heap rose during work. The figure changes only at a
// collection, so it makes those frequent, which slows work.
func peakLiveHeap(work func()) int64 {
	defer debug.SetGCPercent(debug.SetGCPercent(20))
	runtime.GC()
	before, done := liveHeap(), make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for peak, tick := before, time.Tick(20*time.Millisecond); ; {
		select {
		case <-tick:
			peak = max(peak, liveHeap())
		case <-done:
			return peak - before
		}
	}
}
