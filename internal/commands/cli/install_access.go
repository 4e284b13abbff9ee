package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// accessFlags are those of `install` that say who may use the cluster. The
// function that it returns completes cfg once they are parsed.
func accessFlags(cmd *cobra.Command, cfg *install.Config) func() error {
	tenants := cmd.Flags().StringSlice("tenant", nil, "with ACLs on, add a tenant or change its tier, as `NAME=TIER`; the others stay")
	exposureFlags(cmd, &cfg.AllowUnauthenticated, &cfg.AllowHosts)
	publicURLFlag(cmd, &cfg.PublicURL)
	keyPair := tlsFlags(cmd)
	return func() error {
		cfg.Tenants = map[sim.Tenant]string{}
		for _, text := range *tenants {
			name, tier, _ := strings.Cut(text, "=")
			cfg.Tenants[sim.Tenant(name)] = tier
		}
		cfg.Credentials = install.Credentials{}
		certFile, keyFile := keyPair()
		if certFile == "" && keyFile == "" {
			return nil
		}
		if err := cfg.Credentials.AddCertificate(certFile, keyFile); err != nil {
			return fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		return nil
	}
}

// findAuthority takes the authority of the API's certificate from the shell, along with a new certificate.
// A shell that has none uses the installed one.
func (r *installer) findAuthority() error {
	whole := r.whole()
	ca, err := api.CA()
	switch {
	case !whole.Credentials.ServesTLS():
		return nil
	case err != nil:
		return usageError(err)
	case ca == "":
		return os.Setenv(api.CAVariable, whole.CA) // for api.Transport
	case slices.Contains(r.named.Reset, "api-ca"):
	case r.named.Credentials.ServesTLS() || r.takeSecrets || whole.CA == "":
		r.named.CA = ca
	}
	if _, err := api.Transport(); err != nil {
		return usageError(err)
	}
	return nil
}

// checkTenantAccess warns if tenants' tokens would travel unencrypted, and fails if a
// tenant's tier does not exist. It runs after the installation, because only the
// running dispatcher knows the tiers.
func checkTenantAccess(cmd *cobra.Command, cfg *install.Config, addrs []string) error {
	if len(cfg.Tenants) == 0 {
		return nil
	}
	if !cfg.Credentials.ServesTLS() {
		fmt.Fprintln(cmd.ErrOrStderr(), "Notice: users' tokens reach the API unencrypted. Give --tls-cert and --tls-key.")
	}
	current, err := connect(cmd, strings.Join(addrs, ",")).Settings(cmd.Context())
	if err != nil {
		return err
	}
	inForce, err := settings.Parse([]byte(current.HCL), "the cluster's settings")
	if err != nil {
		return err
	}
	for tenant, tier := range cfg.Tenants {
		if tiers := inForce.TierNames(); !slices.Contains(tiers, tier) {
			err = errors.Join(err, usageError(fmt.Errorf(
				"there is no tier %q, so the sims of %s are refused: install again with one of %s, or add it to the settings", tier, tenant, strings.Join(tiers, ", "))))
		}
	}
	return err
}
