// Package webhook tells a sim's webhook that the sim has ended.
//
// Enqueue notes the webhook in S3 before the sim leaves Consul, and the note is
// removed only once the outcome is stored. So each is delivered at least once,
// whenever a leader dies. queue.go decides when a webhook is tried, deliver.go
// does one try, and post.go signs and sends it.
package webhook

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/internal/panics"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/retry"
)

const (
	// rescanInterval is how often the notes in S3 are listed. Only the first listing of a term
	// finds webhooks to deliver. Later ones clear away what a deposed leader wrote late.
	rescanInterval = time.Hour
	// pauseAfterOwnError is the pause after a try that failed on our side, as when S3 is down.
	pauseAfterOwnError = 5 * time.Second
)

// Config is all that a Sender works with.
type Config struct {
	Store *s3store.Store
	// LoadKey returns the cluster's signing key.
	LoadKey func(context.Context) (ed25519.PrivateKey, error)
	Health  *health.Tracker
	Log     hclog.Logger
}

// Sender delivers the webhooks of one term. It is safe for concurrent use.
type Sender struct {
	cfg       Config
	queue     *queue
	transport *http.Transport
	key       atomic.Pointer[ed25519.PrivateKey]
}

// NewSender returns a Sender that delivers nothing until Run is called.
func NewSender(cfg Config) *Sender {
	return &Sender{cfg: cfg, queue: newQueue(), transport: newTransport()}
}

// Enqueue schedules the webhook of a sim whose ended record is in S3, if it has one.
// It never waits for the receiver, and may be repeated.
func (s *Sender) Enqueue(ctx context.Context, record *sim.Record) error {
	if record.Options.Webhook == "" {
		return nil
	}
	// A URL without an address is refused when it is tried, with the reason.
	address, _ := settings.WebhookAddress(record.Options.Webhook)
	hook := s3store.PendingWebhook{
		ID: deliveryID(record), User: s3store.Hash([]byte(record.Options.User)), Host: s3store.Hash([]byte(address)),
		Life: record.Life, Sim: s3store.Sim(record.ID),
	}
	if err := s.queue.checkRoom(hook); err != nil {
		return s.save(ctx, hook, api.Delivery{ID: hook.ID, State: api.DeliveryFailed, Error: err.Error()})
	}
	if err := s.cfg.Store.Put(ctx, hook.Key(), []byte(record.ID)); err != nil {
		return err
	}
	s.queue.add(hook)
	return nil
}

// Run delivers webhooks until ctx ends, also those that earlier leaders have left.
// current returns the settings in force.
func (s *Sender) Run(ctx context.Context, current func() settings.Settings) {
	var running sync.WaitGroup
	defer running.Wait()
	defer s.queue.close()
	running.Go(func() { s.rescan(ctx) })
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.queue.wake:
		}
		for _, hook := range s.queue.take() {
			running.Go(func() {
				var next time.Time
				err := panics.Guard(func() (err error) {
					next, err = s.deliver(ctx, hook, current())
					return err
				})()
				if err != nil {
					s.cfg.Health.Record(ctx, health.SourceOf(err), err)
					next = time.Now().Add(pauseAfterOwnError)
				}
				s.queue.finish(hook, next)
			})
		}
	}
}

// rescan keeps adding the webhooks that are noted in S3 to the queue, until ctx ends.
func (s *Sender) rescan(ctx context.Context) {
	scan := func() error {
		if err := s.cfg.Store.EnsureBucket(ctx); err != nil {
			return err
		}
		for hook, err := range s.cfg.Store.PendingWebhooks(ctx) {
			if err != nil {
				return err
			}
			s.queue.add(hook)
		}
		return nil
	}
	for ctx.Err() == nil {
		_ = retry.Do(ctx, scan, func(err error) { s.cfg.Health.Record(ctx, health.S3, err) }) // fails only once ctx has ended
		retry.Sleep(ctx, rescanInterval)
	}
}

// Delivery returns how the webhook of an ended sim has fared.
func (s *Sender) Delivery(ctx context.Context, record *sim.Record) (api.Delivery, error) {
	id := deliveryID(record)
	for _, final := range []bool{true, false} {
		delivery, err := s3store.Load[api.Delivery](ctx, s.cfg.Store, s3store.Sim(record.ID).Delivery(id, final))
		if !s3store.Lost(err) {
			return delivery, err
		}
	}
	return api.Delivery{ID: id, State: api.DeliveryPending}, nil
}

// deliveryID names one end of a sim. It follows from the sim's secret, so every leader
// finds the same, and a later sim that reuses the ID has another.
func deliveryID(record *sim.Record) string {
	mac := hmac.New(sha256.New, []byte(record.Secret))
	fmt.Fprintf(mac, "webhook %s %d", record.ID, record.Life)
	return "msg_" + hex.EncodeToString(mac.Sum(nil)[:12])
}
