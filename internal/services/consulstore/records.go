package consulstore

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	consul "github.com/hashicorp/consul/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

const (
	// maxTxnOps is the 64 operations that Consul before 1.14 allows in a transaction,
	// less one for the check of the lock and one for the revision.
	maxTxnOps = 62
	// maxTxnBytes keeps a transaction's body under 512 KiB after base64.
	maxTxnBytes = 350 << 10
)

// Load returns all records. One that cannot be read is left as it is, and
// listed in unreadable by its sim's ID.
func (l *Lock) Load(ctx context.Context) (records []*sim.Record, unreadable map[string]error, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	pairs, _, err := l.store.client.KV().List(SimsPrefix, (&consul.QueryOptions{RequireConsistent: true}).WithContext(ctx))
	if err != nil {
		return nil, nil, fmt.Errorf("consul: list %s: %w", SimsPrefix, err)
	}
	unreadable = map[string]error{}
	for _, pair := range pairs {
		record, err := sim.DecodeRecord(pair.Value)
		if err != nil {
			unreadable[strings.TrimPrefix(pair.Key, SimsPrefix)] = fmt.Errorf("the record %s in Consul cannot be read: %w", pair.Key, err)
			continue
		}
		l.versions[pair.Key] = pair.ModifyIndex
		records = append(records, record)
	}
	return records, unreadable, nil
}

// Save writes and deletes records, each one atomically. After an error some
// may have changed and others not, and the lock is of no more use.
func (l *Lock) Save(ctx context.Context, records []*sim.Record, deleted []string) error {
	var ops consul.TxnOps
	for _, record := range records {
		value, err := json.Marshal(record)
		if err != nil {
			return fmt.Errorf("encode the record of sim %s: %w", record.ID, err)
		}
		key := SimsPrefix + record.ID
		ops = append(ops, &consul.TxnOp{KV: &consul.KVTxnOp{Verb: consul.KVCAS, Key: key, Value: value, Index: l.versions[key]}})
	}
	for _, id := range deleted {
		key := SimsPrefix + id
		ops = append(ops, &consul.TxnOp{KV: &consul.KVTxnOp{Verb: consul.KVDeleteCAS, Key: key, Index: l.versions[key]}})
		delete(l.versions, key)
	}
	for len(ops) > 0 {
		n := batchLen(ops)
		results, err := l.commitRevision(ctx, consul.KVCAS, ops[:n])
		if err != nil {
			return err
		}
		for _, result := range results {
			if result.KV != nil && strings.HasPrefix(result.KV.Key, SimsPrefix) {
				l.versions[result.KV.Key] = result.KV.ModifyIndex
			}
		}
		ops = ops[n:]
	}
	return nil
}

// batchLen is how many of ops fit the next transaction; at least one.
func batchLen(ops consul.TxnOps) int {
	size := 0
	for i, op := range ops {
		if size += len(op.KV.Value); i == maxTxnOps || i > 0 && size > maxTxnBytes {
			return i
		}
	}
	return len(ops)
}
