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
	settingsKey = Prefix + "settings"
)

const (
	callTimeout = 10 * time.Second
	watchTime   = 30 * time.Second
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

// watch reads a key once its index has passed after, or some time has. The
// index that it returns is the next call's after.
func (l *Store) watch(ctx context.Context, key string, after uint64) (*consul.KVPair, uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, watchTime+callTimeout)
	defer cancel()
	pair, meta, err := l.client.KV().Get(key, (&consul.QueryOptions{WaitIndex: after, WaitTime: watchTime}).WithContext(ctx))
	if err != nil {
		return nil, 0, fmt.Errorf("consul: read %s: %w", key, err)
	}
	if meta.LastIndex < after {
		return pair, 0, nil // the index went backwards, as after a restore
	}
	return pair, meta.LastIndex, nil
}

// Leader returns the API address of the lock's holder, or "" if there is none.
// It blocks until the answer may differ from that of the call that returned after.
func (l *Store) Leader(ctx context.Context, after uint64) (addr string, index uint64, err error) {
	pair, index, err := l.watch(ctx, leaderKey, after)
	if pair == nil || pair.Session == "" {
		return "", index, err
	}
	return string(pair.Value), index, nil
}

// Settings is the stored text of the settings. Version is 0 if there is none.
type Settings struct {
	Text    []byte
	Version uint64
}

// Settings returns the stored settings. It blocks like Leader.
func (l *Store) Settings(ctx context.Context, after uint64) (Settings, uint64, error) {
	pair, index, err := l.watch(ctx, settingsKey, after)
	if pair == nil {
		return Settings{}, index, err
	}
	return Settings{Text: pair.Value, Version: pair.ModifyIndex}, index, nil
}

// SaveSettings stores s.Text unless the settings have changed since s.Version.
func (l *Store) SaveSettings(ctx context.Context, s Settings) (saved bool, err error) {
	pair := &consul.KVPair{Key: settingsKey, Value: s.Text, ModifyIndex: s.Version}
	saved, _, err = l.client.KV().CAS(pair, (&consul.WriteOptions{}).WithContext(ctx))
	if err != nil {
		return false, fmt.Errorf("consul: write %s: %w", settingsKey, err)
	}
	return saved, nil
}
