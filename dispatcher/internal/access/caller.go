// Package access decides who may do what through the API. It has no users of
// its own: a caller is what Nomad says about their token.
package access

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

// Caller is whoever sent a request. The zero value may do nothing, and without
// ACLs everyone is an operator.
type Caller nomadclient.Grant

// Tenants lists those that the caller acts for.
func (c Caller) Tenants() []sim.Tenant { return slices.Sorted(maps.Keys(c.Tiers)) }

// ActsFor reports whether the caller may use a tenant's sims.
func (c Caller) ActsFor(t sim.Tenant) bool { return c.Operator || c.Tiers[t] != "" }

// Owns reports whether the caller may see and control a sim. The ID alone
// would not do: anyone could choose it before ACLs were on.
func (c Caller) Owns(r *sim.Record) bool {
	tenant := sim.TenantOf(r.ID)
	return c.Operator || c.ActsFor(tenant) && r.Options.User == string(tenant)
}

// Sole returns the tenant of a caller who acts for only one.
func (c Caller) Sole() (sim.Tenant, bool) {
	if c.Operator || len(c.Tiers) != 1 {
		return "", false
	}
	return c.Tenants()[0], true
}

// Scope returns the tenant among whose sims the caller means an ID.
func (c Caller) Scope(id string) (sim.Tenant, error) {
	if named := sim.TenantOf(id); c.Tiers[named] != "" {
		return named, nil
	}
	if sole, ok := c.Sole(); ok || c.Operator {
		return sole, nil
	}
	return "", api.Refusal(http.StatusBadRequest, fmt.Errorf("the token is of the tenants %v: name the sim as TENANT.ID", c.Tenants()))
}

// Claim returns whose a new sim is, and its options with the user and the tier
// that go with that. Only an operator has a say in the tier.
func (c Caller) Claim(o sim.Options) (sim.Tenant, sim.Options, error) {
	sole, _ := c.Sole()
	tenant := cmp.Or(sim.Tenant(o.User), sole)
	tier, granted := c.Tiers[tenant]
	switch {
	case c.Operator && !granted:
		return "", o, nil
	case tenant == "":
		return "", o, api.Refusal(http.StatusBadRequest, fmt.Errorf("the token is of the tenants %v: give one as the user", c.Tenants()))
	case !granted:
		return "", o, api.Refusal(http.StatusForbidden, fmt.Errorf("the token does not grant the user %q, only %v", o.User, c.Tenants()))
	case !c.Operator && o.Tier != "" && o.Tier != tier:
		return "", o, api.Refusal(http.StatusForbidden, fmt.Errorf("the token does not grant the tier %q: %s is in the tier %s", o.Tier, tenant, tier))
	}
	o.User, o.Tier = string(tenant), cmp.Or(o.Tier, tier)
	return tenant, o, nil
}
