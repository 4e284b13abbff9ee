//go:build drill

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const (
	deepQueue = 20_000
	s3Delay   = 20 * time.Millisecond
)

func queuedSim(id string) *sim.Record {
	return &sim.Record{
		Format: sim.RecordFormat, ID: id, State: sim.Queued, Submitted: time.Now(), Options: sim.Options{User: id[len(id)-2:], Tier: "public"},
		Input: sim.Input{Hash: "input", Sets: 2}, Todo: []sim.Work{{Span: sim.Span{Hi: 2}}},
	}
}

func queuedID(i int) string { return fmt.Sprintf("queued-%05d", i) }

// deepQueueS3 is a model of a bucket that has the inputs and live copies of the queue, and forgets what it is given.
// Filling a real server would take far longer than what is measured.
func deepQueueS3(w http.ResponseWriter, r *http.Request) {
	time.Sleep(s3Delay)
	key, query := strings.TrimPrefix(r.URL.Path, "/queue/"), r.URL.Query()
	w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
	switch id, _, _ := strings.Cut(strings.TrimPrefix(key, "live/"), "!"); {
	case query.Get("prefix") == "live/":
		from, _ := strconv.Atoi(query.Get("continuation-token"))
		fmt.Fprintf(w, "<ListBucketResult><IsTruncated>%t</IsTruncated><NextContinuationToken>%d</NextContinuationToken>", from+1000 < deepQueue, from+1000)
		for i := range 1000 {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", s3store.LiveCopyOf(queuedSim(queuedID(from+i))).Key())
		}
		fmt.Fprint(w, "</ListBucketResult>")
	case query.Has("list-type"):
		fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
	case r.Method == http.MethodGet && strings.HasPrefix(key, "live/"):
		_ = json.NewEncoder(w).Encode(queuedSim(id))
	case r.Method != http.MethodPut && key != "" && !strings.HasSuffix(key, "flat.simc"):
		w.WriteHeader(http.StatusNotFound)
	}
}

// BenchmarkNewLeaderWithADeepQueue times the start of a term with a real Consul, which has the queue or has lost it.
func BenchmarkNewLeaderWithADeepQueue(b *testing.B) {
	for _, inConsul := range []int{deepQueue, 0} {
		b.Run(fmt.Sprint(inConsul, " in Consul"), func(b *testing.B) {
			server, s3 := testenv.Consul(b), httptest.NewServer(http.HandlerFunc(deepQueueS3))
			defer s3.Close()
			client, err := consul.NewClient(&consul.Config{Address: server.Addr})
			require.NoError(b, err)
			var writes consul.TxnOps
			for i := range inConsul {
				data, err := json.Marshal(queuedSim(queuedID(i)))
				require.NoError(b, err)
				writes = append(writes, &consul.TxnOp{KV: &consul.KVTxnOp{Verb: consul.KVSet, Key: consulstore.SimsPrefix + queuedID(i), Value: data}})
			}
			for batch := range slices.Chunk(writes, 64) {
				ok, _, _, err := client.Txn().Txn(batch, nil)
				require.True(b, ok, err)
			}
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(b, err)
			cfg := dispatcher.Config{Advertise: "http://" + listener.Addr().String(), Log: hclog.NewNullLogger()}
			cfg.Ledger, err = consulstore.Open(server.Addr)
			require.NoError(b, err)
			cfg.Fleet, err = nomadclient.Open(testenv.Nomad(b).Addr)
			require.NoError(b, err)
			cfg.Store, err = s3store.Open(s3store.Config{Endpoint: s3.URL, Region: "us-east-1", Bucket: "queue", AccessKey: "any", SecretKey: "any"})
			require.NoError(b, err)

			ctx, stop := context.WithCancel(b.Context())
			start, stopped := time.Now(), make(chan error)
			go func() { stopped <- dispatcher.Run(ctx, cfg, listener) }()
			defer func() { stop(); <-stopped }()
			report := func(what string) { b.ReportMetric(time.Since(start).Seconds(), what) }
			harness.Until(b, "it leads", func() bool { return harness.LeaderSeenBy(ctx, cfg.Advertise) != "" })
			report("s-to-lead")
			users := api.NewClient(harness.Patience, cfg.Advertise)
			_, err = users.Submit(ctx, api.Submission{Options: sim.Options{Tier: "premium"}}, []byte(smallInput))
			require.NoError(b, err)
			report("s-to-accept")
			_, err = users.Status(ctx, queuedID(deepQueue-1), 0)
			require.NoError(b, err)
			report("s-to-show-the-last")
			harness.Until(b, "Consul has all sims", func() bool {
				keys, _, err := client.KV().Keys(consulstore.SimsPrefix, "", nil)
				if err == nil && len(keys) > deepQueue {
					return true
				}
				time.Sleep(2 * time.Second) // A listing is costly.
				return false
			})
			report("s-to-have-all")
		})
	}
}
