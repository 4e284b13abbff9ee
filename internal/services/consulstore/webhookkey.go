package consulstore

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"fmt"

	consul "github.com/hashicorp/consul/api"
)

// webhookKeyKey holds the seed of the key that signs webhooks.
const webhookKeyKey = Prefix + "webhook-key"

// WebhookKey returns the key that signs webhooks, and makes it if there is none. It needs
// no lock: of two dispatchers that both make one, both return that of the first.
func (s *Store) WebhookKey(ctx context.Context) (ed25519.PrivateKey, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for {
		pair, _, err := s.client.KV().Get(webhookKeyKey, (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx))
		switch {
		case err != nil:
			return nil, fmt.Errorf("consul: read %s: %w", webhookKeyKey, err)
		case pair != nil && len(pair.Value) != ed25519.SeedSize:
			return nil, fmt.Errorf("consul: %s is not a key of %d bytes: delete it to get a new one", webhookKeyKey, ed25519.SeedSize)
		case pair != nil:
			return ed25519.NewKeyFromSeed(pair.Value), nil
		}
		seed := make([]byte, ed25519.SeedSize)
		rand.Read(seed)
		// With a ModifyIndex of 0, this writes only if the key does not exist.
		if _, _, err := s.client.KV().CAS(&consul.KVPair{Key: webhookKeyKey, Value: seed}, (&consul.WriteOptions{}).WithContext(ctx)); err != nil {
			return nil, fmt.Errorf("consul: write %s: %w", webhookKeyKey, err)
		}
	}
}
