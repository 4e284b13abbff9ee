package consulstore

import (
	"context"
	"fmt"
	"strings"

	consul "github.com/hashicorp/consul/api"
)

// Outages are the services that a dispatcher cannot reach. The lock's holder
// publishes its own in the flags of the lock's key.
type Outages uint64

// The services that a dispatcher needs besides Consul.
const (
	NomadOutage Outages = 1 << iota
	S3Outage
)

// String names the services.
func (o Outages) String() string {
	var names []string
	if o&NomadOutage != 0 {
		names = append(names, "Nomad")
	}
	if o&S3Outage != 0 {
		names = append(names, "S3")
	}
	return strings.Join(names, " and ")
}

// FewerThan reports whether o lacks one of the other's outages, and has none that the other lacks.
func (o Outages) FewerThan(other Outages) bool { return o != other && o&other == o }

// Holder is the state of the lock.
type Holder struct {
	// Addr is the API address of the dispatcher that holds the lock, or "" if it is free.
	Addr    string
	Outages Outages
	// Abandoned says that the lock is free, and that its last holder neither
	// released it nor was evicted. That holder has most likely died.
	Abandoned bool

	session string
}

// Leader returns the lock's holder. With after set to 0 it returns at once. With the
// index that an earlier call returned, it blocks until the answer may have changed.
func (s *Store) Leader(ctx context.Context, after uint64) (Holder, uint64, error) {
	pair, index, err := s.watch(ctx, leaderKey, after)
	switch {
	case pair == nil:
		return Holder{}, index, err
	case pair.Session == "":
		// A session that runs out leaves the address in the key, and free clears it.
		return Holder{Abandoned: len(pair.Value) > 0}, index, nil
	}
	return Holder{Addr: string(pair.Value), Outages: Outages(pair.Flags), session: pair.Session}, index, nil
}

// Evict takes the lock from a holder, whose further writes then fail. It changes
// nothing if the lock has changed hands since.
func (s *Store) Evict(ctx context.Context, h Holder) error { return s.free(ctx, h.session) }

// free clears and unlocks the lock's key if the session holds it, and ends the session.
func (s *Store) free(ctx context.Context, session string) error {
	ctx, cancel := context.WithTimeout(ctx, renewInterval)
	defer cancel()
	write := (&consul.WriteOptions{}).WithContext(ctx)
	_, _, err := s.client.KV().Release(&consul.KVPair{Key: leaderKey, Session: session}, write)
	if err == nil {
		_, err = s.client.Session().Destroy(session, write)
	}
	if err != nil {
		return fmt.Errorf("consul: release the lock: %w", err)
	}
	return nil
}
