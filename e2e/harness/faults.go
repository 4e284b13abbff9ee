package harness

import (
	"context"
	"slices"
	"syscall"
	"testing"
	"time"

	consul "github.com/hashicorp/consul/api"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/jobs"
)

// probeTimeout bounds one request to a service that a test may have paused.
const probeTimeout = time.Second

// Term is one leader's hold on the dispatchers' lock: its address and its Consul session.
type Term struct{ Addr, Session string }

// AwaitTerm waits until the lock is held by a session other than that of past,
// which may be the zero Term, and its holder answers as the leader.
func (c *Cluster) AwaitTerm(t testing.TB, past Term) (term Term) {
	t.Helper()
	Until(t, "a dispatcher leads", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), probeTimeout)
		defer cancel()
		lock, _, err := c.KV.Get(consulstore.Prefix+"leader", new(consul.QueryOptions).WithContext(ctx))
		if err != nil || lock == nil || lock.Session == "" || lock.Session == past.Session {
			return false
		}
		term = Term{Addr: string(lock.Value), Session: lock.Session}
		return LeaderSeenBy(ctx, term.Addr) == term.Addr
	})
	return term
}

// LeaderSeenBy returns the leader that answers through a replica, or "".
func LeaderSeenBy(ctx context.Context, addr string) string {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	health, _ := api.NewClient(0, addr).Health(ctx)
	return health.Leader
}

// ReplaceLeader stops the leader, and waits until another term has begun and the stopped replica is back, so that any address answers.
func (c *Cluster) ReplaceLeader(t testing.TB) {
	t.Helper()
	term, leader := c.AwaitLeader(t)
	require.True(t, leader.Signal(syscall.SIGTERM))
	c.AwaitTerm(t, term)
	c.AwaitLeader(t)
}

// AwaitLeader waits until all replicas are up and agree on a leader, and returns it.
func (c *Cluster) AwaitLeader(t testing.TB) (term Term, leader Process) {
	t.Helper()
	Until(t, "all replicas agree on one leader", func() bool {
		term = c.AwaitTerm(t, Term{})
		if slices.ContainsFunc(c.Addrs(), func(addr string) bool { return LeaderSeenBy(t.Context(), addr) != term.Addr }) {
			return false
		}
		replicas, err := c.Server.Tasks()
		require.NoError(t, err)
		return slices.ContainsFunc(replicas, func(task agents.Task) bool {
			p, err := process.NewProcess(int32(task.PID))
			if err != nil || task.Job != jobs.DispatcherID {
				return false
			}
			args, _ := p.CmdlineSlice()
			leader = Process{p}
			return slices.Contains(args, term.Addr)
		})
	})
	return term, leader
}

// Drain has Nomad drain the node of a run with no time to spare, and returns the
// function that lets the node take chunks again.
func (c *Cluster) Drain(t testing.TB, run *Run) (undo func()) {
	t.Helper()
	alloc, _, err := c.Nomad.Allocations().Info(run.AllocID, nil)
	require.NoError(t, err)
	c.Must(t, "nomad", "node", "drain", "-enable", "-force", "-yes", "-detach", alloc.NodeID)
	return func() { c.Must(t, "nomad", "node", "drain", "-disable", "-yes", alloc.NodeID) }
}

// Outage kills a service, and starts it again once during has returned.
func (c *Cluster) Outage(t testing.TB, service agents.Service, during func()) {
	t.Helper()
	c.Hold(service)
	require.NoError(t, service.Kill())
	during()
	require.NoError(t, c.Release(t.Context(), service))
}

// Bucket opens the bucket of a local cluster on the given server.
func Bucket(t testing.TB, s3 agents.S3Access) *s3store.Store {
	t.Helper()
	store, err := s3store.Open(s3store.Config{
		Endpoint: s3.Endpoint, Region: agents.S3Region, Bucket: devcluster.Bucket, AccessKey: s3.AccessKey, SecretKey: s3.SecretKey,
	})
	require.NoError(t, err)
	return store
}
