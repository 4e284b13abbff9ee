//go:build chaos

package chaos

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

const (
	brief = 4 * time.Second

	chunkSpacing   = 2 * time.Second
	leaderSpacing  = 4 * time.Second
	serviceSpacing = 12 * time.Second
)

// class says which promise bounds the cost of a fault.
type class int

const (
	unmeasured class = iota
	notice
	hardKill
	leaderStop
	leaderKill
)

type fault struct {
	name  string
	class class
	// spacing is the longest pause before the fault.
	spacing time.Duration
	// apply fills in the hit, and reports whether the fault reached its target.
	apply func(l lane, h *hit) bool
}

// hit is a fault that was applied.
type hit struct {
	fault
	// until is when the node was free of the fault, or the next leader answered.
	at, until time.Time
	// run is nil unless the fault was aimed at one.
	run *harness.Run
}

// Faults that count against a set aim only at a run that is Underway. That
// spares a set that runs alone, which three crashes would rightly fail.
var (
	noticeINT    = onRun("notice: SIGINT to the worker", notice, harness.Underway, signalWorker(syscall.SIGINT))
	noticeTERM   = onRun("notice: SIGTERM to the worker", notice, harness.Underway, signalWorker(syscall.SIGTERM))
	drain        = onRun("notice: nomad node drain", notice, harness.Underway, drainNode)
	workerKilled = onRun("worker killed", hardKill, harness.Underway, signalWorker(syscall.SIGKILL))
	nodeLost     = onRun("node killed, a new one joins", hardKill, harness.Underway, killNode((*agents.Nomad).Wipe))
	nodeRebooted = onRun("node killed, and comes back", hardKill, harness.Underway, killNode((*agents.Nomad).Close))

	resultTruncated = onRun("result truncated", unmeasured, anyRun, truncateResult)
	resultTwice     = onRun("result uploaded twice", unmeasured, anyRun, runTwice)

	simcKilled      = onRun("SimC: SIGKILL, as for lack of memory", unmeasured, harness.Underway, signalSimc(syscall.SIGKILL))
	simcHung        = onRun("SimC: hangs (SIGSTOP)", unmeasured, harness.Underway, signalSimc(syscall.SIGSTOP))
	simcInterrupted = onRun("SimC: SIGINT from outside", unmeasured, anyRun, signalSimc(syscall.SIGINT))

	leaderStopped = onLeader("leader stopped", leaderStop, syscall.SIGTERM)
	leaderKilled  = onLeader("leader killed", leaderKill, syscall.SIGKILL)
	leaderPaused  = onLeader("leader paused past its lock, then woken", unmeasured, syscall.SIGSTOP)

	consulPaused = onService(fmt.Sprint("Consul paused for ", 3*brief), func(l lane) { pause(l, &l.Consul.Process, 3*brief) })
	nomadForgets = onService("Nomad back with no jobs", func(l lane) {
		l.server.Lock()
		defer l.server.Unlock()
		l.Outage(l, l.Server, func() {})
	})
)

// planted is a fault that the engine itself brings about, once, in one set of a sim.
func planted(kind string) fault { return fault{name: "SimC: " + kind + " inside a set"} }

func anyRun(*harness.Run) bool { return true }

func onRun(name string, c class, suits func(*harness.Run) bool, do func(lane, *harness.Target, *hit) bool) fault {
	return fault{name, c, chunkSpacing, func(l lane, h *hit) bool {
		target := l.target(suits)
		h.run, h.at = target.Run, time.Now()
		return do(l, target, h)
	}}
}

func signalWorker(sig syscall.Signal) func(lane, *harness.Target, *hit) bool {
	return func(_ lane, target *harness.Target, _ *hit) bool { return target.Worker.Signal(sig) }
}

func signalSimc(sig syscall.Signal) func(lane, *harness.Target, *hit) bool {
	return func(_ lane, target *harness.Target, _ *hit) bool { return target.Simc.Signal(sig) }
}

func drainNode(l lane, target *harness.Target, h *hit) bool {
	l.server.RLock()
	defer l.server.RUnlock()
	if !target.Simc.Alive() {
		return false
	}
	undo := l.Drain(l, target.Run)
	target.Worker.AwaitEnd(l)
	h.until = time.Now()
	undo()
	return true
}

func killNode(kill func(*agents.Nomad) error) func(lane, *harness.Target, *hit) bool {
	return func(l lane, target *harness.Target, h *hit) bool {
		l.server.RLock()
		defer l.server.RUnlock()
		if !target.Simc.Alive() {
			return false
		}
		node := l.Nodes[slices.IndexFunc(l.Nodes, func(n *agents.Nomad) bool { return n.Name() == target.Node })]
		l.Outage(l, node, func() {
			require.NoError(l, kill(node))
			h.until = time.Now()
		})
		return true
	}
}

// readTicket fails if Nomad has removed the run's files.
func readTicket(target *harness.Target) (ticket api.Ticket, ok bool) {
	data, err := os.ReadFile(target.Ticket())
	return ticket, err == nil && json.Unmarshal(data, &ticket) == nil
}

// work runs a ticket to its upload, outside Nomad.
func work(l lane, ticket api.Ticket) {
	data, err := json.Marshal(ticket)
	require.NoError(l, err)
	l.Must(l, "simfleet", "worker", "--ticket", harness.File(l, string(data)), "--simc", "simc-standin", "--threads", "1")
}

func runTwice(l lane, target *harness.Target, _ *hit) bool {
	ticket, ok := readTicket(target)
	if ok {
		work(l, ticket)
	}
	return ok
}

// truncateResult makes the head of a true result the attempt's last word. Its
// worker is held still while a second one, which tells no dispatcher, gets that result.
func truncateResult(l lane, target *harness.Target, _ *hit) bool {
	ticket, ok := readTicket(target)
	if !ok || !target.Worker.Signal(syscall.SIGSTOP) {
		return false
	}
	ticket.Dispatchers = nil
	work(l, ticket)
	attempt, _ := sim.ParseAttempt(ticket.Attempt)
	store, key, share := harness.Bucket(l, l.S3.S3Access), s3store.Sim(attempt.Sim).Drop(attempt), l.random.Float64()
	var err error
	harness.Until(l, "S3 answers", func() bool {
		var whole []byte
		if whole, err = store.Get(l.Context(), key); err == nil {
			err = store.Put(l.Context(), key, whole[:int(share*float64(len(whole)))])
		}
		return err == nil || errors.Is(err, s3store.ErrMissing)
	})
	return target.Worker.Signal(syscall.SIGKILL) && err == nil
}

func onLeader(name string, c class, sig syscall.Signal) fault {
	return fault{name, c, leaderSpacing, func(l lane, h *hit) bool {
		l.target(anyRun)
		term, leader := l.AwaitLeader(l)
		if h.at = time.Now(); !leader.Signal(sig) {
			return false
		}
		l.AwaitTerm(l, term)
		h.until = time.Now()
		if sig == syscall.SIGSTOP {
			time.Sleep(brief) // for its successor to move on
			return leader.Signal(syscall.SIGCONT)
		}
		return true
	}}
}

// onService waits until chunks run, so that each outage has work to disturb.
func onService(name string, do func(lane)) fault {
	return fault{name, unmeasured, serviceSpacing, func(l lane, h *hit) bool {
		l.target(anyRun)
		h.at = time.Now()
		do(l)
		return true
	}}
}

func consulAway(d time.Duration) fault {
	return onService(fmt.Sprint("Consul killed, away for ", d), func(l lane) { l.Outage(l, l.Consul, func() { time.Sleep(d) }) })
}

func s3Away(d time.Duration) fault {
	return onService(fmt.Sprint("S3 killed, away for ", d), func(l lane) { l.Outage(l, l.S3, func() { time.Sleep(d) }) })
}

// nomadAway pauses the server, because one that is killed forgets its jobs.
func nomadAway(d time.Duration) fault {
	return onService(fmt.Sprint("Nomad server paused for ", d), func(l lane) {
		l.server.Lock()
		defer l.server.Unlock()
		pause(l, &l.Server.Process, d)
	})
}

func pause(l lane, agent *agents.Process, d time.Duration) {
	require.NoError(l, agent.Signal(syscall.SIGSTOP))
	time.Sleep(d)
	require.NoError(l, agent.Signal(syscall.SIGCONT))
}
