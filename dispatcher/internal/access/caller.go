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

// Tenants lists the tenants that the caller acts for, sorted.
func (c Caller) Tenants() []sim.Tenant { return slices.Sorted(maps.Keys(c.Tiers)) }

// ActsFor reports whether the caller may use a tenant's sims.
func (c Caller) ActsFor(t sim.Tenant) bool { return c.Operator || c.Tiers[t] != "" }

// Owns reports whether the caller may see and control a sim. It checks the sim's user
// as well as the tenant in its ID, because before ACLs were turned on anyone could
// choose any ID.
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

// Scope returns the tenant in which to look up a sim's ID: the one that the ID names,
// if the caller has it, or else the caller's only tenant. For an operator it may be
// "".
func (c Caller) Scope(id string) (sim.Tenant, error) {
	if named := sim.TenantOf(id); c.Tiers[named] != "" {
		return named, nil
	}
	if sole, ok := c.Sole(); ok || c.Operator {
		return sole, nil
	}
	return "", api.Refusal(http.StatusBadRequest, fmt.Errorf("the token is of the tenants %v: name the sim as TENANT.ID", c.Tenants()))
}

// Claim decides which tenant a new sim belongs to, and returns the options with that
// tenant's user and tier filled in. Only an operator may choose another tier.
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
