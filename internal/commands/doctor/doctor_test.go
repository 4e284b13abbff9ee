package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// examWith returns an exam whose Nomad always gives one answer, and the findings that it makes.
func examWith[T any](t *testing.T, answer T) (*exam, *[]Finding) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(answer))
	}))
	t.Cleanup(server.Close)
	client, err := nomad.NewClient(&nomad.Config{Address: server.URL})
	require.NoError(t, err)
	var findings []Finding
	return &exam{Config: Config{Nomad: client}, report: func(f Finding) { findings = append(findings, f) }}, &findings
}

func TestServersThatMakeClientsPanicAreNamed(t *testing.T) {
	t.Parallel()
	var servers nomad.ServerMembers
	for i, build := range []string{"1.11.3", "2.0.0", "2.0.1", "2.0.2-dev", "2.0.3+ent", "2.0.4", "2.0.10"} {
		servers.Members = append(servers.Members, &nomad.AgentMember{Name: fmt.Sprint("s", i), Status: "alive", Tags: map[string]string{"build": build}})
	}
	servers.Members = append(servers.Members, &nomad.AgentMember{Name: "replaced", Status: "left", Tags: map[string]string{"build": "2.0.1"}})
	e, findings := examWith(t, servers)
	e.checkServerVersions(t.Context())
	require.Len(t, *findings, 1)
	assert.Equal(t, Warning, (*findings)[0].Verdict)
	assert.Regexp(t, `: s2 \(2.0.1\), s3 \(2.0.2\), s4 \(2.0.3\)$`, (*findings)[0].Detail)
}

func TestReplicasOnOneNodeAreAWarningOnlyIfThereIsAnother(t *testing.T) {
	t.Parallel()
	warns := func(otherStatus string, placements ...string) bool {
		e, findings := examWith(t, []nomad.NodeListStub{
			{ID: "a", Status: nomad.NodeStatusReady, SchedulingEligibility: nomad.NodeSchedulingEligible},
			{ID: "b", Status: otherStatus, SchedulingEligibility: nomad.NodeSchedulingEligible},
		})
		allocs := []*nomad.AllocationListStub{{NodeID: "b", DesiredStatus: nomad.AllocDesiredStatusStop, ClientStatus: nomad.AllocClientStatusComplete}}
		for _, id := range placements {
			allocs = append(allocs, &nomad.AllocationListStub{NodeID: id, DesiredStatus: nomad.AllocDesiredStatusRun, ClientStatus: nomad.AllocClientStatusRunning})
		}
		e.checkSpread(t.Context(), &nomad.Job{NodePool: new("default")}, allocs)
		return len(*findings) == 1 && (*findings)[0].Verdict == Warning
	}
	assert.True(t, warns(nomad.NodeStatusReady, "a", "a"))
	assert.False(t, warns(nomad.NodeStatusReady, "a", "b"))
	assert.False(t, warns(nomad.NodeStatusReady, "a"))
	assert.False(t, warns(nomad.NodeStatusDown, "a", "a"))
}

func TestALargePoolIsReportedByResultWithEveryName(t *testing.T) {
	t.Parallel()
	var results []nodeResult
	for i := range 300 {
		results = append(results, nodeResult{&node{NodeListStub: nomad.NodeListStub{Name: fmt.Sprint("spot-", i)}}, passed, "1120-01"})
	}
	results[7].outcome, results[7].detail = failed, "SimC does not start"
	var findings []Finding
	(&exam{report: func(f Finding) { findings = append(findings, f) }}).reportNodes(results)
	require.Len(t, findings, 2)
	assert.Len(t, findings[0].Nodes, 299)
	assert.Regexp(t, `(?s)^299 nodes: a sim ran on SimulationCraft 1120-01\n  spot-0 .* spot-299$`, findings[0].Detail)
	assert.Equal(t, "spot-7: SimC does not start", findings[1].Detail)
}
