package expiry

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// endedLongAgo is a leader all of whose sims ended at the start of 2020.
type endedLongAgo struct{}

func (endedLongAgo) Settings() settings.Settings { return settings.Default() }
func (endedLongAgo) SettingsValid() bool         { return true }
func (endedLongAgo) LockID(string) func()        { return func() {} }

func (endedLongAgo) Find(_ context.Context, id string) (found leader.Sim, _ error) {
	found.Record = oldRecord(id)
	return found, nil
}

func oldRecord(id string) *sim.Record {
	return &sim.Record{Format: sim.RecordFormat, ID: id, State: sim.Cancelled, Submitted: longAgo, Ended: longAgo}
}

var longAgo = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// sweeperOf stores that many old sims, of so many objects each, and returns a Sweeper for them.
func sweeperOf(t testing.TB, s3 agents.S3Access, sims, objects int) *Sweeper {
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "old", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var storing errgroup.Group
	storing.SetLimit(parallelMarkers)
	for i := range sims {
		keys := s3store.Sim(fmt.Sprint("sim-", i))
		put := func() error {
			err := errors.Join(store.Mark(t.Context(), s3store.Marker{Since: longAgo, Prefix: keys.Prefix()}), store.Archive(t.Context(), oldRecord(string(keys))))
			for chunk := range objects - 1 {
				err = errors.Join(err, store.Put(t.Context(), keys.ChunkInput(chunk), []byte("level=80")))
			}
			return err
		}
		// SeaweedFS fails some of the first writes to a new bucket if they come at once.
		storing.Go(func() error { return retry.Do(ctx, put, nil) })
	}
	require.NoError(t, storing.Wait())
	return &Sweeper{Store: store, Leader: endedLongAgo{}, CheckLock: func(context.Context) error { return nil }}
}

func (s *Sweeper) keys(t testing.TB) (keys []string) {
	for key, err := range s.Store.Keys(t.Context(), "") {
		require.NoError(t, err)
		keys = append(keys, key)
	}
	return keys
}

// through returns the access to an S3 server by way of a proxy, which serves a request only if allow says so.
func through(t testing.TB, s3 agents.S3Access, allow func(body []byte) bool) agents.S3Access {
	target, err := url.Parse(s3.Endpoint)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); err != nil || !allow(body) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s3.Endpoint = server.URL
	return s3
}

func TestAnObjectThatCannotBeDeletedHoldsUpNoOtherSim(t *testing.T) {
	var locked atomic.Bool
	locked.Store(true)
	s3 := through(t, testenv.S3(t).S3Access, func(body []byte) bool {
		return !locked.Load() || !bytes.Contains(body, []byte("<Key>sims/sim-0/chunks/"))
	})
	sweeper := sweeperOf(t, s3, 3*parallelMarkers, 2)

	_, err := sweeper.Sweep(t.Context(), 0)
	require.ErrorContains(t, err, "sims/sim-0/chunks/0/input.simc")
	require.Equal(t, []string{"expiry/001577836800-sims=sim-0=", "sims/sim-0/chunks/0/input.simc"}, sweeper.keys(t))

	locked.Store(false)
	sweeper.lastSweep = time.Time{}
	_, err = sweeper.Sweep(t.Context(), 0)
	require.NoError(t, err)
	require.Empty(t, sweeper.keys(t))
}

// archivedIn finds sims as the leader does, with its requests to S3.
type archivedIn struct {
	endedLongAgo
	store *s3store.Store
}

func (a archivedIn) Find(ctx context.Context, id string) (found leader.Sim, err error) {
	found.Record, err = a.store.Archived(ctx, id)
	return found, err
}

func TestADeletionThatBreaksOffAtAnyRequestIsFinishedByTheNextSweep(t *testing.T) {
	var requestsLeft atomic.Int64
	requestsLeft.Store(math.MaxInt64)
	sweeper := sweeperOf(t, through(t, testenv.S3(t).S3Access, func([]byte) bool { return requestsLeft.Add(-1) >= 0 }), 0, 0)
	ctx, store, keys := t.Context(), sweeper.Store, s3store.Sim("gear")
	sweeper.Leader = archivedIn{store: store}
	stored := func() []string {
		return slices.DeleteFunc(sweeper.keys(t), func(key string) bool {
			return strings.HasPrefix(key, "expiry/") || key == s3store.DeletedKey("old")
		})
	}
	first := &sim.Record{Format: sim.RecordFormat, ID: "gear", Secret: "old", State: sim.Cancelled, Submitted: time.Now()}
	last := first.Revived(time.Now().Add(time.Second))
	last.State, last.Ended = sim.Done, time.Now()

	for requests, finished := int64(0), false; !finished; requests++ {
		require.NoError(t, errors.Join(store.Archive(ctx, first), store.Archive(ctx, last), store.Put(ctx, keys.ChunkInput(1), nil), store.Revoke(ctx, "gear")))
		whole := stored()
		requestsLeft.Store(requests)
		finished = sweeper.Delete(ctx, last) == nil
		requestsLeft.Store(math.MaxInt64)

		_, err := store.Archived(ctx, "gear")
		switch {
		case err == nil:
			require.Equal(t, whole, stored(), "after %d requests, a sim that is shown is whole", requests)
		case errors.Is(err, s3store.ErrMissing):
			require.Subset(t, []string{keys.Tombstone("old")}, stored(), "after %d requests, a free ID has no files", requests)
		default:
			require.ErrorAs(t, err, new(*s3store.BeingDeleted))
		}
		sweeper.lastSweep = time.Time{}
		_, sweepErr := sweeper.Sweep(ctx, 0)
		require.NoError(t, sweepErr)
		if err == nil {
			require.Equal(t, whole, stored())
		} else {
			require.Empty(t, stored(), "after %d requests and a sweep", requests)
		}
	}

	t.Log("a deposed leader's late tombstone does not harm the next sim with that ID")
	next := &sim.Record{Format: sim.RecordFormat, ID: "gear", Secret: "new", State: sim.Done, Submitted: time.Now()}
	require.NoError(t, errors.Join(store.Archive(ctx, next), store.Put(ctx, keys.Tombstone("old"), nil)))
	found, err := store.Archived(ctx, "gear")
	require.NoError(t, err)
	require.Equal(t, "new", found.Secret)
}

// BenchmarkExpiry sweeps a real S3 server, each of whose answers is delayed as a distant one's would be.
func BenchmarkExpiry(b *testing.B) {
	const sims, objects, roundTrip, simsPerDay = 300, 30, 30 * time.Millisecond, 190_000
	var sweeping atomic.Bool
	sweeper := sweeperOf(b, through(b, testenv.SeaweedFS(b).S3Access, func([]byte) bool {
		if sweeping.Load() {
			time.Sleep(roundTrip)
		}
		return true
	}), sims, objects)
	sweeper.Leader = archivedIn{store: sweeper.Store}
	sweeping.Store(true)
	began := time.Now()
	_, err := sweeper.Sweep(b.Context(), 0)
	perDay := sims / time.Since(began).Hours() * 24
	require.NoError(b, err)
	require.Empty(b, sweeper.keys(b))
	b.Logf("expiry deletes %.0f sims a day, %.1f times the %d that arrive (goal 1)", perDay, perDay/simsPerDay, simsPerDay)
}
