package harness

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

// Link is a TCP relay to a service. While it is cut, nothing gets through and
// nothing is refused, as in a network partition.
type Link struct {
	// URL stands in for the service's.
	URL string
	// cut is write-locked during a partition.
	cut sync.RWMutex
}

// NewLink relays to the service at a URL until the test ends.
func NewLink(t testing.TB, serviceURL string) *Link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	context.AfterFunc(t.Context(), func() { _ = listener.Close() })
	link := &Link{URL: "http://" + listener.Addr().String()}
	go func() {
		for {
			caller, err := listener.Accept()
			if err != nil {
				return
			}
			if service, err := net.Dial("tcp", strings.TrimPrefix(serviceURL, "http://")); err != nil {
				_ = caller.Close()
			} else {
				go link.relay(caller, service)
				go link.relay(service, caller)
			}
		}
	}()
	return link
}

// Cut starts a partition, and returns the function that ends it.
func (l *Link) Cut() (mend func()) {
	l.cut.Lock()
	return sync.OnceFunc(l.cut.Unlock)
}

func (l *Link) relay(from, to net.Conn) {
	defer to.Close()
	for data := make([]byte, 32<<10); ; {
		n, err := from.Read(data)
		if err == nil {
			l.cut.RLock()
			_, err = to.Write(data[:n])
			l.cut.RUnlock()
		}
		if err != nil {
			return
		}
	}
}

// StopDispatchers stops the replicas that Nomad runs.
func (c *Cluster) StopDispatchers(t testing.TB) {
	t.Helper()
	_, _, err := c.Nomad.Jobs().Deregister(jobs.DispatcherID, false, nil)
	require.NoError(t, err)
}

// StartDispatcher runs a replica outside Nomad until the test ends, and returns
// it with its URL. vars replace the cluster's variables.
func (c *Cluster) StartDispatcher(t testing.TB, vars ...string) (*exec.Cmd, string) {
	t.Helper()
	port := testenv.Ports(t, 1)[0]
	cmd := exec.Command(testenv.Binary(t, "simfleet"), "dispatcher", "--listen", fmt.Sprint("127.0.0.1:", port))
	cmd.Env = append(c.Env(), vars...)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return cmd, agents.URL(port)
}

// CutOffLeader starts a cluster whose leader reaches the service that a variable
// names, NOMAD_ADDR or AWS_ENDPOINT_URL, through a link of its own. It cuts the
// link in the middle of a sim, and returns how long it takes until a standby
// leads. The sim must end as if nothing had happened.
func CutOffLeader(t testing.TB, variable string) time.Duration {
	c := Start(t, devcluster.Config{Nodes: 1})
	link := NewLink(t, map[string]string{"NOMAD_ADDR": c.Server.Addr, "AWS_ENDPOINT_URL": c.S3.Endpoint}[variable])
	c.StopDispatchers(t)
	_, first := c.StartDispatcher(t, variable+"="+link.URL)
	Until(t, "the first replica leads", func() bool { return LeaderSeenBy(t.Context(), first) == first })
	c.API = api.NewClient(Patience, first)
	input := Input(6, "iterations=100", "deterministic=1", "standin_iteration_time=5ms")
	_, err := c.API.Submit(t.Context(), api.Submission{ID: "cut", Options: sim.Options{ChunkSize: 1}}, []byte(input))
	require.NoError(t, err)
	_, second := c.StartDispatcher(t)
	c.Await(t, "cut", "is under way", func(s api.Status) bool { return s.ChunksDone > 0 })

	// Tickets carry the leader's own URL of S3, so their workers are cut off too, until it is mended.
	mend := link.Cut()
	defer mend()
	began := time.Now()
	Until(t, "the standby leads", func() bool { return LeaderSeenBy(t.Context(), first) == second })
	took := time.Since(began)
	mend()
	RequireEqual(t, Whole(t, input), Shell{Vars: append(c.Env(), "SIMFLEET_ADDR="+second)}.Fetch(t, "cut"))
	return took
}
