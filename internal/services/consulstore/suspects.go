package consulstore

import (
	"context"
	"encoding/json"

	consul "github.com/hashicorp/consul/api"
)

const suspectsKey = Prefix + "suspects"

// Suspect is a task that may have ended a leader's process.
type Suspect struct {
	Sim string `json:"sim"`
	// Running is set while the task runs.
	Running bool `json:"running,omitempty"`
	// Deaths counts the leaders that are known to have died while it ran.
	Deaths int `json:"deaths,omitempty"`
}

// Suspects returns what SaveSuspects stored last, by the names of the tasks.
func (l *Lock) Suspects(ctx context.Context) (map[string]Suspect, error) {
	suspects := map[string]Suspect{}
	pair, _, err := l.store.watch(ctx, suspectsKey, 0)
	if pair != nil && json.Unmarshal(pair.Value, &suspects) != nil {
		clear(suspects) // losing the count is better than having no leader
	}
	return suspects, err
}

// SaveSuspects replaces the stored suspects.
func (l *Lock) SaveSuspects(ctx context.Context, suspects map[string]Suspect) error {
	op := &consul.KVTxnOp{Verb: consul.KVDelete, Key: suspectsKey}
	if len(suspects) > 0 {
		value, err := json.Marshal(suspects)
		if err != nil {
			return err
		}
		op.Verb, op.Value = consul.KVSet, value
	}
	_, err := l.commit(ctx, consul.TxnOps{{KV: op}})
	return err
}
