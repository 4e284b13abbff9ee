package nomadclient

import (
	"context"
	"errors"
	"strings"

	nomad "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
)

// The names of a cluster with ACLs. The policies in nomad/acl have them too.
const (
	// SystemNamespace holds all of our jobs but the users'.
	SystemNamespace = "simfleet"
	tenantPrefix    = SystemNamespace + "-"
	// MetaTier, in a namespace's meta, makes it a tenant's. Only a management token can set it.
	MetaTier = "simfleet_tier"

	// Nomad cannot be asked what a token may do, so the right to read a variable
	// stands for a role. Neither of these has to exist.
	tenantVariable   = "simfleet/tenant"
	operatorVariable = "simfleet/operator"
)

// Namespace is where a tenant dispatches.
func Namespace(t sim.Tenant) string { return tenantPrefix + string(t) }

// TenantIn is the inverse of Namespace.
func TenantIn(namespace string) (sim.Tenant, bool) {
	name, ok := strings.CutPrefix(namespace, tenantPrefix)
	if tenant := sim.Tenant(name); ok && tenant.Check() == nil {
		return tenant, true
	}
	return "", false
}

// HasACLs reports whether Nomad enforces ACLs. It reports false without an error only
// if Nomad explicitly answers that they are disabled.
func HasACLs(ctx context.Context, client *nomad.Client) (bool, error) {
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	// Ask about a token that cannot exist. For our own workload identity, Nomad gives
	// the same answer with ACLs on or off.
	q.AuthToken = "00000000-0000-0000-0000-000000000000"
	token, _, err := client.ACLTokens().Self(q)
	switch {
	case err == nil:
		return token.AccessorID != "acls-disabled", nil
	case Denied(err) || notFound(err):
		return true, nil
	}
	return false, wrap("ask whether ACLs are on", err)
}

// DetectACLs finds out whether Nomad enforces ACLs. If so, the client uses
// SystemNamespace and the tenants' namespaces from then on. It must not run
// concurrently with other calls.
func (c *Client) DetectACLs(ctx context.Context) (on bool, err error) {
	if c.secured, err = HasACLs(ctx, c.api); c.secured {
		c.api.SetNamespace(SystemNamespace)
	}
	return c.secured, err
}

// Tenants returns the tier of each tenant whose namespace the query's token can see.
func Tenants(client *nomad.Client, q *nomad.QueryOptions) (map[sim.Tenant]string, error) {
	namespaces, _, err := client.Namespaces().List(q)
	tiers := map[sim.Tenant]string{}
	for _, namespace := range namespaces {
		if tenant, ok := TenantIn(namespace.Name); ok && namespace.Meta[MetaTier] != "" {
			tiers[tenant] = namespace.Meta[MetaTier]
		}
	}
	return tiers, wrap("list the namespaces", err)
}

// Grant is what a Nomad token stands for.
type Grant struct {
	Operator bool
	// Tiers has the token's tenants.
	Tiers map[sim.Tenant]string
}

// ErrBadToken means that Nomad does not accept a token.
var ErrBadToken = errors.New("the token is unknown to Nomad, or has expired")

// Grant asks Nomad about someone else's token or workload identity.
func (c *Client) Grant(ctx context.Context, token string) (Grant, error) {
	if token == "" {
		return Grant{}, ErrBadToken // the client would send our own in its place
	}
	q, cancel := blockingQuery(ctx, 0, 0)
	defer cancel()
	q.AuthToken = token
	tiers, err := Tenants(c.api, q)
	if Denied(err) {
		return Grant{}, ErrBadToken
	} else if err != nil {
		return Grant{}, err
	}
	operator, err := c.mayRead(*q, SystemNamespace, operatorVariable)
	if operator || err != nil {
		return Grant{Operator: operator, Tiers: tiers}, err
	}
	// A token sees every namespace in which it has any right, even a read-only one, so
	// check that it has each tenant's role.
	for tenant := range tiers {
		member, err := c.mayRead(*q, Namespace(tenant), tenantVariable)
		if err != nil {
			return Grant{}, err
		}
		if !member {
			delete(tiers, tenant)
		}
	}
	return Grant{Tiers: tiers}, nil
}

// mayRead reports whether q's token may read a variable. It makes a raw request,
// because Variables().Peek reports a refusal as a missing variable.
func (c *Client) mayRead(q nomad.QueryOptions, namespace, path string) (bool, error) {
	q.Namespace = namespace
	_, err := c.api.Raw().Query("/v1/var/"+path, new(nomad.Variable), &q)
	switch {
	case err == nil || notFound(err):
		return true, nil
	case Denied(err):
		return false, nil
	}
	return false, wrap("check a token", err)
}
