package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/jobs"
)

// watchedCluster has two nodes, and a Prometheus with the shipped rules.
type watchedCluster struct {
	*harness.Cluster
	prometheus prometheus
	// defects is the directory of its breakableEngine.
	defects string
	// tlsReplica is an address that Prometheus scrapes, at which a test may start a further replica.
	tlsReplica string
}

// alertFault is the real fault for which an alert exists.
type alertFault struct {
	alert string
	// labels, if any, are matchers that the alert must meet.
	labels string
	// slow ones run only with the build tag drill.
	slow bool
	// cause brings the fault about, calls fires, and sees to it that the cluster is whole when t ends.
	cause func(t *testing.T, c watchedCluster, fires func())
}

var alertFaults = []alertFault{
	{alert: "SimfleetQueuePaused", cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.Must(t, "simfleet", "config", "set", "paused", "true")
		fires()
		c.Must(t, "simfleet", "config", "set", "paused", "false")
	}},
	{alert: "SimfleetCertificateExpiring", cause: func(t *testing.T, c watchedCluster, fires func()) {
		stop := c.startTLSReplica(t, 365*24*time.Hour)
		c.prometheus.until(t, "simfleet_certificate_expiry_timestamp_seconds")
		c.prometheus.awaitQuiet(t, "SimfleetCertificateExpiring")
		stop()
		c.startTLSReplica(t, 24*time.Hour)
		fires()
	}},
	{alert: "SimfleetNodeSetAside", labels: `node="spot-1", reason="SimC does not start"`, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.breakNodes(t, "exit 127", "spot-1")
		// The sim has a chunk for each node, and goes on until it is cancelled.
		id := c.Must(t, "simfleet", "submit", harness.File(t, endless()), "--chunk-size", "1")
		fires()
		c.Must(t, "simfleet", "cancel", id)
	}},
	{alert: "SimfleetPoolTooSmall", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.starveSim(t, fires)
	}},
	{alert: "SimfleetStartGoalMissed", labels: `tier="public"`, slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.Must(t, "simfleet", "config", "set", "tier.public.start_goal", "2s")
		c.starveSim(t, fires)
	}},
	{alert: "SimfleetChunkJobMissing", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		// Without ACLs the leader registers a purged job again, but not one that is stopped.
		c.changeJob(t, jobs.ChunkID, func(job *nomad.Job) { job.Stop = new(true) })
		fires()
	}},
	{alert: "SimfleetSimsFailing", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		submitThree := func(input string) {
			for range 3 {
				c.Must(t, "simfleet", "submit", harness.File(t, input))
			}
		}
		submitThree(harness.Input(0, "actions+=/no_such_spell"))
		c.prometheus.until(t, `simfleet_sims_failed_total{cause="input"} == 3`)
		c.prometheus.awaitQuiet(t, "SimfleetSimsFailing")
		c.breakNodes(t, "kill -SEGV $$", "spot-1", "spot-2")
		submitThree(exact(0))
		fires()
	}},
	{alert: "SimfleetServiceFailing", labels: `service="s3"`, slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.Outage(t, c.S3, fires)
	}},
	{alert: "SimfleetNoLeader", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.Outage(t, c.Consul, fires)
	}},
	{alert: "SimfleetNoStandby", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.changeJob(t, jobs.DispatcherID, func(job *nomad.Job) { job.TaskGroups = job.TaskGroups[:1] })
		fires()
	}},
	{alert: "SimfleetDown", slow: true, cause: func(t *testing.T, c watchedCluster, fires func()) {
		c.changeJob(t, jobs.DispatcherID, func(job *nomad.Job) { job.Stop = new(true) })
		fires()
	}},
}

// The quick faults include those that make every metric of the dashboard appear.
func TestAlertsFire(t *testing.T) {
	t.Parallel()
	causeFaults(t, slices.DeleteFunc(slices.Clone(alertFaults), func(f alertFault) bool { return f.slow }))
}

// causeFaults sees each alert quiet, then firing during its fault, and then quiet again.
func causeFaults(t *testing.T, faults []alertFault) {
	began := time.Now()
	c := watchedCluster{defects: t.TempDir(), tlsReplica: fmt.Sprint("127.0.0.1:", testenv.Ports(t, 1)[0])}
	engine := filepath.Join(c.defects, "simc")
	require.NoError(t, os.WriteFile(engine, fmt.Appendf(nil, breakableEngine, c.defects, testenv.Binary(t, "simc-standin")), 0o700))
	c.Cluster = harness.Start(t, devcluster.Config{Nodes: 2, Simc: engine})
	c.prometheus = startPrometheus(t, c.Addrs(), c.tlsReplica)
	c.Must(t, "simfleet", "run", harness.File(t, exact(2)))

	for _, fault := range faults {
		c.prometheus.until(t, "count(simfleet_leader) == 2 and sum(simfleet_leader) == 1 and sum(simfleet_slots) == 2")
		c.prometheus.awaitQuiet(t, fault.alert)
		require.True(t, t.Run(fault.alert, func(t *testing.T) {
			fault.cause(t, c, func() {
				firing := c.prometheus.until(t, fmt.Sprintf(`ALERTS{alertname=%q, alertstate="firing", %s}`, fault.alert, fault.labels))
				assert.Equal(t, 1, firing)
			})
		}))
		c.prometheus.awaitQuiet(t, fault.alert)
	}

	t.Run("the dashboard", func(t *testing.T) {
		// Its rates need work that ended between two scrapes.
		c.Must(t, "simfleet", "run", harness.File(t, exact(2)), "--user", "alice")
		c.prometheus.until(t, `simfleet_tenant_sims_ended_total{tenant="alice", state="done"} == 1`)
		c.prometheus.until(t, `rate(simfleet_node_iterations_total{node=~"spot-."}[5m]) > 0`)
		checkDashboard(t, c.prometheus, began)
	})
}

// breakNodes has SimC on some nodes run a line of shell first, until the test ends.
func (c watchedCluster) breakNodes(t *testing.T, defect string, nodes ...string) {
	for _, node := range nodes {
		path := filepath.Join(c.defects, node)
		require.NoError(t, os.WriteFile(path, []byte(defect), 0o700))
		t.Cleanup(func() { assert.NoError(t, os.Remove(path)) })
	}
}

// changeJob registers a changed job, and the original again when the test ends.
func (c watchedCluster) changeJob(t *testing.T, id string, change func(*nomad.Job)) {
	original, _, err := c.Nomad.Jobs().Info(id, nil)
	require.NoError(t, err)
	changed := *original
	change(&changed)
	_, _, err = c.Nomad.Jobs().Register(&changed, nil)
	require.NoError(t, err)
	t.Cleanup(func() {
		_, _, err := c.Nomad.Jobs().Register(original, nil)
		assert.NoError(t, err)
	})
}

// starveSim has a sim wait in a pool without nodes until during has returned.
func (c watchedCluster) starveSim(t *testing.T, during func()) {
	setEligible := func(eligible bool) {
		nodes, _, err := c.Nomad.Nodes().List(nil)
		require.NoError(t, err)
		for _, node := range nodes {
			if strings.HasPrefix(node.Name, "spot-") {
				_, err := c.Nomad.Nodes().ToggleEligibility(node.ID, eligible, nil)
				require.NoError(t, err)
			}
		}
	}
	setEligible(false)
	id := c.Must(t, "simfleet", "submit", harness.File(t, exact(1)))
	during()
	setEligible(true)
	c.Fetch(t, id)
}

// startTLSReplica runs a standby whose certificate lasts for the given time, until stop is called or the test ends.
func (c watchedCluster) startTLSReplica(t *testing.T, life time.Duration) (stop func()) {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(life)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	file := func(kind string, data []byte) string {
		return harness.File(t, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
	}
	cmd := exec.Command(testenv.Binary(t, "simfleet"), "dispatcher", "--listen", c.tlsReplica,
		"--tls-cert", file("CERTIFICATE", certificate), "--tls-key", file("PRIVATE KEY", key))
	cmd.Env = c.Env()
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	t.Cleanup(stop)
	return stop
}
