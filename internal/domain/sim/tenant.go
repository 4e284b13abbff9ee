package sim

import (
	"fmt"
	"regexp"
	"strings"
)

// Tenant is a user of a cluster with ACLs. Its name starts the IDs of its
// sims, so that no tenant can take, or probe for, an ID of another. The zero
// value is no tenant: an operator, or anyone on a cluster without ACLs.
type Tenant string

// A name has no dot, and leaves room in an ID for that of a Nomad dispatch.
var tenantPattern = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,23}$`)

// Check reports why t cannot name a tenant.
func (t Tenant) Check() error {
	if !tenantPattern.MatchString(string(t)) {
		return fmt.Errorf("tenant %q must be 1 to 24 lower-case letters, digits or dashes, and start with a letter or digit", string(t))
	}
	return nil
}

// Qualify makes the tenant's name for a sim or a job unique in the cluster.
// It leaves one alone that already is.
func (t Tenant) Qualify(name string) string {
	if t == "" || TenantOf(name) == t {
		return name
	}
	return string(t) + "." + name
}

// TenantOf returns the tenant that a qualified name would be of.
func TenantOf(name string) Tenant {
	if tenant, _, qualified := strings.Cut(name, "."); qualified {
		return Tenant(tenant)
	}
	return ""
}
