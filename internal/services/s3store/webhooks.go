package s3store

import (
	"context"
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// webhookPrefix starts the keys of the webhooks that are still to be delivered.
const webhookPrefix = "webhooks/"

// PendingWebhook is a webhook that is still to be delivered. All of it is in its key, so a
// new leader needs only a listing. The URL stays in the sim's record, and goes with it.
type PendingWebhook struct {
	// ID is the delivery's. User and Host are hashes. None of the three has a dot.
	ID, User, Host string
	// Life and Sim name the record of the ended sim.
	Life int
	Sim  Sim
}

// Key exists from the sim's end until the webhook has been delivered or given up.
func (w PendingWebhook) Key() string {
	return fmt.Sprintf("%s%s.%s.%s.%d.%s", webhookPrefix, w.ID, w.User, w.Host, w.Life, w.Sim)
}

// PendingWebhooks yields the webhooks whose Key exists.
func (s *Store) PendingWebhooks(ctx context.Context) iter.Seq2[PendingWebhook, error] {
	return func(yield func(PendingWebhook, error) bool) {
		for key, err := range s.Keys(ctx, webhookPrefix) {
			if err != nil {
				yield(PendingWebhook{}, err)
				return
			}
			parts := strings.SplitN(strings.TrimPrefix(key, webhookPrefix), ".", 5)
			if len(parts) < 5 {
				continue // not ours
			}
			life, err := strconv.Atoi(parts[3])
			if err == nil && !yield(PendingWebhook{ID: parts[0], User: parts[1], Host: parts[2], Life: life, Sim: Sim(parts[4])}, nil) {
				return
			}
		}
	}
}

// Delivery holds how a webhook has fared. The final account has a key of its own, so
// that the late write of a deposed leader cannot make it pending again.
func (s Sim) Delivery(id string, final bool) string {
	if final {
		return s.Prefix() + "webhooks/" + id + ".final.json"
	}
	return s.Prefix() + "webhooks/" + id + ".json"
}
