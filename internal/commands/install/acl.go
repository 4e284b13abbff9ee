package install

import (
	"context"
	"errors"
	"fmt"
	"maps"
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

// layout says where the jobs go. Without ACLs, all are in the client's namespace.
type layout struct {
	secured bool
	// system is the namespace of all jobs but the users'.
	system string
	// tiers has the tenants that exist and those that are asked for.
	tiers map[sim.Tenant]string
}

func findLayout(ctx context.Context, client *nomadapi.Client, asked map[sim.Tenant]string) (layout, error) {
	secured, err := nomadclient.HasACLs(ctx, client)
	switch {
	case err != nil:
		return layout{}, fmt.Errorf("%w; check NOMAD_ADDR (%s) and, for TLS, NOMAD_CACERT", err, client.Address())
	case !secured && len(asked) > 0:
		return layout{}, ErrNoACLs
	case !secured:
		return layout{}, nil
	}
	if token, _, err := client.ACLTokens().Self(query(ctx)); err != nil || token.Type != "management" {
		return layout{}, errors.Join(ErrNotManagement, err)
	}
	tiers, err := nomadclient.Tenants(client, query(ctx))
	maps.Copy(tiers, asked)
	return layout{secured: true, system: nomadclient.SystemNamespace, tiers: tiers}, err
}

// userNamespaces lists those that get a copy of the users' job.
func (l layout) userNamespaces() []string {
	if !l.secured {
		return []string{l.system}
	}
	var namespaces []string
	for tenant := range l.tiers {
		namespaces = append(namespaces, nomadclient.Namespace(tenant))
	}
	return namespaces
}

// create stores the namespaces and the policies.
func (l layout) create(ctx context.Context, client *nomadapi.Client) error {
	if !l.secured {
		return nil
	}
	if err := ensureNamespace(ctx, client, l.system, ""); err != nil {
		return err
	}
	policies := []*nomadapi.ACLPolicy{
		{Name: "simfleet-operator", Rules: nomad.OperatorPolicy},
		{Name: "simfleet-autoscaler", Rules: nomad.AutoscalerPolicy},
		{Name: jobs.DispatcherID, Rules: nomad.DispatcherPolicy, JobACL: &nomadapi.JobACL{Namespace: l.system, JobID: jobs.DispatcherID}},
		{Name: jobs.SpotWatchID, Rules: nomad.SpotWatchPolicy, JobACL: &nomadapi.JobACL{Namespace: l.system, JobID: jobs.SpotWatchID}},
	}
	for tenant, tier := range l.tiers {
		if err := ensureNamespace(ctx, client, nomadclient.Namespace(tenant), tier); err != nil {
			return err
		}
		own := strings.NewReplacer(nomad.TenantPlaceholder, string(tenant)).Replace
		policies = append(policies,
			&nomadapi.ACLPolicy{Name: own("simfleet-user-TENANT"), Rules: own(nomad.UserPolicy)},
			&nomadapi.ACLPolicy{
				Name: own("simfleet-follower-TENANT"), Rules: own(nomad.FollowerPolicy),
				JobACL: &nomadapi.JobACL{Namespace: nomadclient.Namespace(tenant), JobID: jobs.SubmitID},
			})
	}
	for _, policy := range policies {
		policy.Description = "From simfleet install, which overwrites it."
		if _, err := client.ACLPolicies().Upsert(policy, write(ctx)); err != nil {
			return fmt.Errorf("store the ACL policy %s: %w", policy.Name, err)
		}
	}
	return nil
}

// ensureNamespace keeps all that an operator has set on one that exists, but the tier.
func ensureNamespace(ctx context.Context, client *nomadapi.Client, name, tier string) error {
	found, _, err := client.Namespaces().PrefixList(name, query(ctx))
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
	if _, err := client.Namespaces().Register(namespace, write(ctx)); err != nil {
		return fmt.Errorf("create the namespace %s: %w", name, err)
	}
	return nil
}
