package webhook

import (
	"context"
	"crypto/ed25519"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// rig is a bucket, a receiver, and a Sender that may call it.
type rig struct {
	*testing.T
	*Sender
	store    *s3store.Store
	receiver *httptest.Server
	calls    atomic.Int32
	listed   atomic.Bool
	log      strings.Builder // for after stop
	stop     func()
}

func newRig(t *testing.T, receive http.HandlerFunc) *rig {
	s3 := testenv.S3(t)
	store, err := s3store.Open(s3store.Config{Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: "test", AccessKey: s3.AccessKey, SecretKey: s3.SecretKey})
	require.NoError(t, err)
	require.NoError(t, store.EnsureBucket(t.Context()))
	r := &rig{T: t, store: store}
	r.receiver = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		_, _ = io.Copy(io.Discard, req.Body)
		r.calls.Add(1)
		receive(w, req)
	}))
	t.Cleanup(r.receiver.Close)
	r.listed.Store(true)
	r.startTerm()
	return r
}

// startTerm runs a new Sender.
func (r *rig) startTerm() {
	log := hclog.New(&hclog.LoggerOptions{Output: &r.log, Level: hclog.Trace})
	sender := NewSender(Config{Store: r.store, Health: health.NewTracker(log), Log: log, LoadKey: func(context.Context) (ed25519.PrivateKey, error) {
		return ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)), nil
	}})
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() {
		sender.Run(ctx, func() (s settings.Settings) {
			if r.listed.Load() {
				s.WebhookHosts = []string{r.receiver.Listener.Addr().String()}
			}
			return s
		})
	})
	r.Sender, r.stop = sender, func() { cancel(); running.Wait() }
	r.Cleanup(r.stop)
}

// end does what the leader does with a sim that has ended.
func (r *rig) end(id, path string) *sim.Record {
	record := &sim.Record{
		Format: sim.RecordFormat, ID: id, Secret: sim.NewID(), State: sim.Cancelled, Ended: time.Now(),
		Options: sim.Options{User: id, Webhook: r.receiver.URL + path + "?token=s3cret"},
	}
	require.NoError(r, r.store.Archive(r.Context(), record))
	require.NoError(r, r.Enqueue(r.Context(), record))
	return record
}

func (r *rig) until(holds func() bool) {
	r.Helper()
	require.Eventually(r, holds, time.Minute, 10*time.Millisecond)
}

func (r *rig) await(record *sim.Record, holds func(api.Delivery) bool) (delivery api.Delivery) {
	r.Helper()
	r.until(func() bool {
		var err error
		delivery, err = r.Delivery(r.Context(), record)
		return err == nil && holds(delivery)
	})
	return delivery
}

func (r *rig) awaitNoKeys(prefix string) {
	r.Helper()
	r.until(func() bool {
		for range r.store.Keys(r.Context(), prefix) {
			return false
		}
		return true
	})
}

func tried(d api.Delivery) bool     { return d.Tries > 0 }
func delivered(d api.Delivery) bool { return d.State == api.Delivered }

func TestAFailureIsExplainedWithoutTheURL(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(w http.ResponseWriter, req *http.Request) {
		switch req.URL.Path {
		case "/redirect":
			http.Redirect(w, req, "/elsewhere", http.StatusTemporaryRedirect)
		case "/gone":
			w.WriteHeader(http.StatusGone)
		case "/huge":
			w.Header().Set("Padding", strings.Repeat("x", 2*maxHeaderBytes))
		case "/echo":
			if conn, _, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
				_, _ = io.WriteString(conn, req.URL.String()+"\r\n\r\n")
				_ = conn.Close()
			}
		default:
			t.Error("a redirect was followed")
		}
	})
	for path, want := range map[string]string{"redirect": "redirects are not followed", "gone": "410", "huge": "not valid HTTP", "echo": "not valid HTTP"} {
		delivery := r.await(r.end(path, "/"+path), tried)
		assert.Contains(t, delivery.Error, want)
		assert.Equal(t, path == "gone", delivery.State == api.DeliveryFailed, path)
	}
	r.receiver.Close()
	assert.Contains(t, r.await(r.end("closed", "/"), tried).Error, "connection refused")
	r.stop()
	assert.Contains(t, r.log.String(), "connection refused")
	assert.NotContains(t, r.log.String(), "s3cret")
}

func TestTheListOfHostsIsCheckedAtEachTry(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(http.ResponseWriter, *http.Request) {})
	r.listed.Store(false)
	record := r.end("gear", "/")
	assert.Contains(t, r.await(record, tried).Error, "webhook_hosts")
	assert.Zero(t, r.calls.Load())
	r.listed.Store(true)
	assert.Empty(t, r.await(record, delivered).Error)
}

func TestADeliveredWebhookIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, func(http.ResponseWriter, *http.Request) {})
	record := r.end("gear", "/")
	r.await(record, delivered)
	r.awaitNoKeys("webhooks/")

	t.Log("the next leader finds the sim still in Consul, and the last one writes late")
	r.stop()
	require.NoError(t, r.save(t.Context(), s3store.PendingWebhook{ID: deliveryID(record), Sim: "gear"}, api.Delivery{State: api.DeliveryPending}))
	r.startTerm()
	require.NoError(t, r.Enqueue(t.Context(), record))
	r.awaitNoKeys("webhooks/")
	assert.Equal(t, 1, r.await(record, delivered).Tries)
	assert.EqualValues(t, 1, r.calls.Load())
}

func TestATryThatATermCutsOffIsRepeated(t *testing.T) {
	t.Parallel()
	var hang atomic.Bool
	hang.Store(true)
	r := newRig(t, func(_ http.ResponseWriter, req *http.Request) {
		if req.URL.Path == "/slow" && hang.Load() {
			<-req.Context().Done()
		}
	})
	slow := r.end("ann.my.gear", "/slow")
	r.until(func() bool { return r.calls.Load() == 1 })
	r.await(r.end("bob", "/quick"), delivered)
	r.stop()
	hang.Store(false)
	r.startTerm()
	r.await(slow, delivered)
}

func TestASimThatIsDeletedDuringATryLeavesNothing(t *testing.T) {
	t.Parallel()
	deleted := make(chan struct{})
	r := newRig(t, func(w http.ResponseWriter, _ *http.Request) {
		<-deleted
		w.WriteHeader(http.StatusBadGateway)
	})
	r.end("gear", "/")
	r.until(func() bool { return r.calls.Load() > 0 })
	assert.NoError(t, r.store.DeleteAll(t.Context(), s3store.Sim("gear").Prefix()))
	close(deleted)
	r.awaitNoKeys("webhooks/")
	r.awaitNoKeys("sims/")
}
