// Package consulstore keeps the records of live sims in Consul KV, and the lock
// that says which dispatcher may write them.
package consulstore

import (
	"context"
	"fmt"
	"time"

	consul "github.com/hashicorp/consul/api"
)

// Keys in Consul KV.
const (
	Prefix      = "simfleet/"
	SimsPrefix  = Prefix + "sims/"
	leaderKey   = Prefix + "leader"
	SettingsKey = Prefix + "settings"
)

const (
	callTimeout = 10 * time.Second
	watchWait   = 30 * time.Second
)

// Store is a connection to Consul.
type Store struct{ client *consul.Client }

// Open connects to addr or, if that is empty, as the CONSUL_* variables say.
func Open(addr string) (*Store, error) {
	cfg := consul.DefaultConfig()
	if addr != "" {
		cfg.Address = addr
	}
	client, err := consul.NewClient(cfg)
	if err != nil {
		return nil, fmt.Errorf("consul: %w", err)
	}
	return &Store{client}, nil
}

// watch reads a key with a blocking query: it returns once the key's index is greater
// than after, or watchWait has passed. Pass the returned index as the next call's
// after.
func (s *Store) watch(ctx context.Context, key string, after uint64) (*consul.KVPair, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, watchWait+callTimeout)
	defer cancel()
	pair, meta, err := s.client.KV().Get(key, (&consul.QueryOptions{WaitIndex: after, WaitTime: watchWait}).WithContext(ctx))
	if err != nil {
		return nil, 0, fmt.Errorf("consul: read %s: %w", key, err)
	}
	if meta.LastIndex < after {
		return pair, 0, nil // the index went backwards, as after a restore
	}
	return pair, meta.LastIndex, nil
}

// Settings is the stored text of the settings. Version is 0 if there is none.
type Settings struct {
	Text    []byte
	Version uint64
}

// Settings returns the stored settings. It blocks like Leader.
func (s *Store) Settings(ctx context.Context, after uint64) (Settings, uint64, error) {
	pair, index, err := s.watch(ctx, SettingsKey, after)
	if pair == nil {
		return Settings{}, index, err
	}
	return Settings{Text: pair.Value, Version: pair.ModifyIndex}, index, nil
}

// SaveSettings stores the text, unless the stored settings have changed since settings.Version.
func (s *Store) SaveSettings(ctx context.Context, settings Settings) (saved bool, err error) {
	pair := &consul.KVPair{Key: SettingsKey, Value: settings.Text, ModifyIndex: settings.Version}
	saved, _, err = s.client.KV().CAS(pair, (&consul.WriteOptions{}).WithContext(ctx))
	if err != nil {
		return false, fmt.Errorf("consul: write %s: %w", SettingsKey, err)
	}
	return saved, nil
}
