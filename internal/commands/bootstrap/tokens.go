package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	consulapi "github.com/hashicorp/consul/api"
	nomadapi "github.com/hashicorp/nomad/api"

	"github.com/simfleet/simfleet/nomad"
)

const (
	// tokenName marks the tokens that are in secrets.json.
	tokenName = "From simfleet bootstrap"
	// managementPolicy is built into Consul.
	managementPolicy = "global-management"
	// agentRules let a Consul server keep its own entry in the catalog.
	agentRules = "node_prefix \"\" {\n  policy = \"write\"\n}\n"
)

// ensureNomadToken makes the folder's token Nomad's first, unless Nomad knows it already.
func (f *Folder) ensureNomadToken(ctx context.Context, client *nomadapi.Client) error {
	if _, _, err := client.ACLTokens().Self(nomadQuery(ctx)); err == nil {
		return nil
	}
	anonymous, err := f.nomad(f.agentHost(), "")
	if err != nil {
		return err
	}
	defer anonymous.Close()
	if _, _, err := anonymous.ACLTokens().BootstrapOpts(f.secrets.Tokens.NomadManagement, nomadWrite(ctx)); err != nil {
		return fmt.Errorf("have Nomad accept the management token in %s: %w", secretsFile, err)
	}
	return nil
}

// ensureConsulTokens creates those of the folder's tokens that Consul lacks, with their
// policies. It acts with the management token that is given.
func (f *Folder) ensureConsulTokens(ctx context.Context, management string) error {
	client, err := f.consul(f.agentHost(), management)
	if err != nil {
		return err
	}
	acl := client.ACL()
	policies, _, err := acl.PolicyList(consulQuery(ctx))
	if err != nil {
		return fmt.Errorf("list Consul's policies: %w", err)
	}
	for _, want := range []struct{ secret, policy, rules string }{
		{f.secrets.Tokens.ConsulManagement, managementPolicy, ""},
		{f.secrets.Tokens.ConsulAgent, "simfleet-agent", agentRules},
		{f.secrets.Tokens.ConsulDispatcher, "simfleet-dispatcher", nomad.ConsulDispatcherPolicy},
	} {
		policy := &consulapi.ACLPolicy{Name: want.policy, Rules: want.rules}
		if i := slices.IndexFunc(policies, func(p *consulapi.ACLPolicyListEntry) bool { return p.Name == want.policy }); i < 0 {
			_, _, err = acl.PolicyCreate(policy, consulWrite(ctx))
		} else if want.policy != managementPolicy {
			policy.ID = policies[i].ID
			_, _, err = acl.PolicyUpdate(policy, consulWrite(ctx))
		}
		if err != nil {
			return fmt.Errorf("store Consul's policy %s: %w", want.policy, err)
		}
		token, err := findConsulToken(ctx, acl, want.secret)
		if err == nil && token == nil {
			token = &consulapi.ACLToken{SecretID: want.secret, Description: tokenName, Policies: []*consulapi.ACLLink{{Name: want.policy}}}
			_, _, err = acl.TokenCreate(token, consulWrite(ctx))
		}
		if err != nil {
			return fmt.Errorf("create Consul's token for %s: %w", want.policy, err)
		}
	}
	return nil
}

// findConsulToken returns nil for a secret that Consul does not know.
func findConsulToken(ctx context.Context, acl *consulapi.ACL, secret string) (*consulapi.ACLToken, error) {
	token, _, err := acl.TokenReadSelf((&consulapi.QueryOptions{Token: secret}).WithContext(ctx))
	if status, ok := errors.AsType[consulapi.StatusError](err); ok && status.Code == http.StatusForbidden {
		return nil, nil
	}
	return token, err
}

// addTokens has Nomad and Consul accept new tokens beside the old ones.
func (f *Folder) addTokens(ctx context.Context, old tokens) error {
	if err := f.ensureConsulTokens(ctx, old.ConsulManagement); err != nil {
		return err
	}
	if f.secrets.Tokens.NomadManagement != old.NomadManagement {
		return nil
	}
	// Nomad chooses this secret itself. If a crash loses it, deleteTokens finds the token by its name.
	client, err := f.nomad(f.agentHost(), old.NomadManagement)
	if err != nil {
		return err
	}
	defer client.Close()
	token, _, err := client.ACLTokens().Create(&nomadapi.ACLToken{Name: tokenName, Type: "management", Global: true}, nomadWrite(ctx))
	if err != nil {
		return fmt.Errorf("create a management token in Nomad: %w", err)
	}
	f.secrets.Tokens.NomadManagement = token.SecretID
	return f.save()
}

// deleteTokens deletes the old tokens. Those that an operator has made stay.
func (f *Folder) deleteTokens(ctx context.Context, old tokens) error {
	consul, err := f.consul(f.agentHost(), f.secrets.Tokens.ConsulManagement)
	if err != nil {
		return err
	}
	for _, secret := range []string{old.ConsulDispatcher, old.ConsulAgent, old.ConsulManagement} {
		token, err := findConsulToken(ctx, consul.ACL(), secret)
		if token != nil {
			_, err = consul.ACL().TokenDelete(token.AccessorID, consulWrite(ctx))
		}
		if err != nil {
			return fmt.Errorf("delete an old token of Consul: %w", err)
		}
	}

	client, err := f.nomad(f.agentHost(), f.secrets.Tokens.NomadManagement)
	if err != nil {
		return err
	}
	defer client.Close()
	listed, _, err := client.ACLTokens().List(nomadQuery(ctx))
	if err != nil {
		return fmt.Errorf("list Nomad's tokens: %w", err)
	}
	for _, stub := range listed {
		if stub.Type != "management" {
			continue
		}
		token, _, err := client.ACLTokens().Info(stub.AccessorID, nomadQuery(ctx))
		if err == nil && token.SecretID != f.secrets.Tokens.NomadManagement && (token.SecretID == old.NomadManagement || token.Name == tokenName) {
			_, err = client.ACLTokens().Delete(token.AccessorID, nomadWrite(ctx))
		}
		if err != nil {
			return fmt.Errorf("delete an old token of Nomad: %w", err)
		}
	}
	return nil
}
