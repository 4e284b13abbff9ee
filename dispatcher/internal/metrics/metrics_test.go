package metrics

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/dispatcher/internal/forecaster"
	"github.com/simfleet/simfleet/dispatcher/internal/health"
	"github.com/simfleet/simfleet/dispatcher/schedule"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

func newLeader() *Metrics {
	m := New(health.NewTracker(hclog.NewNullLogger()))
	m.SetTerm(&Term{Outlook: func() *forecaster.Outlook { return &forecaster.Outlook{} }, ChunkJobMissing: func() bool { return false }})
	return m
}

func scrape(t *testing.T, m *Metrics, gate *access.Gate, token string) string {
	t.Helper()
	answer, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/metrics", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	m.Endpoint(gate)(answer, request)
	require.Equal(t, http.StatusOK, answer.Code, answer.Body)
	return answer.Body.String()
}

func endedSim(user string) *sim.Record {
	return &sim.Record{State: sim.Done, Options: sim.Options{User: user, Tier: "public"}}
}

func TestNodeSeriesAreBoundedAndEndWithTheirNodes(t *testing.T) {
	t.Parallel()
	m := newLeader()
	run := func(node string, outcome *schedule.Outcome) {
		m.AttemptReported(sim.Attempt{Sim: node}, node)
		m.AttemptCollected(sim.Attempt{Sim: node}, outcome)
	}
	// A pool of 1,000, of which a tenth is replaced each time.
	for first := 0; first <= 10_000; first += 100 {
		var names []string
		for i := range 1000 {
			names = append(names, fmt.Sprintf("spot-%05d", first+i))
		}
		m.PoolChanged(names)
	}
	run("spot-10000", &schedule.Outcome{Startup: 1, Seconds: 2, Iterations: 50})
	run("spot-10000", &schedule.Outcome{Ending: schedule.Crashed})
	run("spot-10000", nil)
	m.AttemptCollected(sim.Attempt{Sim: "spot-10000"}, nil)
	run("spot-10999", &schedule.Outcome{})
	run("made up by a worker", &schedule.Outcome{})

	text := scrape(t, m, nil, "")
	assert.Equal(t, maxNodes+1, strings.Count(text, "simfleet_node_ready{"))
	assert.Equal(t, 7*(maxNodes+1), strings.Count(text, `{node="`))
	assert.NotContains(t, text, "spot-0")
	assert.NotContains(t, text, "made up")
	for _, line := range []string{
		`ready{node="(other)"} 800`, `attempts_total{node="(other)",outcome="finished"} 2`,
		`simc_seconds_total{node="spot-10000"} 3`, `iterations_total{node="spot-10000"} 50`,
		`attempts_total{node="spot-10000",outcome="failed"} 1`, `attempts_total{node="spot-10000",outcome="lost"} 1`,
	} {
		assert.Contains(t, text, "simfleet_node_"+line+"\n")
	}
	m.PoolChanged(nil)
	assert.NotContains(t, scrape(t, m, nil, ""), "spot-")
}

func TestTenantSeriesAreBoundedAndIdleOnesMakeRoom(t *testing.T) {
	t.Parallel()
	counts, now := newTenants(), time.Now()
	for i := range 10_000 {
		counts.simEnded(endedSim(fmt.Sprint("user-", i)), now)
	}
	queue := []api.UserQueue{{User: "late", BusySlots: 5}, {User: "later", BusySlots: 2}, {User: "user-0", Waiting: 1}, {User: "user-0", Tier: "premium", Waiting: 1}}
	rows := counts.rows(queue, now)
	assert.Len(t, rows, maxTenants+1)
	assert.Equal(t, 10_000-maxTenants, rows[other].ended[sim.Done])
	assert.Equal(t, 7, rows[other].queue.BusySlots)
	assert.Equal(t, 2, rows["user-0"].queue.Waiting)

	rows = counts.rows(queue, now.Add(tenantLinger+time.Second))
	assert.Len(t, rows, 4)
	assert.Equal(t, 5, rows["late"].queue.BusySlots)
	assert.Equal(t, 1, rows["user-0"].ended[sim.Done], "a tenant with a live sim keeps its counts")
}

func TestOnlyAnOperatorSeesTenants(t *testing.T) {
	t.Parallel()
	m := newLeader()
	m.SimEnded(endedSim("alice"))
	gate := access.NewGate(func(_ context.Context, token string) (nomadclient.Grant, error) {
		switch token {
		case "operator":
			return nomadclient.Grant{Operator: true}, nil
		case "bob":
			return nomadclient.Grant{Tiers: map[sim.Tenant]string{"bob": "public"}}, nil
		case "expired":
			return nomadclient.Grant{}, nomadclient.ErrBadToken
		}
		return nomadclient.Grant{}, errors.New("nomad does not answer")
	}, time.Minute)
	for _, token := range []string{"", "bob", "expired", "during an outage"} {
		text := scrape(t, m, gate, token)
		assert.Contains(t, text, "simfleet_leader 1", token)
		assert.NotContains(t, text, "tenant", token)
		assert.NotContains(t, text, "alice", token)
	}
	const line = `simfleet_tenant_sims_ended_total{state="done",tenant="alice"} 1`
	assert.Contains(t, scrape(t, m, gate, "operator"), line)
	assert.Contains(t, scrape(t, m, nil, ""), line, "without ACLs everyone is an operator")
}

func TestCausesOfFailure(t *testing.T) {
	t.Parallel()
	badSet := sim.Totals{Complaint: "no such item", Rejection: &sim.Rejection{}}
	assert.Equal(t, causeInput, causeOf(&sim.Record{Rejection: &sim.Rejection{}}))
	assert.Equal(t, causeInput, causeOf(&sim.Record{Tally: badSet, Reason: "every set that was tried is bad (9 of 50); the last one: no such item"}))
	assert.Equal(t, causeCluster, causeOf(&sim.Record{Tally: badSet, Reason: "a stored result is damaged"}))
	assert.Equal(t, causeTrial, causeOf(&sim.Record{Engine: sim.Engine{Trial: true}}))
}
