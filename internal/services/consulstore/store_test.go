package consulstore_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	consul "github.com/hashicorp/consul/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func record(id, reason string) *sim.Record {
	return &sim.Record{Format: sim.RecordFormat, ID: id, State: sim.Queued, Reason: reason}
}

func load(t *testing.T, lock *consulstore.Lock) []*sim.Record {
	t.Helper()
	records, unreadable, err := lock.Load(t.Context())
	require.NoError(t, err)
	require.Empty(t, unreadable)
	return records
}

func TestStore(t *testing.T) {
	server := testenv.Consul(t)
	l, err := consulstore.Open(server.Addr)
	require.NoError(t, err)
	client, err := consul.NewClient(&consul.Config{Address: server.Addr})
	require.NoError(t, err)

	// expire does what Consul does to a session that is not renewed.
	expire := func(t *testing.T) {
		sessions, _, err := client.Session().List(nil)
		require.NoError(t, err)
		for _, session := range sessions {
			_, err := client.Session().Destroy(session.ID, nil)
			require.NoError(t, err)
		}
	}
	take := func(t *testing.T, addr string) (lock *consulstore.Lock) {
		for try := 0; lock == nil; try++ { // a freed lock has a delay of a millisecond
			require.Less(t, try, 100, "the lock is not free")
			lock, err = l.TryLock(t.Context(), addr)
			require.NoError(t, err)
		}
		return lock
	}
	run := func(name string, test func(t *testing.T, lock *consulstore.Lock)) {
		t.Run(name, func(t *testing.T) {
			expire(t)
			_, err := client.KV().DeleteTree(consulstore.Prefix, nil)
			require.NoError(t, err)
			test(t, take(t, "first"))
		})
	}

	run("one holds the lock until it lets go, and a loser leaves no session", func(t *testing.T, lock *consulstore.Lock) {
		loser, err := l.TryLock(t.Context(), "second")
		require.NoError(t, err)
		require.Nil(t, loser)
		sessions, _, err := client.Session().List(nil)
		require.NoError(t, err)
		require.Len(t, sessions, 1)
		leader, index, err := l.Leader(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, "first", leader.Addr)

		require.NoError(t, lock.Release(t.Context()))
		leader, _, err = l.Leader(t.Context(), index)
		require.NoError(t, err)
		require.Empty(t, leader)
		require.NoError(t, take(t, "second").Check(t.Context()))
	})

	run("a holder that dies abandons the lock", func(t *testing.T, _ *consulstore.Lock) {
		expire(t)
		holder, _, err := l.Leader(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, consulstore.Holder{Abandoned: true}, holder)
	})

	run("a holder with outages can be evicted, and its successor cannot by mistake", func(t *testing.T, lock *consulstore.Lock) {
		require.NoError(t, lock.SetOutages(t.Context(), consulstore.S3Outage))
		holder, _, err := l.Leader(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, "first", holder.Addr)
		require.Equal(t, consulstore.S3Outage, holder.Outages)
		require.NoError(t, l.Evict(t.Context(), holder))
		require.ErrorIs(t, lock.Check(t.Context()), consulstore.ErrDeposed)

		next := take(t, "second")
		require.NoError(t, l.Evict(t.Context(), holder))
		require.NoError(t, next.Check(t.Context()))
		holder, _, err = l.Leader(t.Context(), 0)
		require.NoError(t, err)
		require.Equal(t, "second", holder.Addr)
		require.Zero(t, holder.Outages)
	})

	run("suspects are kept until there are none", func(t *testing.T, lock *consulstore.Lock) {
		for _, suspects := range []map[string]consulstore.Suspect{{"a: merging": {Sim: "a", Running: true, Deaths: 1}}, {}} {
			require.NoError(t, lock.SaveSuspects(t.Context(), suspects))
			stored, err := lock.Suspects(t.Context())
			require.NoError(t, err)
			require.Equal(t, suspects, stored)
		}
	})

	run("a deposed holder can neither write, create nor delete", func(t *testing.T, stale *consulstore.Lock) {
		kept := []*sim.Record{record("a", "kept")}
		require.NoError(t, stale.Save(t.Context(), kept, nil))
		expire(t)
		require.ErrorIs(t, stale.Check(t.Context()), consulstore.ErrDeposed)
		next := take(t, "second")

		require.ErrorIs(t, stale.Save(t.Context(), []*sim.Record{record("a", "stale")}, nil), consulstore.ErrDeposed)
		require.ErrorIs(t, stale.Save(t.Context(), []*sim.Record{record("b", "stale")}, nil), consulstore.ErrDeposed)
		require.ErrorIs(t, stale.Save(t.Context(), nil, []string{"a"}), consulstore.ErrDeposed)
		require.ErrorIs(t, stale.Keep(t.Context()), consulstore.ErrDeposed)
		require.NoError(t, stale.Release(t.Context()))
		require.NoError(t, next.Check(t.Context()))
		require.Equal(t, kept, load(t, next))
	})

	for name, size := range map[string]struct{ records, bytes int }{"64 operations": {200, 10}, "512 KiB": {12, 150 << 10}} {
		run("a step of more than "+name+" is stored, changed and deleted", func(t *testing.T, lock *consulstore.Lock) {
			var ids []string
			var records []*sim.Record
			for _, filler := range []string{"x", "y"} {
				ids, records = nil, nil
				for i := range size.records {
					ids = append(ids, fmt.Sprintf("sim-%03d", i))
					records = append(records, record(ids[i], strings.Repeat(filler, size.bytes)))
				}
				require.NoError(t, lock.Save(t.Context(), records, nil))
			}
			require.Equal(t, records, load(t, lock))
			require.NoError(t, lock.Save(t.Context(), nil, ids[1:]))
			require.Equal(t, records[:1], load(t, lock))
			require.NoError(t, lock.Save(t.Context(), records[1:2], nil), "a deleted ID can be used again")
		})
	}

	run("an unreadable record is named, and left as it is", func(t *testing.T, lock *consulstore.Lock) {
		good := []*sim.Record{record("good", "")}
		require.NoError(t, lock.Save(t.Context(), good, nil))
		const newer = `{"format": 999, "id": "newer"}`
		for id, value := range map[string]string{"cut": `{"format": 1, "id`, "newer": newer} {
			_, err := client.KV().Put(&consul.KVPair{Key: consulstore.SimsPrefix + id, Value: []byte(value)}, nil)
			require.NoError(t, err)
		}
		records, unreadable, err := lock.Load(t.Context())
		require.NoError(t, err)
		require.Equal(t, good, records)
		require.Equal(t, []string{"cut", "newer"}, slices.Sorted(maps.Keys(unreadable)))
		require.ErrorContains(t, unreadable["newer"], "upgrade simfleet")

		require.ErrorContains(t, lock.Save(t.Context(), []*sim.Record{record("newer", "")}, nil), "transaction refused")
		pair, _, err := client.KV().Get(consulstore.SimsPrefix+"newer", nil)
		require.NoError(t, err)
		require.Equal(t, newer, string(pair.Value))
	})

	run("records and the lock survive a crash of Consul", func(t *testing.T, lock *consulstore.Lock) {
		require.NoError(t, lock.Save(t.Context(), []*sim.Record{record("a", "before")}, nil))
		require.NoError(t, server.Kill())
		require.Error(t, lock.Check(t.Context()))
		require.NoError(t, server.Start(t.Context()))
		require.Equal(t, []*sim.Record{record("a", "before")}, load(t, lock))
		require.NoError(t, lock.Save(t.Context(), []*sim.Record{record("a", "after")}, nil))
	})
}
