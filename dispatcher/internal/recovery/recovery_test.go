package recovery

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/leader"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// notingLeader has a map for its live sims, and notes what it is told.
type notingLeader struct {
	mu   sync.Mutex
	live map[string]*sim.Record
	told []string
}

func (l *notingLeader) note(change func(), format string, args ...any) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.told = append(l.told, fmt.Sprintf(format, args...))
	return nil
}

func (l *notingLeader) Resume(_ context.Context, _ string, lastChunk int) error {
	return l.note(func() {}, "resume after chunk %d", lastChunk)
}

func (l *notingLeader) Forget(_ context.Context, id string) error {
	return l.note(func() { delete(l.live, id) }, "forget")
}

func (l *notingLeader) Recover(_ context.Context, r *sim.Record, lastChunk int) error {
	return l.note(func() { l.live[r.ID] = r }, "recover %s life %d with %d results after chunk %d", r.Secret, r.Life, r.Tally.Chunks, lastChunk)
}

func (l *notingLeader) Stored(id string) (*sim.Record, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.live[id], nil
}

func (l *notingLeader) Find(_ context.Context, id string) (found leader.Sim, err error) {
	if found.Record, _ = l.Stored(id); found.Record == nil {
		err = s3store.ErrMissing
	}
	return found, err
}

func (l *notingLeader) LiveRecords(yield func(*sim.Record) bool) {
	l.mu.Lock()
	records := slices.SortedFunc(maps.Values(l.live), func(a, b *sim.Record) int { return a.Submitted.Compare(b.Submitted) })
	l.mu.Unlock()
	slices.Values(records)(yield)
}

func (*notingLeader) LockID(string) func() { return func() {} }

func newBucket(t *testing.T, s3 *agents.S3) *s3store.Store {
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "test-" + sim.NewID(), AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	return store
}

func succeed(context.Context) error { return nil }

func newRecovery(store *s3store.Store, live ...*sim.Record) (*Recovery, *notingLeader) {
	l := &notingLeader{live: map[string]*sim.Record{}}
	for _, r := range live {
		if r != nil {
			l.live[r.ID] = r
		}
	}
	finish := func(context.Context, *sim.Record) error { return l.note(func() {}, "finish the ending") }
	return New(Config{Store: store, Leader: l, Prepare: succeed, FinishEnding: finish, CheckLock: succeed, Log: hclog.NewNullLogger()}), l
}

// gear returns a record of the sim "gear". The one with the secret "new" has taken the ID after "old" was deleted.
func gear(secret string, life int, state sim.State, results int) *sim.Record {
	submitted := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	if secret == "new" {
		submitted = submitted.Add(time.Hour)
	}
	return &sim.Record{
		Format: sim.RecordFormat, ID: "gear", Secret: secret, Life: life, State: state, Submitted: submitted,
		Input: sim.Input{Hash: "input"}, LastChunk: results, Tally: sim.Totals{Chunks: results},
	}
}

func TestWhichRecordCounts(t *testing.T) {
	s3 := testenv.S3(t)
	queued, running := gear("old", 0, sim.Queued, 0), gear("old", 0, sim.Running, 2)
	done, cancelled, retried := gear("old", 0, sim.Done, 5), gear("old", 0, sim.Cancelled, 3), gear("old", 1, sim.Queued, 3)
	type records = []*sim.Record
	for name, c := range map[string]struct {
		inConsul         *sim.Record
		copies, ended    records
		dispatched       int
		noInput, halfway bool
		want             []string
		wantCopy         *sim.Record
	}{
		"nothing was lost":                {inConsul: running, copies: records{queued}, dispatched: 2, want: []string{"resume after chunk 2"}, wantCopy: running},
		"it ran on after the snapshot":    {inConsul: running, copies: records{queued}, dispatched: 12, want: []string{"resume after chunk 12"}, wantCopy: running},
		"its copy has more results":       {inConsul: running, copies: records{gear("old", 0, sim.Running, 9)}, dispatched: 12, want: []string{"forget", "recover old life 0 with 9 results after chunk 12"}, wantCopy: running},
		"an earlier release accepted it":  {inConsul: running, dispatched: 2, want: []string{"resume after chunk 2"}, wantCopy: running},
		"Consul has forgotten it":         {copies: records{queued}, dispatched: 4, want: []string{"recover old life 0 with 0 results after chunk 4"}, wantCopy: queued},
		"it has finished":                 {inConsul: running, ended: records{done}, want: []string{"forget"}},
		"it has finished, with a copy":    {inConsul: running, copies: records{queued}, ended: records{done}, want: []string{"finish the ending", "forget"}},
		"it was being archived":           {inConsul: done, ended: records{done}, want: []string{"finish the ending", "forget"}},
		"it has yet to be archived":       {inConsul: done, copies: records{queued}, want: []string{"resume after chunk 0"}, wantCopy: queued},
		"a retry beats the ended life":    {inConsul: retried, copies: records{retried}, ended: records{cancelled}, dispatched: 3, want: []string{"resume after chunk 3"}, wantCopy: retried},
		"it was retried since":            {inConsul: running, copies: records{retried}, ended: records{cancelled}, dispatched: 3, want: []string{"forget", "recover old life 1 with 3 results after chunk 3"}, wantCopy: retried},
		"its retry has ended too":         {inConsul: retried, ended: records{cancelled, gear("old", 1, sim.Done, 5)}, want: []string{"forget"}},
		"it was deleted":                  {inConsul: running, noInput: true, want: []string{"forget"}},
		"it was deleted, with a copy":     {copies: records{queued}, noInput: true},
		"it is being deleted":             {inConsul: retried, copies: records{retried}, ended: records{cancelled}, halfway: true, want: []string{"forget"}},
		"a live sim has taken its ID":     {inConsul: running, copies: records{gear("new", 0, sim.Queued, 0)}, want: []string{"forget", "recover new life 0 with 0 results after chunk 0"}, wantCopy: gear("new", 0, sim.Queued, 0)},
		"an ended sim has taken its ID":   {inConsul: retried, ended: records{gear("new", 0, sim.Failed, 0)}, want: []string{"forget"}},
		"the ID's last owner left a copy": {inConsul: gear("new", 0, sim.Queued, 0), copies: records{queued, gear("new", 0, sim.Queued, 0)}, want: []string{"resume after chunk 0"}, wantCopy: gear("new", 0, sim.Queued, 0)},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, store, keys := t.Context(), newBucket(t, s3), s3store.Sim("gear")
			for _, r := range c.copies {
				require.NoError(t, store.SaveLiveCopy(ctx, r))
			}
			for _, r := range c.ended {
				require.NoError(t, store.Archive(ctx, r))
			}
			for chunk := range c.dispatched {
				require.NoError(t, store.Put(ctx, keys.ChunkInput(chunk+1), nil))
			}
			if !c.noInput {
				require.NoError(t, store.Put(ctx, keys.Flat("input"), nil))
			}
			if c.halfway {
				require.NoError(t, store.Put(ctx, keys.Tombstone("old"), nil))
			}
			r, loop := newRecovery(store, c.inConsul)

			_, err := r.Run(ctx, 0)

			require.NoError(t, err)
			require.Equal(t, c.want, loop.told)
			copies, err := store.LiveCopies(ctx, "gear")
			require.NoError(t, err)
			if c.wantCopy == nil {
				require.Empty(t, copies)
			} else {
				require.Equal(t, []s3store.LiveCopy{s3store.LiveCopyOf(c.wantCopy)}, copies)
			}
		})
	}
}

func TestAForgottenSimIsNeverTakenForAMissingOne(t *testing.T) {
	ctx, store := t.Context(), newBucket(t, testenv.S3(t))
	forgotten, other := gear("old", 0, sim.Queued, 0), &sim.Record{ID: "other"}
	require.NoError(t, errors.Join(store.SaveLiveCopy(ctx, forgotten), store.Put(ctx, s3store.Sim("gear").Flat("input"), nil)))
	r, _ := newRecovery(store, other)

	t.Log("while S3 is away, only a sim in Consul is found")
	away := errors.New("S3 is away")
	r.cfg.Prepare = func(context.Context) error { return away }
	_, err := r.Run(ctx, 0)
	require.ErrorIs(t, err, away)
	_, err = r.Find(ctx, "gear")
	require.ErrorIs(t, err, away)
	_, err = r.Find(ctx, "other")
	require.NoError(t, err)

	t.Log("a question about a sim settles it ahead of its turn")
	r.cfg.Prepare = succeed
	require.NoError(t, r.list(ctx))
	found, err := r.Find(ctx, "gear")
	require.NoError(t, err)
	require.Equal(t, forgotten, found.Record)
}

func TestARescanFindsACopyThatCameLate(t *testing.T) {
	ctx, store := t.Context(), newBucket(t, testenv.S3(t))
	r, loop := newRecovery(store)
	_, err := r.Run(ctx, 0)
	require.NoError(t, err)
	require.NoError(t, errors.Join(store.SaveLiveCopy(ctx, gear("old", 0, sim.Queued, 0)), store.Put(ctx, s3store.Sim("gear").Flat("input"), nil)))

	for range 2 {
		r.rescanAfter = 0
		_, err = r.Run(ctx, 0)
		require.NoError(t, err)
	}

	require.Equal(t, []string{"recover old life 0 with 0 results after chunk 0"}, loop.told)
}

func TestACheckpointRenewsOnlyTheCopiesOfLongSimsWithNewResults(t *testing.T) {
	ctx, store := t.Context(), newBucket(t, testenv.S3(t))
	r, loop := newRecovery(store)
	_, err := r.Run(ctx, 0)
	require.NoError(t, err)
	writes := func(results int, running time.Duration) bool {
		record := gear("old", 0, sim.Running, results)
		record.Started, loop.live["gear"] = time.Now().Add(-running), record
		require.NoError(t, store.DeleteLiveCopy(ctx, record))
		_, err := r.Checkpoint(ctx, 0)
		require.NoError(t, err)
		_, err = store.LoadLiveCopy(ctx, s3store.LiveCopyOf(record))
		return err == nil
	}

	require.False(t, writes(1, 0))
	require.True(t, writes(1, time.Hour))
	require.False(t, writes(1, time.Hour))
	require.True(t, writes(2, time.Hour))
}

func TestRunningSimsAreSettledFirstAndThenUsersTakeTurns(t *testing.T) {
	var live []*sim.Record
	for i, id := range []string{"ann-1", "ann-2", "ann-3", "bob-1", "cat-running"} {
		live = append(live, &sim.Record{ID: id, Options: sim.Options{User: id[:3]}, Submitted: time.Unix(int64(i), 0)})
	}
	live[4].LastChunk = 1
	r, _ := newRecovery(newBucket(t, testenv.S3(t)), live...)
	require.NoError(t, r.list(t.Context()))

	require.Equal(t, []string{"cat-running", "ann-1", "bob-1", "ann-2", "ann-3"}, r.inOrder())
}
