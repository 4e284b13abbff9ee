package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Register simfleet's jobs with an existing Nomad, or change or upgrade them",
		Long: `Register simfleet's jobs with an existing Nomad, given Consul and S3, and wait until the dispatcher answers.
Run again, it changes only what you name, and the defaults below do not apply. If the program or a secret has changed,
it restarts the dispatcher's replicas one at a time. Addresses and paths must hold on the nodes too.
The keys for S3 come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, unless the stable nodes have a profile, a web identity or a role.
With ACLs on it needs a management token, and also creates the namespaces and policies. CONSUL_HTTP_TOKEN and the certificates
that the NOMAD_* and CONSUL_* variables name go to the dispatcher, in a Nomad variable.
The job that watches for spot notices is registered only with --cloud and --metadata-addr.`,
		Example: `  simfleet install --s3-endpoint http://127.0.0.1:8333 --node-pool default --simc /usr/local/bin/simc
  simfleet install --driver exec --memory 4096 --slot-network slot --binary /usr/local/bin/simfleet --simc /usr/local/bin/simc
  simfleet install --tenant alice=premium --tenant bob=public --tls-cert api.pem --tls-key api-key.pem
  simfleet install --dry-run --threads 8 --reset memory`,
		Args: cobra.NoArgs,
	}
	r := &installer{cmd: cmd}
	cfg := &r.named
	bucket, flags := bucketFlags(cmd), cmd.Flags()
	flags.StringVar(&cfg.NomadAddr, "nomad-addr", "", "Nomad's `URL` (default $NOMAD_ADDR)")
	flags.StringVar(&r.connect, "connect", "", "Nomad's `URL` from this machine, if that differs from --nomad-addr")
	flags.StringVar(&cfg.ConsulAddr, "consul-addr", "", "Consul's `address` (default $CONSUL_HTTP_ADDR)")
	flags.StringVar(&cfg.NodePool, "node-pool", "spot", "the `pool` that runs chunks; default suits a bare nomad agent -dev")
	flags.StringVar(&cfg.SlotNetwork, "slot-network", "", "a host `network` with one address on every spot node, which makes each node exactly one slot (default Nomad's default network)")
	taskFlags(cmd, cfg)
	flags.StringVar(&cfg.Profiles, "profiles", "", "SimC's bundled profiles `directory` on the dispatcher's nodes (default the one beside SimC)")
	flags.IntVar(&cfg.Threads, "threads", 0, "SimC's threads on each node (default all its cores)")
	flags.IntSliceVar(&cfg.Ports, "ports", []int{7700, 7701}, "one `port` for each replica of the dispatcher")
	spotWatchFlags(cmd, &cfg.SpotWatch)
	readAccess := accessFlags(cmd, cfg)
	flags.StringSliceVar(&cfg.Reset, "reset", nil, "put a setting back to its default, by the `name` of its flag; cloud removes the watcher")
	flags.BoolVar(&r.dryRun, "dry-run", false, "print the difference from what is installed, and change nothing")
	flags.BoolVar(&cfg.Restart, "restart", false, "restart the replicas one at a time, and the watchers, even if nothing has changed")
	flags.BoolVar(&r.takeSecrets, "take-secrets", false, "give the dispatcher all keys, tokens and certificates of this shell, or fail")
	flags.BoolVar(&r.keepSecrets, "keep-secrets", false, "replace none of the dispatcher's secrets by this shell's")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		r.shell.s3 = bucket()
		cfg.S3Endpoint, cfg.S3Region, cfg.Bucket = r.shell.s3.Endpoint, r.shell.s3.Region, r.shell.s3.Bucket
		cfg.KeepOnly(flags.Changed)
		if err := cmp.Or(readAccess(), cfg.CheckValues()); err != nil {
			return usageError(err)
		}
		if r.takeSecrets && r.keepSecrets {
			return usageError(errors.New("--take-secrets contradicts --keep-secrets: give one of them"))
		}
		err := r.run()
		if errors.Is(err, install.ErrNoACLs) || errors.Is(err, install.ErrNotManagement) {
			return usageError(err)
		}
		return err
	}
	return cmd
}

func (r *installer) run() error {
	ctx := r.cmd.Context()
	client, err := install.Connect(cmp.Or(r.connect, r.named.NomadAddr))
	if err != nil {
		return err
	}
	defer client.Close()
	r.shell.nomadAddr, r.shell.consulAddr = client.Address(), cmp.Or(r.named.ConsulAddr, os.Getenv("CONSUL_HTTP_ADDR"))
	if r.installed, err = install.Inspect(ctx, client); err != nil {
		return err
	}
	if err := r.complete(); err != nil {
		return err
	}
	plan, err := r.installed.Plan(ctx, r.named)
	if err != nil {
		return err
	}
	if err := r.prepareBucket(); err != nil {
		return err
	}
	if cmp.Or(r.whole().Driver, install.RawExec) == install.RawExec {
		r.notice("raw_exec does not isolate chunks. In production, give --driver exec or --driver docker.")
	}
	if r.dryRun {
		printInstallChanges(r.cmd.OutOrStdout(), plan.Changes)
		return nil
	}
	// Scripts evaluate the standard output.
	printInstallChanges(r.cmd.ErrOrStderr(), plan.Changes)
	plan.Progress = func(line string) { fmt.Fprintln(r.cmd.ErrOrStderr(), line) }
	addrs, err := plan.Apply(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(r.cmd.OutOrStdout(), "export SIMFLEET_ADDR=%s\n", strings.Join(addrs, ","))
	return checkTenantAccess(r.cmd, r.whole(), addrs)
}

// complete adds to the flags what the environment and this machine give, and checks the result.
func (r *installer) complete() error {
	credentials, err := install.ReadCredentials(os.Getenv)
	if err != nil {
		return usageError(err)
	}
	r.findAddresses()
	for _, step := range []func() error{r.findS3Access, r.recoverChunkSettings, r.findAuthority} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := r.whole().Validate(); err != nil {
		return usageError(err)
	}
	if err := r.findPrograms(); err != nil {
		return err
	}
	return r.findCredentials(credentials)
}

func printInstallChanges(w io.Writer, changes []string) {
	if len(changes) == 0 {
		fmt.Fprintln(w, "Nothing differs from what is installed.")
	}
	for _, line := range changes {
		fmt.Fprintln(w, terminal.Printable(line))
	}
}
