package task

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/process"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// watchedSim is a sim in a real bucket, whose journal a test writes.
type watchedSim struct {
	testing.TB
	runner *Runner
	record *sim.Record
	board  *Board
}

// watch stores an input with the sets s0, s1, ...
func watch(t testing.TB, sets int, options string) watchedSim {
	t.Helper()
	s3 := testenv.S3(t)
	store, err := s3store.Open(s3store.Config{
		Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "boards", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	var text strings.Builder
	text.WriteString("rime=Hero\nlevel=80\n" + options + "\n")
	for set := range sets {
		fmt.Fprintf(&text, "profileset.s%d=gear_haste_rating=1\n", set)
	}
	in, err := input.Read(strings.NewReader(text.String()), input.Policy{})
	require.NoError(t, err)
	flat, err := s3store.NewSpool(func(w io.Writer) error {
		_, err := in.WriteTo(w)
		return err
	})
	require.NoError(t, err)
	defer flat.Close()
	record := &sim.Record{ID: "watched", Input: sim.Input{Hash: flat.Hash, Sets: sets}}
	require.NoError(t, store.PutSpool(t.Context(), s3store.Sim(record.ID).Flat(flat.Hash), flat))
	runner := NewRunner(store, nil)
	return watchedSim{t, runner, record, runner.NewBoard()}
}

// finish journals a chunk that took that many samples of some sets, and returns its bundle's key.
func (w watchedSim) finish(samples int, means map[int]float64, verdict bundle.Verdict) string {
	w.Helper()
	verdict.Sets = map[string]int{}
	var results []string
	for set, mean := range means {
		if set != input.Unchanged {
			verdict.Sets[fmt.Sprint("s", set)] = set
		}
		results = append(results, fmt.Sprintf(`{"name":"s%d","mean":%g,"stddev":1,"mean_stddev":%g,"iterations":%d}`,
			set, mean, 1/math.Sqrt(float64(samples)), samples))
	}
	packed, err := bundle.Pack(bundle.Run{Result: process.Result{Report: fmt.Appendf(nil,
		`{"sim":{"players":[{"name":"Hero","collected_data":{"dps":{"count":%d,"mean":%[1]d}}}],"profilesets":{"results":[%s]}}}`,
		samples, strings.Join(results, ","))}})
	require.NoError(w, err)
	b, err := bundle.Open(packed)
	require.NoError(w, err)
	pinned, err := b.Pin(verdict)
	require.NoError(w, err)
	w.record.Tally.Chunks++
	entry := sim.Entry{Chunk: w.record.Tally.Chunks, Round: 1, Bundle: s3store.Hash(pinned)}
	w.record.Journal.Entries = append(w.record.Journal.Entries, entry)
	key := s3store.Sim(w.record.ID).Bundle(entry)
	require.NoError(w, w.runner.store.Put(w.Context(), key, pinned))
	return key
}

// seal moves the journal to a page, and returns that page's key.
func (w watchedSim) seal() string {
	w.Helper()
	page, err := w.runner.Seal(w.Context(), w.record)
	require.NoError(w, err)
	w.record.Journal = sim.Journal{Page: page}
	return s3store.Sim(w.record.ID).Page(page)
}

// leaders asks until the board has caught up.
func (w watchedSim) leaders() (leaders api.Leaders, top string) {
	w.Helper()
	for leaders.Top == nil || leaders.Chunks < w.record.Tally.Chunks {
		var err error
		leaders, err = w.board.Leaders(w.Context(), w.record)
		require.NoError(w, err)
	}
	for _, l := range leaders.Top {
		top += fmt.Sprintf("%s=%g ", l.Name, l.Mean)
	}
	return leaders, strings.TrimSpace(top)
}

func TestALuckyLeaderFallsAndAnotherMovesUp(t *testing.T) {
	t.Parallel()
	w := watch(t, 30, "")
	_, top := w.leaders()
	require.Empty(t, top)
	for set := range 30 {
		w.finish(10, map[int]float64{set: float64(100 + set)}, bundle.Verdict{})
		if set%7 == 0 {
			w.seal()
		}
	}
	leaders, top := w.leaders()
	require.Equal(t, "s29=129 s28=128 s27=127 s26=126 s25=125 s24=124 s23=123 s22=122 s21=121 s20=120", top)
	require.Nil(t, leaders.Baseline)

	w.finish(30, map[int]float64{29: 101, 0: 140}, bundle.Verdict{Baseline: true, Failed: []bundle.Failure{{Set: 28}}})
	leaders, top = w.leaders()
	require.Equal(t, "s0=130 s27=127 s26=126 s25=125 s24=124 s23=123 s22=122 s21=121 s20=120 s19=119", top)
	require.Equal(t, 29, leaders.Sets)
	require.Equal(t, &api.Leader{Name: "Hero", Mean: 30}, leaders.Baseline)
}

func TestLeadersFollowTheMetricsDirection(t *testing.T) {
	t.Parallel()
	w := watch(t, 4, "profileset_metric=dtps")
	w.finish(10, map[int]float64{0: 7, 1: 5, 2: 5}, bundle.Verdict{})
	leaders, top := w.leaders()
	require.True(t, leaders.LowerIsBetter)
	require.Equal(t, "s1=5 s2=5 s0=7", top)
}

func TestDeterministicRunsAreNotPooled(t *testing.T) {
	t.Parallel()
	w := watch(t, 1, "deterministic=1")
	w.finish(10, map[int]float64{0: 100}, bundle.Verdict{})
	w.finish(30, map[int]float64{0: 104}, bundle.Verdict{})
	_, top := w.leaders()
	require.Equal(t, "s0=104", top)
}

func TestABoardReadsNothingTwiceAndGoesOnAfterAnError(t *testing.T) {
	t.Parallel()
	w := watch(t, 2, "")
	ctx, store := t.Context(), w.runner.store
	read := []string{w.finish(10, map[int]float64{0: 100}, bundle.Verdict{}), w.seal()}
	earlier := w.record.Clone()
	w.leaders()
	for _, key := range read {
		require.NoError(t, store.Delete(ctx, key))
	}

	w.finish(10, map[int]float64{0: 110}, bundle.Verdict{})
	away := w.finish(10, map[int]float64{1: 90}, bundle.Verdict{})
	data, err := store.Get(ctx, away)
	require.NoError(t, err)
	require.NoError(t, store.Delete(ctx, away))
	_, err = w.board.Leaders(ctx, w.record)
	require.ErrorIs(t, err, s3store.ErrMissing)
	require.NoError(t, store.Put(ctx, away, data))
	_, err = w.board.Leaders(ctx, earlier) // as from a request that was overtaken
	require.NoError(t, err)
	_, top := w.leaders()
	require.Equal(t, "s0=105 s1=90", top)
}
