package agents_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	consulapi "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// A current Consul would refuse this start. One that is too old to care shows only that the file goes, and the data stays.
func TestConsulStartsAfterAMonthOffline(t *testing.T) {
	server := testenv.Consul(t)
	client, err := consulapi.NewClient(&consulapi.Config{Address: server.Addr})
	require.NoError(t, err)
	_, err = client.KV().Put(&consulapi.KVPair{Key: "sim", Value: []byte("running")}, nil)
	require.NoError(t, err)
	require.NoError(t, server.Kill())
	path := filepath.Join(filepath.Dir(server.LogPath()), "data", "server_metadata.json")
	monthAgo := fmt.Appendf(nil, `{"last_seen_unix":%d}`, time.Now().AddDate(0, -1, 0).Unix())
	require.NoError(t, os.WriteFile(path, monthAgo, 0o600))

	require.NoError(t, server.Start(t.Context()))

	lastSeen, _ := os.ReadFile(path) // A current Consul writes it anew.
	require.NotEqual(t, monthAgo, lastSeen)
	pair, _, err := client.KV().Get("sim", nil)
	require.NoError(t, err)
	require.Equal(t, "running", string(pair.Value))
}
