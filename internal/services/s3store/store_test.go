package s3store_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func bucket(t *testing.T) *s3store.Store {
	t.Helper()
	s3 := testenv.S3(t)
	store, err := s3store.Open(s3store.Config{
		Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "sims", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	return store
}

func TestACancelledListingDoesNotPassForAnEmptyOne(t *testing.T) {
	store := bucket(t)
	require.NoError(t, store.Archive(t.Context(), &sim.Record{Format: sim.RecordFormat, ID: "gear"}))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := store.Archived(ctx, "gear")
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorIs(t, store.DeleteAll(ctx, s3store.Sim("gear").Prefix()), context.Canceled)
}

func TestAnObjectPastTheLimitIsNotRead(t *testing.T) {
	store := bucket(t)
	require.NoError(t, store.Put(t.Context(), "drop", []byte("four")))
	data, err := store.GetAtMost(t.Context(), "drop", 4)
	require.NoError(t, err)
	require.Equal(t, "four", string(data))
	_, err = store.GetAtMost(t.Context(), "drop", 3)
	require.ErrorIs(t, err, s3store.ErrTooLarge)
}

func TestALateWriteDoesNotUndoARevocation(t *testing.T) {
	ctx, store := t.Context(), bucket(t)
	require.NoError(t, store.Revoke(ctx, "gear"))
	var first string
	for key, err := range store.Keys(ctx, "") {
		require.NoError(t, err)
		first = key
	}
	require.NoError(t, store.Revoke(ctx, "gear"))
	require.NoError(t, store.Put(ctx, first, nil))
	require.NoError(t, store.Archive(ctx, &sim.Record{Format: sim.RecordFormat, ID: "gear"}))
	count, err := store.Revocations(ctx, "gear")
	require.NoError(t, err)
	require.EqualValues(t, 2, count)
}
