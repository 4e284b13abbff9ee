package consulstore

import (
	"context"
	"fmt"

	consul "github.com/hashicorp/consul/api"
)

// EnginesKey holds the catalog of engines.
const EnginesKey = Prefix + "engines"

// Engines is the stored catalog of engines. Version is 0 if there is none.
type Engines struct {
	JSON    []byte
	Version uint64
}

// Engines returns what SaveEngines stored last.
func (l *Lock) Engines(ctx context.Context) (Engines, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pair, _, err := l.store.client.KV().Get(EnginesKey, (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx))
	if err != nil {
		return Engines{}, fmt.Errorf("consul: read %s: %w", EnginesKey, err)
	}
	if pair == nil {
		return Engines{}, nil
	}
	return Engines{JSON: pair.Value, Version: pair.ModifyIndex}, nil
}

// SaveEngines replaces the catalog that has e.Version, and returns the new version.
func (l *Lock) SaveEngines(ctx context.Context, e Engines) (version uint64, err error) {
	results, err := l.commit(ctx, consul.TxnOps{{KV: &consul.KVTxnOp{Verb: consul.KVCAS, Key: EnginesKey, Value: e.JSON, Index: e.Version}}})
	for _, result := range results {
		if result.KV != nil && result.KV.Key == EnginesKey {
			version = result.KV.ModifyIndex
		}
	}
	return version, err
}
