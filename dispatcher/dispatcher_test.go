package dispatcher

import (
	"context"
	"net"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// The end of a lock delay changes no key, so no blocking query returns for it.
func TestAReplicaLeadsOnceTheLockDelayIsOver(t *testing.T) {
	s3, consulAddr := testenv.S3(t), testenv.Consul(t).Addr
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cfg := Config{Advertise: "http://" + listener.Addr().String(), Log: hclog.NewNullLogger()}
	cfg.Ledger, err = consulstore.Open(consulAddr)
	require.NoError(t, err)
	cfg.Fleet, err = nomadclient.Open(testenv.Nomad(t).Addr)
	require.NoError(t, err)
	cfg.Store, err = s3store.Open(s3store.Config{
		Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "sims", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	})
	require.NoError(t, err)

	client, err := consul.NewClient(&consul.Config{Address: consulAddr})
	require.NoError(t, err)
	session, _, err := client.Session().CreateNoChecks(&consul.SessionEntry{LockDelay: 2 * time.Second}, nil)
	require.NoError(t, err)
	won, _, err := client.KV().Acquire(&consul.KVPair{Key: consulstore.Prefix + "leader", Session: session}, nil)
	require.NoError(t, err)
	require.True(t, won)
	_, err = client.Session().Destroy(session, nil)
	require.NoError(t, err)

	ctx, stop := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- Run(ctx, cfg, listener) }()
	// The patience is less than the 30 s after which a blocking query returns anyway.
	health, err := api.NewClient(20*time.Second, cfg.Advertise).Health(ctx)
	stop()
	require.NoError(t, <-ended)
	require.NoError(t, err)
	require.Equal(t, cfg.Advertise, health.Leader)
}
