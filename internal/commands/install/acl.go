package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/jobs"
	"github.com/simfleet/simfleet/nomad"
)

// The ways in which a cluster does not suit an installation.
var (
	ErrNoACLs        = errors.New("tenants need ACLs, and Nomad has none: turn them on, or leave out --tenant")
	ErrNotManagement = errors.New("with ACLs on, installing creates namespaces and policies: set NOMAD_TOKEN to a management token")
)

// namespaceLayout says where the jobs go. Without ACLs, all are in the client's namespace.
type namespaceLayout struct {
	secured bool
	// system is the namespace of all jobs but the users'.
	system string
	// tiers has the tier of each tenant.
	tiers map[sim.Tenant]string
}

func findNamespaceLayout(ctx context.Context, client *nomadapi.Client) (namespaceLayout, error) {
	secured, err := nomadclient.HasACLs(ctx, client)
	switch {
	case err != nil:
		return namespaceLayout{}, fmt.Errorf("%w; check NOMAD_ADDR (%s) and, for TLS, NOMAD_CACERT", err, client.Address())
	case !secured:
		return namespaceLayout{}, nil
	}
	if token, _, err := client.ACLTokens().Self(queryOptions(ctx)); err != nil || token.Type != "management" {
		return namespaceLayout{}, errors.Join(ErrNotManagement, err)
	}
	tiers, err := nomadclient.Tenants(client, queryOptions(ctx))
	return namespaceLayout{secured: true, system: nomadclient.SystemNamespace, tiers: tiers}, err
}

// with returns the layout after tenants are added or changed.
func (l namespaceLayout) with(asked map[sim.Tenant]string) (namespaceLayout, error) {
	if !l.secured && len(asked) > 0 {
		return l, ErrNoACLs
	}
	l.tiers = maps.Clone(l.tiers)
	maps.Copy(l.tiers, asked)
	return l, nil
}

// jobKeys lists the jobs that an installation can have. Each tenant has a copy of the users' job.
func (l namespaceLayout) jobKeys() []jobKey {
	keys := []jobKey{{l.system, jobs.ChunkID}}
	if !l.secured {
		keys = append(keys, jobKey{l.system, jobs.SubmitID})
	}
	for _, tenant := range slices.Sorted(maps.Keys(l.tiers)) {
		keys = append(keys, jobKey{nomadclient.Namespace(tenant), jobs.SubmitID})
	}
	return append(keys, jobKey{l.system, jobs.SpotWatchID}, jobKey{l.system, jobs.DispatcherID})
}

func (l namespaceLayout) policies() []*nomadapi.ACLPolicy {
	if !l.secured {
		return nil
	}
	policies := []*nomadapi.ACLPolicy{
		{Name: "simfleet-operator", Rules: nomad.OperatorPolicy},
		{Name: "simfleet-autoscaler", Rules: nomad.AutoscalerPolicy},
		{Name: jobs.DispatcherID, Rules: nomad.DispatcherPolicy, JobACL: &nomadapi.JobACL{Namespace: l.system, JobID: jobs.DispatcherID}},
		{Name: jobs.SpotWatchID, Rules: nomad.SpotWatchPolicy, JobACL: &nomadapi.JobACL{Namespace: l.system, JobID: jobs.SpotWatchID}},
	}
	for _, tenant := range slices.Sorted(maps.Keys(l.tiers)) {
		forTenant := strings.NewReplacer(nomad.TenantPlaceholder, string(tenant)).Replace
		policies = append(policies,
			&nomadapi.ACLPolicy{Name: forTenant("simfleet-user-TENANT"), Rules: forTenant(nomad.UserPolicy)},
			&nomadapi.ACLPolicy{
				Name: forTenant("simfleet-follower-TENANT"), Rules: forTenant(nomad.FollowerPolicy),
				JobACL: &nomadapi.JobACL{Namespace: nomadclient.Namespace(tenant), JobID: jobs.SubmitID},
			})
	}
	return policies
}

// create stores the namespaces and the policies.
func (l namespaceLayout) create(ctx context.Context, client *nomadapi.Client) error {
	if !l.secured {
		return nil
	}
	if err := ensureNamespace(ctx, client, l.system, ""); err != nil {
		return err
	}
	for tenant, tier := range l.tiers {
		if err := ensureNamespace(ctx, client, nomadclient.Namespace(tenant), tier); err != nil {
			return err
		}
	}
	for _, policy := range l.policies() {
		policy.Description = "From simfleet install, which overwrites it."
		if _, err := client.ACLPolicies().Upsert(policy, writeOptions(ctx)); err != nil {
			return fmt.Errorf("store the ACL policy %s: %w", policy.Name, err)
		}
	}
	return nil
}

// ensureNamespace creates a namespace, or updates the tier of one that exists and
// keeps its other settings.
func ensureNamespace(ctx context.Context, client *nomadapi.Client, name, tier string) error {
	found, _, err := client.Namespaces().PrefixList(name, queryOptions(ctx))
	if err != nil {
		return fmt.Errorf("list the namespaces: %w", err)
	}
	namespace := &nomadapi.Namespace{Name: name}
	for _, existing := range found {
		if existing.Name == name {
			namespace = existing
		}
	}
	if tier != "" {
		meta := map[string]string{}
		maps.Copy(meta, namespace.Meta)
		meta[nomadclient.MetaTier] = tier
		namespace.Meta = meta
	}
	if _, err := client.Namespaces().Register(namespace, writeOptions(ctx)); err != nil {
		return fmt.Errorf("create the namespace %s: %w", name, err)
	}
	return nil
}
