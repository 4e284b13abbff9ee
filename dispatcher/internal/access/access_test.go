package access_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/internal/access"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

var (
	alice    = access.Caller{Tiers: map[sim.Tenant]string{"alice": "premium"}}
	both     = access.Caller{Tiers: map[sim.Tenant]string{"alice": "premium", "bob": "public"}}
	operator = access.Caller{Operator: true, Tiers: both.Tiers}
)

func TestAClaimNeedsTheTokensGrant(t *testing.T) {
	for name, c := range map[string]struct {
		caller      access.Caller
		asks, gets  sim.Options
		tenant      sim.Tenant
		refusedWith int
	}{
		"a tenant's defaults":       {caller: alice, tenant: "alice", gets: sim.Options{User: "alice", Tier: "premium"}},
		"another user":              {caller: alice, asks: sim.Options{User: "bob"}, refusedWith: http.StatusForbidden},
		"another tier":              {caller: alice, asks: sim.Options{Tier: "public"}, refusedWith: http.StatusForbidden},
		"one of two tenants":        {caller: both, asks: sim.Options{User: "bob"}, tenant: "bob", gets: sim.Options{User: "bob", Tier: "public"}},
		"the other tenant's tier":   {caller: both, asks: sim.Options{User: "bob", Tier: "premium"}, refusedWith: http.StatusForbidden},
		"neither of two tenants":    {caller: both, refusedWith: http.StatusBadRequest},
		"an operator for a tenant":  {caller: operator, asks: sim.Options{User: "bob", Tier: "premium"}, tenant: "bob", gets: sim.Options{User: "bob", Tier: "premium"}},
		"an operator for any other": {caller: operator, asks: sim.Options{User: "eve"}, gets: sim.Options{User: "eve"}},
		"nobody":                    {asks: sim.Options{User: "alice"}, refusedWith: http.StatusForbidden},
	} {
		t.Run(name, func(t *testing.T) {
			tenant, options, err := c.caller.Claim(c.asks)
			if c.refusedWith != 0 {
				assert.True(t, api.HasCode(err, c.refusedWith), "%v", err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.tenant, tenant)
			assert.Equal(t, c.gets, options)
		})
	}
}

func TestOwningASimTakesItsIDAndItsUser(t *testing.T) {
	record := func(id, user string) *sim.Record { return &sim.Record{ID: id, Options: sim.Options{User: user}} }
	assert.True(t, alice.Owns(record("alice.gear", "alice")))
	assert.True(t, operator.Owns(record("gear", "eve")))
	for _, other := range []*sim.Record{record("alice.gear", "eve"), record("gear", "alice"), record("bob.alice.gear", "bob"), record("gear", "")} {
		assert.False(t, alice.Owns(other), other.ID)
		assert.False(t, access.Caller{}.Owns(other), other.ID)
	}
}

func TestATokenOfSeveralTenantsMustSayWhoseSimItMeans(t *testing.T) {
	tenant, err := both.Scope("bob.gear")
	require.NoError(t, err)
	assert.Equal(t, sim.Tenant("bob"), tenant)
	_, err = both.Scope("gear")
	assert.ErrorContains(t, err, "TENANT.ID")
}

func request(header, value string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/", nil)
	r.Header.Set(header, value)
	return r
}

func TestNomadIsAskedOnceForEachToken(t *testing.T) {
	var asked atomic.Int32
	gate := access.NewGate(func(_ context.Context, token string) (nomadclient.Grant, error) {
		asked.Add(1)
		if token != "good" {
			return nomadclient.Grant{}, nomadclient.ErrBadToken
		}
		return nomadclient.Grant(alice), nil
	}, time.Hour)
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			for _, r := range []*http.Request{request("X-Nomad-Token", "good"), request("Authorization", "bearer good")} {
				caller, err := gate.Identify(r)
				assert.NoError(t, err)
				assert.Equal(t, alice, caller)
			}
			for _, r := range []*http.Request{request("X-Nomad-Token", "bad"), request("Authorization", "Bearer "), request("Authorization", "Basic good")} {
				_, err := gate.Identify(r)
				assert.True(t, api.HasCode(err, http.StatusUnauthorized), "%v", err)
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 2, asked.Load())
}

func TestAnOutageIsNotRememberedAndAnAnswerNotForLong(t *testing.T) {
	away := errors.New("nomad is away")
	answers := []error{away, nil, nomadclient.ErrBadToken}
	gate := access.NewGate(func(context.Context, string) (nomadclient.Grant, error) {
		err := answers[0]
		answers = answers[1:]
		return nomadclient.Grant(alice), err
	}, 20*time.Millisecond)
	identify := func() error {
		_, err := gate.Identify(request("X-Nomad-Token", "t"))
		return err
	}
	require.ErrorIs(t, identify(), away)
	require.NoError(t, identify())
	require.Eventually(t, func() bool { return api.HasCode(identify(), http.StatusUnauthorized) }, time.Minute, 5*time.Millisecond)
}
