package recovery

import (
	"bytes"
	"io"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestAKeyIsPutBackUnlessSomeoneHasWrittenItAnew(t *testing.T) {
	ctx, bucket, server := t.Context(), newBucket(t, testenv.S3(t)), testenv.Consul(t)
	store, err := consulstore.Open(server.Addr)
	require.NoError(t, err)
	client, err := consul.NewClient(&consul.Config{Address: server.Addr})
	require.NoError(t, err)
	write := func(value string) {
		_, err := client.KV().Put(&consul.KVPair{Key: consulstore.SettingsKey, Value: []byte(value)}, nil)
		require.NoError(t, err)
	}
	// expect syncs as a new leader does.
	expect := func(want string, wantPutBack bool) {
		t.Helper()
		key := &Key{Name: consulstore.SettingsKey, Consul: store, Store: bucket, CheckLock: succeed, Log: hclog.NewNullLogger()}
		_, putBack, err := key.Sync(ctx, 0)
		require.NoError(t, err)
		inConsul, err := store.Value(ctx, key.Name)
		require.NoError(t, err)
		latest, known := key.Value()
		require.Equal(t, []any{want, want, true, wantPutBack}, []any{string(inConsul.Data), string(latest), known, putBack})
	}

	expect("", false)
	write("first")
	expect("first", false)
	saved, _, err := client.Snapshot().Save(nil)
	require.NoError(t, err)
	defer saved.Close()
	snapshot, err := io.ReadAll(saved)
	require.NoError(t, err)
	write("second")
	expect("second", false)

	_, err = client.KV().Delete(consulstore.SettingsKey, nil)
	require.NoError(t, err)
	expect("second", true)

	require.NoError(t, client.Snapshot().Restore(nil, bytes.NewReader(snapshot)))
	expect("second", true)
	expect("second", false)

	write("first")
	expect("first", false)
}
