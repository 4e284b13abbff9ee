package httpapi

import (
	"context"
	"net/http"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// Webhooks is what the API shows of webhooks. webhook.Sender implements it.
type Webhooks interface {
	PublicKey(ctx context.Context) (api.WebhookKey, error)
	Delivery(ctx context.Context, record *sim.Record) (api.Delivery, error)
}

// checkWebhook refuses a submission whose webhook the dispatcher may not call.
func checkWebhook(o sim.Options, cfg settings.Settings) error {
	if o.Webhook == "" {
		return nil
	}
	if err := cfg.CheckWebhook(o.Webhook); err != nil {
		return api.Refusal(http.StatusBadRequest, err)
	}
	return nil
}

func (h *handlers) showWebhookKey(r *http.Request) (api.WebhookKey, error) {
	return h.Webhooks.PublicKey(r.Context())
}

// deliveryOf returns how an ended sim's webhook has fared. It returns nil if there is none, and
// also if S3 does not tell, so that the rest of a status does not depend on it.
func deliveryOf(ctx context.Context, webhooks Webhooks, record *sim.Record) *api.Delivery {
	if record.Options.Webhook == "" || !record.State.Ended() {
		return nil
	}
	delivery, err := webhooks.Delivery(ctx, record)
	if err != nil {
		return nil
	}
	return &delivery
}
