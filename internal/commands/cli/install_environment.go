package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// installer is one run of `simfleet install`. Its methods add to named what the flags leave open.
type installer struct {
	cmd       *cobra.Command
	installed *install.Installed
	// named is what this run changes.
	named install.Config
	// shell is where the flags and this shell's variables say that the services are.
	shell struct {
		nomadAddr, consulAddr string
		s3                    s3store.Config
	}
	// connect is Nomad's address for this run alone.
	connect string

	dryRun, takeSecrets, keepSecrets bool
}

// whole returns the installation as it will be, going by what is named so far.
func (r *installer) whole() *install.Config { return new(r.installed.With(r.named)) }

// before returns the installation as it is.
func (r *installer) before() *install.Config { return new(r.installed.With(install.Config{})) }

func (r *installer) notice(format string, args ...any) {
	fmt.Fprintln(r.cmd.ErrOrStderr(), "Notice:", terminal.Printable(fmt.Sprintf(format, args...)))
}

// fillIn gives a setting its default, which ends the need to reset it.
func (r *installer) fillIn(flag string, field *string, value string) {
	*field = value
	r.named.Reset = slices.DeleteFunc(r.named.Reset, func(name string) bool { return name == flag && value != "" })
}

// findAddresses takes an address from the environment only if none is installed. A shell's
// variables say how its own machine reaches a service, and may be for other work altogether.
func (r *installer) findAddresses() {
	whole, s3 := r.whole(), r.shell.s3
	// An endpoint of Amazon's and its region go together.
	if region := s3store.EndpointRegion(r.named.S3Endpoint); r.named.S3Region == "" {
		r.fillIn("s3-region", &r.named.S3Region, region)
	} else if r.named.S3Endpoint == "" && whole.S3Endpoint == s3store.AmazonEndpoint(r.before().S3Region) {
		r.fillIn("s3-endpoint", &r.named.S3Endpoint, s3store.AmazonEndpoint(r.named.S3Region))
	}
	whole = r.whole()
	for _, a := range []struct {
		flag, variable   string
		field            *string
		installed, shell string
	}{
		{"nomad-addr", "NOMAD_ADDR", &r.named.NomadAddr, whole.NomadAddr, r.shell.nomadAddr},
		{"consul-addr", "CONSUL_HTTP_ADDR", &r.named.ConsulAddr, whole.ConsulAddr, r.shell.consulAddr},
		{"s3-endpoint", "AWS_ENDPOINT_URL", &r.named.S3Endpoint, whole.S3Endpoint, s3.Endpoint},
		{"s3-region", "AWS_REGION", &r.named.S3Region, whole.S3Region, s3.Region},
		{"bucket", "SIMFLEET_BUCKET", &r.named.Bucket, whole.Bucket, s3.Bucket},
	} {
		switch {
		case a.installed == "":
			r.fillIn(a.flag, a.field, a.shell)
		case *a.field == "" && os.Getenv(a.variable) != "" && !sameAddress(a.installed, a.shell):
			r.notice("the jobs keep %s, although %s says %s. To change that, give --%s.", install.ShowURL(a.installed), a.variable, install.ShowURL(a.shell), a.flag)
		}
	}
}

func sameAddress(a, b string) bool {
	bare := func(addr string) string { return strings.TrimSuffix(strings.TrimPrefix(addr, "http://"), "/") }
	return bare(a) == bare(b)
}

// findCredentials takes the shell's means of reaching Nomad and Consul. It replaces installed ones only
// if the shell reaches the service as the dispatcher does, since they are otherwise the operator's own.
func (r *installer) findCredentials(shell install.Credentials) error {
	const defaultConsulAddr = "127.0.0.1:8500"
	whole := r.whole()
	sameNomad := sameAddress(r.shell.nomadAddr, whole.NomadAddr)
	sameConsul := sameAddress(cmp.Or(r.shell.consulAddr, defaultConsulAddr), cmp.Or(whole.ConsulAddr, defaultConsulAddr))
	first := !r.installed.Exists()
	var ignored []string
	for name, value := range shell {
		switch {
		case value == whole.Credentials[name] || name == install.ConsulTokenVariable || r.named.Resets(name):
		case r.takeSecrets || first && (!r.keepSecrets || whole.Credentials[name] == ""):
			r.named.Credentials[name] = value
		case r.keepSecrets:
		case strings.HasPrefix(name, "NOMAD_") && sameNomad || strings.HasPrefix(name, "CONSUL_") && sameConsul:
			r.named.Credentials[name] = value
		default:
			ignored = append(ignored, name)
		}
	}
	if slices.Sort(ignored); len(ignored) > 0 {
		r.notice("the dispatcher does not get this shell's %s, as it reaches the service at another address. To give it them, add --take-secrets.", strings.Join(ignored, ", "))
	}
	return r.findConsulToken(shell[install.ConsulTokenVariable], sameConsul)
}

func (r *installer) findConsulToken(token string, sameConsul bool) error {
	installed := r.whole().Credentials[install.ConsulTokenVariable]
	if token == "" || token == installed || r.named.Resets(install.ConsulTokenVariable) || r.keepSecrets && installed != "" {
		return nil
	}
	offered := install.Config{ConsulAddr: r.shell.consulAddr, Credentials: install.Credentials{install.ConsulTokenVariable: token}}
	required := r.takeSecrets || !r.installed.Exists()
	if err := offered.CheckConsulToken(r.cmd.Context()); err != nil && required {
		return usageError(err)
	} else if err != nil {
		r.notice("the dispatcher keeps its token for Consul, because this shell's has rights over Consul's ACLs.")
		return nil
	}
	if !required {
		if known, err := offered.ConsulKnowsToken(r.cmd.Context()); !known && (err == nil || !sameConsul) {
			r.notice("the dispatcher keeps its token for Consul, which does not confirm this shell's CONSUL_HTTP_TOKEN. To replace it all the same, add --take-secrets.")
			return nil
		}
	}
	r.named.Credentials[install.ConsulTokenVariable] = token
	return nil
}
