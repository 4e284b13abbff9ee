package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

var (
	start    = time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	operator = access.Caller{Operator: true}
)

func bucket(t testing.TB, s3 agents.S3Access, name string) *s3store.Store {
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: name, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	return store
}

func recordOf(id, user string, state sim.State, second int) *sim.Record {
	return &sim.Record{Format: sim.RecordFormat, ID: id, State: state, Options: sim.Options{User: user}, Submitted: start.Add(time.Duration(second) * time.Second)}
}

// readPage reads one page, with those of the records that have not ended as the live sims.
func readPage(t testing.TB, store *s3store.Store, q Query, records ...*sim.Record) (ids []string, page Page) {
	var live []leader.Sim
	for _, r := range records {
		if found := (leader.Sim{}); !r.State.Ended() {
			found.Record = r
			live = append(live, found)
		}
	}
	page, err := Read(t.Context(), store, slices.Values(live), q)
	require.NoError(t, err)
	require.LessOrEqual(t, len(page.Items), q.Limit)
	for _, item := range page.Items {
		ids = append(ids, item.Sim.Record.ID)
	}
	return ids, page
}

func TestPagesAgreeWithAFilteredListWhileSimsEnd(t *testing.T) {
	store, random := bucket(t, testenv.S3(t).S3Access, "sims"), rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[random.IntN(len(texts))] }
	var records []*sim.Record
	for i := range 60 {
		// Many are submitted at the same moment, and some IDs start with others.
		id := pick("", "ann.", "bob.") + fmt.Sprint(i) + pick("", "-a", "_b")
		r := recordOf(id, pick("ann", "bob", "a/../ü b"), sim.State(pick("queued", "running", "done", "failed", "cancelled")), random.IntN(12))
		r.Options.Label = pick("", "Raid Night", "ΟΔΟΣ raid", "dungeon")
		if records = append(records, r); r.State.Ended() {
			require.NoError(t, store.Archive(t.Context(), r))
		}
	}
	slices.SortFunc(records, func(a, b *sim.Record) int { return cmp.Or(b.Submitted.Compare(a.Submitted), cmp.Compare(a.ID, b.ID)) })

	check := func(q Query, betweenPages func()) {
		var want, got []string
		for _, r := range records {
			if q.selects(r) {
				want = append(want, r.ID)
			}
		}
		for more := true; more; betweenPages() {
			ids, page := readPage(t, store, q, records...)
			got, more, q.After = append(got, ids...), page.More, page.Last
			if more && !q.Caller.Operator {
				i := slices.IndexFunc(records, func(r *sim.Record) bool { return r.ID == page.Last.ID })
				require.True(t, q.Caller.Owns(records[i]), "the link to the next page names another's sim")
			}
		}
		require.Equal(t, want, got, "%+v", q)
	}
	for _, caller := range []access.Caller{operator, {}, {Tiers: map[sim.Tenant]string{"ann": "public"}}, {Tiers: map[sim.Tenant]string{"ann": "public", "bob": "public"}}} {
		for _, filter := range []api.Filter{
			{}, {State: api.LiveStates}, {State: api.EndedStates}, {State: "failed"}, {User: "ann"}, {User: "a/../ü b"}, {Label: "RAID"}, {Label: "οδος"}, {Label: "n"},
			{Since: start.Add(3 * time.Second), Until: start.Add(8 * time.Second)}, {Since: start.AddDate(-1000, 0, 0), Until: start.AddDate(5000, 0, 0)}, {Until: start.AddDate(-1000, 0, 0)},
		} {
			check(Query{Caller: caller, Filter: filter, Limit: 1 + random.IntN(8)}, func() {})
		}
	}
	check(Query{Caller: operator, Limit: 3}, func() {
		for range 5 {
			r := records[random.IntN(len(records))]
			ended := r.Clone()
			if r.State.Ended() {
				continue
			}
			ended.State = sim.Cancelled
			require.NoError(t, store.Archive(t.Context(), ended))
			if random.IntN(2) == 0 { // Otherwise it is both live and in the index, as it is for a moment when it ends.
				r.State = sim.Cancelled
			}
		}
	})
}

func TestLateEntriesShowNoRetriedOrDeletedSim(t *testing.T) {
	ctx, store, q := t.Context(), bucket(t, testenv.S3(t).S3Access, "sims"), Query{Caller: operator, Limit: 10}
	failed := recordOf("gear", "ann", sim.Failed, 0)
	retried := failed.Revived(start.Add(time.Hour))
	only := func(want *sim.Record, live ...*sim.Record) {
		t.Helper()
		_, page := readPage(t, store, q, live...)
		require.Len(t, page.Items, 1)
		require.Equal(t, want, page.Items[0].Sim.Record)
	}
	require.NoError(t, store.Archive(ctx, failed))
	only(retried, retried)
	retried.State = sim.Done
	require.NoError(t, errors.Join(store.Archive(ctx, retried), store.Archive(ctx, failed)))
	only(retried)

	require.NoError(t, errors.Join(store.DeleteSim(ctx, retried), store.AddToIndex(ctx, failed), store.AddToIndex(ctx, retried)))
	ids, _ := readPage(t, store, q)
	require.Empty(t, ids)
	next := recordOf("gear", "bob", sim.Done, 7200)
	require.NoError(t, store.Archive(ctx, next))
	only(next)
}

func TestAFilterThatSkipsMuchGivesAShortPage(t *testing.T) {
	s3 := testenv.S3(t).S3Access
	direct := bucket(t, s3, "sims")
	wanted := recordOf("wanted", "ann", sim.Done, 0)
	wanted.Options.Label = "x ray"
	require.NoError(t, direct.Archive(t.Context(), wanted))
	for i := range maxWasted + 20 {
		require.NoError(t, direct.Archive(t.Context(), recordOf(fmt.Sprint(i), "ann", sim.Done, 1)))
	}
	target, err := url.Parse(s3.Endpoint)
	require.NoError(t, err)
	var requests atomic.Int64
	counter := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	defer counter.Close()
	s3.Endpoint = counter.URL
	store := bucket(t, s3, "sims")

	t.Log("a word rules the others out by their keys")
	requests.Store(0)
	ids, _ := readPage(t, store, Query{Caller: operator, Filter: api.Filter{Label: "Ray"}, Limit: 5})
	require.Equal(t, []string{"wanted"}, ids)
	require.EqualValues(t, 4, requests.Load(), "two listings, the record and the summary")

	t.Log("one letter does not")
	requests.Store(0)
	q := Query{Caller: operator, Filter: api.Filter{Label: "x"}, Limit: 5}
	ids, page := readPage(t, store, q)
	require.Empty(t, ids)
	require.True(t, page.More)
	require.LessOrEqual(t, requests.Load(), int64(maxScans+maxWasted+q.Limit))
	q.After = page.Last
	ids, page = readPage(t, store, q)
	require.Equal(t, []string{"wanted"}, ids)
	require.False(t, page.More)
}

// archive is a leader without live sims, which cannot read the sim named failing.
type archive struct {
	store   *s3store.Store
	failing string
	finds   atomic.Int64
}

func (*archive) LockID(string) func() { return func() {} }

func (a *archive) Find(ctx context.Context, id string) (found leader.Sim, err error) {
	if a.finds.Add(1); id == a.failing {
		return found, errors.New("S3 does not answer")
	}
	found.Record, err = a.store.Archived(ctx, id)
	return found, err
}

func TestTheNextLeaderResumesTheBackfillAndNoneRepeatsIt(t *testing.T) {
	ctx, store := t.Context(), bucket(t, testenv.S3(t).S3Access, "sims")
	const sims = backfillBatch + 2
	first, last := "sim-000", fmt.Sprintf("sim-%03d", sims-1)
	for i := range sims {
		require.NoError(t, store.Mark(ctx, s3store.Marker{Since: time.Unix(1e9, 0), Prefix: s3store.Sim(fmt.Sprintf("sim-%03d", i)).Prefix()}))
	}
	for _, id := range []string{first, last} {
		data, err := json.Marshal(recordOf(id, "ann", sim.Done, 0))
		require.NoError(t, errors.Join(err, store.Put(ctx, s3store.Sim(id).Record(0), data)))
	}
	require.NoError(t, store.Put(ctx, s3store.Sim("sim-001").Record(0), []byte("damaged")))

	term := func(failing string) (finds int64, err error) {
		leader := &archive{store: store, failing: failing}
		_, err = (&Backfill{Store: store, Leader: leader}).Run(ctx, 0)
		return leader.finds.Load(), err
	}
	_, err := term(last)
	require.Error(t, err)
	for _, want := range []int64{sims - backfillBatch, 0} {
		finds, err := term("")
		require.NoError(t, err)
		require.Equal(t, want, finds)
	}
	ids, _ := readPage(t, store, Query{Caller: operator, Limit: 10})
	require.Equal(t, []string{first, last}, ids)
}
