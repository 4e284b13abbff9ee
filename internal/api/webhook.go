package api

import (
	"context"
	"net/http"
	"time"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Event is the body of a webhook, in the form of Standard Webhooks.
type Event struct {
	// Type is "sim.done", "sim.failed" or "sim.cancelled".
	Type string `json:"type"`
	// Timestamp is when the sim ended.
	Timestamp time.Time `json:"timestamp"`
	Data      EndedSim  `json:"data"`
}

// EndedSim is what a webhook says about its sim.
type EndedSim struct {
	ID    string `json:"id"`
	User  string `json:"user"`
	Label string `json:"label,omitempty"`
	// URLHash is the SHA-256 of the webhook's URL as it was submitted, in hex. All of a cluster's
	// webhooks have one key, so without it one receiver could pass its POSTs on to another.
	URLHash   string     `json:"url_sha256"`
	State     sim.State  `json:"state"`
	Reason    string     `json:"reason,omitempty"`
	Retries   int        `json:"retries"`
	Submitted time.Time  `json:"submitted"`
	Engine    sim.Engine `json:"engine,omitzero"`
	// StandIn says whether the numbers are made up. It is nil if the sim has no result.
	StandIn     *bool   `json:"stand_in"`
	Winner      *Winner `json:"winner,omitempty"`
	Verdict     string  `json:"verdict,omitempty"`
	FailedCount int     `json:"failed_count,omitempty"`
}

// DeliveryState is where the delivery of a webhook stands.
type DeliveryState string

// The states of a delivery. Only a pending one is tried again.
const (
	DeliveryPending DeliveryState = "pending"
	Delivered       DeliveryState = "delivered"
	DeliveryFailed  DeliveryState = "failed"
)

// Delivery is how the webhook for one end of a sim has fared.
type Delivery struct {
	// ID is the header webhook-id, which is the same in every try.
	ID      string        `json:"id"`
	State   DeliveryState `json:"state"`
	Tries   int           `json:"tries"`
	LastTry time.Time     `json:"last_try,omitzero"`
	NextTry time.Time     `json:"next_try,omitzero"`
	// Error says why the last try failed. It never has the URL's path or query.
	Error string `json:"error,omitempty"`
}

// WebhookKey verifies the signatures of a cluster's webhooks.
type WebhookKey struct {
	// PublicKey is "whpk_" and the 32 bytes of an Ed25519 key in base64.
	PublicKey string `json:"public_key"`
}

// WebhookKey returns the cluster's public key.
func (c *Client) WebhookKey(ctx context.Context) (WebhookKey, error) {
	return call[WebhookKey](ctx, c, request{method: http.MethodGet, path: "/v1/webhook-key", timeout: quickTimeout})
}
