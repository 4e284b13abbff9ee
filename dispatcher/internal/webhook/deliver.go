package webhook

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	// The pause after a failed try doubles from firstPause to longestPause.
	firstPause   = time.Second
	longestPause = time.Hour
	// retryPeriod is how long after a sim's end a failed try is followed by another.
	retryPeriod = 24 * time.Hour
	// tryTimeout bounds a try with its calls to S3.
	tryTimeout = postTimeout + 30*time.Second
)

// deliver tries a webhook, if its stored account says that it is due. It returns when to come
// back, or the zero time if never. An error is one of our own services', and not the receiver's.
func (s *Sender) deliver(ctx context.Context, hook s3store.PendingWebhook, cfg settings.Settings) (next time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, tryTimeout)
	defer cancel()
	record, err := s.loadRecord(ctx, hook)
	if err != nil {
		return time.Time{}, err
	}
	if record == nil {
		return time.Time{}, s.forget(ctx, hook)
	}
	delivery, err := s.Delivery(ctx, record)
	if err == nil && delivery.State == api.DeliveryPending && !delivery.NextTry.After(time.Now()) {
		if delivery, err = s.try(ctx, record, delivery, cfg); err == nil {
			err = s.save(ctx, hook, delivery)
		}
	}
	if err != nil || delivery.State == api.DeliveryPending {
		return delivery.NextTry, err
	}
	return time.Time{}, s.forget(ctx, hook)
}

// try posts the webhook once, and returns the account with the outcome entered.
func (s *Sender) try(ctx context.Context, record *sim.Record, delivery api.Delivery, cfg settings.Settings) (api.Delivery, error) {
	key, err := s.signingKey(ctx)
	if err != nil {
		return delivery, err
	}
	body, err := s.body(ctx, record)
	if err != nil {
		return delivery, err
	}
	// A host that has left the list counts as a failed try, so listing it again loses nothing.
	failure := cfg.CheckWebhook(record.Options.Webhook)
	if failure == nil {
		failure = s.post(ctx, record.Options.Webhook, delivery.ID, body, key)
	}
	if err := ctx.Err(); err != nil {
		return delivery, err
	}
	delivery = afterTry(delivery, failure, record.Ended, time.Now())
	level := s.cfg.Log.Info
	if delivery.State == api.DeliveryPending && delivery.Tries > 1 {
		level = s.cfg.Log.Debug
	}
	level("webhook tried", "sim", record.ID, "state", delivery.State, "tries", delivery.Tries, "error", delivery.Error)
	return delivery, nil
}

// afterTry enters a try in the account of a sim that ended at the given time. failure is nil for a success.
func afterTry(d api.Delivery, failure error, ended, now time.Time) api.Delivery {
	d = api.Delivery{ID: d.ID, State: api.Delivered, Tries: d.Tries + 1, LastTry: now}
	if failure == nil {
		return d
	}
	d.State, d.Error = api.DeliveryFailed, failure.Error()
	if now.Sub(ended) < retryPeriod && !errors.Is(failure, errGone) {
		pause := min(firstPause<<min(d.Tries-1, 20), longestPause)
		// The jitter keeps webhooks that failed together from coming back together.
		d.State, d.NextTry = api.DeliveryPending, now.Add(pause-rand.N(pause/4))
	}
	return d
}

// body is the same in every try.
func (s *Sender) body(ctx context.Context, r *sim.Record) ([]byte, error) {
	urlHash := sha256.Sum256([]byte(r.Options.Webhook))
	data := api.EndedSim{
		ID: r.ID, User: r.Options.User, Label: r.Options.Label, URLHash: hex.EncodeToString(urlHash[:]),
		State: r.State, Reason: r.Reason, Retries: r.Life, Submitted: r.Submitted.UTC(), Engine: r.Engine,
	}
	if r.State == sim.Done {
		summary, err := s3store.Load[ranking.Summary](ctx, s.cfg.Store, s3store.Sim(r.ID).Result(r.Result, task.SummaryFile))
		if err == nil {
			data.StandIn, data.Winner = new(summary.RanOnStandIn()), api.WinnerOf(summary)
			data.Verdict, data.FailedCount = summary.Verdict, summary.FailedCount
		} else if !s3store.Lost(err) { // Without its result, the sim's end is still news.
			return nil, err
		}
	}
	return json.Marshal(api.Event{Type: "sim." + string(r.State), Timestamp: r.Ended.UTC(), Data: data})
}

// loadRecord returns the ended sim that a webhook is about, or nil if it has been deleted or cannot be read.
func (s *Sender) loadRecord(ctx context.Context, hook s3store.PendingWebhook) (*sim.Record, error) {
	data, err := s.cfg.Store.Get(ctx, hook.Sim.Record(hook.Life))
	if errors.Is(err, s3store.ErrMissing) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	record, err := sim.DecodeRecord(data)
	if err != nil {
		s.cfg.Log.Warn("webhook dropped, because its sim's record cannot be read", "sim", hook.Sim, "error", err)
		return nil, nil
	}
	if deliveryID(record) != hook.ID { // another sim has taken the ID
		return nil, nil
	}
	return record, nil
}

// save stores an account among its sim's objects, with which it expires.
func (s *Sender) save(ctx context.Context, hook s3store.PendingWebhook, delivery api.Delivery) error {
	return s3store.Save(ctx, s.cfg.Store, hook.Sim.Delivery(hook.ID, delivery.State != api.DeliveryPending), delivery)
}

// forget removes the note of a webhook that is not to be tried again. If the sim was deleted
// during a try, nothing else would ever remove the account that was saved after that.
func (s *Sender) forget(ctx context.Context, hook s3store.PendingWebhook) error {
	record, err := s.loadRecord(ctx, hook)
	if err == nil && record == nil {
		err = errors.Join(s.cfg.Store.Delete(ctx, hook.Sim.Delivery(hook.ID, false)), s.cfg.Store.Delete(ctx, hook.Sim.Delivery(hook.ID, true)))
	}
	if err != nil {
		return err
	}
	return s.cfg.Store.Delete(ctx, hook.Key())
}
