package consulstore

import (
	"context"
	"fmt"
	"strings"

	consul "github.com/hashicorp/consul/api"
)

// This file treats keys as plain bytes, for backups and for the recovery of lost keys.

// LastingKeys are those that outlast a term, besides the records.
func LastingKeys() []string { return []string{SettingsKey, EnginesKey, webhookKeyKey} }

// Value is what a key holds. Version is 0 if there is no such key.
type Value struct {
	Data    []byte
	Version uint64
}

func valueOf(pair *consul.KVPair) Value {
	if pair == nil {
		return Value{}
	}
	return Value{Data: pair.Value, Version: pair.ModifyIndex}
}

// Value reads a key.
func (s *Store) Value(ctx context.Context, key string) (Value, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pair, _, err := s.client.KV().Get(key, (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx))
	if err != nil {
		return Value{}, fmt.Errorf("consul: read %s: %w", key, err)
	}
	return valueOf(pair), nil
}

// WatchValue reads a key. It waits until Consul's index has passed after, and returns the new index.
func (s *Store) WatchValue(ctx context.Context, key string, after uint64) (Value, uint64, error) {
	pair, index, err := s.watch(ctx, key, after)
	return valueOf(pair), index, err
}

// SaveValue writes a key, and fails if that has changed since v.Version.
func (s *Store) SaveValue(ctx context.Context, key string, v Value) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	saved, _, err := s.client.KV().CAS(&consul.KVPair{Key: key, Value: v.Data, ModifyIndex: v.Version}, (&consul.WriteOptions{}).WithContext(ctx))
	switch {
	case err != nil:
		return fmt.Errorf("consul: write %s: %w", key, err)
	case !saved:
		return fmt.Errorf("consul: write %s: it was changed meanwhile; try again", key)
	}
	return nil
}

// Records returns the JSON of all live sims as it was at one moment, by their IDs.
func (s *Store) Records(ctx context.Context) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pairs, meta, err := s.client.KV().List(SimsPrefix, (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx))
	switch {
	case err != nil:
		return nil, fmt.Errorf("consul: list %s: %w", SimsPrefix, err)
	case meta.ResultsFilteredByACLs:
		return nil, fmt.Errorf("consul: list %s: the token may not read all of it: check CONSUL_HTTP_TOKEN", SimsPrefix)
	}
	records := make(map[string][]byte, len(pairs))
	for _, pair := range pairs {
		records[strings.TrimPrefix(pair.Key, SimsPrefix)] = pair.Value
	}
	return records, nil
}
