package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/install"
	"github.com/simfleet/simfleet/internal/services/s3store"
)

func newInstall() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Register simfleet's jobs with an existing Nomad, given Consul and S3",
		Long: `Register simfleet's jobs with an existing Nomad, given Consul and S3, and wait until the dispatcher answers.
The keys for S3 come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Addresses and paths must hold on the nodes too.
With ACLs on it needs a management token, and also creates the namespaces and policies. CONSUL_HTTP_TOKEN and the certificates
that the NOMAD_* and CONSUL_* variables name go to the dispatcher, in a Nomad variable.
The job that watches for spot notices is registered only with --cloud and --metadata-addr.`,
		Example: `  simfleet install --s3-endpoint http://127.0.0.1:8333 --node-pool default --simc /usr/local/bin/simc
  simfleet install --driver exec --memory 4096 --slot-network slot --binary /usr/local/bin/simfleet --simc /usr/local/bin/simc
  simfleet install --tenant alice=premium --tenant bob=public --tls-cert api.pem --tls-key api-key.pem`,
		Args: cobra.NoArgs,
	}
	var cfg install.Config
	bucket, flags := bucketFlags(cmd), cmd.Flags()
	flags.StringVar(&cfg.NomadAddr, "nomad-addr", "", "Nomad's `URL` (default $NOMAD_ADDR)")
	flags.StringVar(&cfg.ConsulAddr, "consul-addr", "", "Consul's `address` (default $CONSUL_HTTP_ADDR)")
	flags.StringVar(&cfg.NodePool, "node-pool", "spot", "the `pool` that runs chunks; default suits a bare nomad agent -dev")
	flags.StringVar(&cfg.SlotNetwork, "slot-network", "", "a host `network` with one address on every spot node, which makes each node exactly one slot (default Nomad's default network)")
	taskFlags(cmd, &cfg)
	flags.StringVar(&cfg.Profiles, "profiles", "", "SimC's bundled profiles `directory` on the dispatcher's nodes (default the one beside SimC)")
	flags.IntVar(&cfg.Threads, "threads", 0, "SimC's threads on each node (default all its cores)")
	flags.IntSliceVar(&cfg.Ports, "ports", []int{7700, 7701}, "one `port` for each replica of the dispatcher")
	spotWatchFlags(cmd, &cfg.SpotWatch)
	readAccess := accessFlags(cmd, &cfg)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		s3 := bucket()
		cfg.S3Endpoint, cfg.S3Region, cfg.Bucket, cfg.AccessKey, cfg.SecretKey = s3.Endpoint, s3.Region, s3.Bucket, s3.AccessKey, s3.SecretKey
		cfg.SessionToken = s3.SessionToken
		if err := cmp.Or(readAccess(), cfg.Validate()); err != nil {
			return usageError(err)
		}
		store, err := s3store.Open(s3)
		if err != nil {
			return usageError(err)
		}
		if err := findPrograms(cmd, &cfg); err != nil {
			return err
		}
		if err := store.EnsureBucket(cmd.Context()); err != nil {
			return err
		}
		cfg.NomadAddr = cmp.Or(cfg.NomadAddr, os.Getenv("NOMAD_ADDR"))
		cfg.ConsulAddr = cmp.Or(cfg.ConsulAddr, os.Getenv("CONSUL_HTTP_ADDR"))
		if err := cfg.CheckConsulToken(cmd.Context()); err != nil {
			return usageError(err)
		}
		if cfg.Driver == install.RawExec {
			fmt.Fprintln(cmd.ErrOrStderr(), "Notice: raw_exec does not isolate chunks. In production, give --driver exec or --driver docker.")
		}
		addrs, err := install.Run(cmd.Context(), cfg)
		if errors.Is(err, install.ErrNoACLs) || errors.Is(err, install.ErrNotManagement) {
			return usageError(err)
		} else if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "export SIMFLEET_ADDR=%s\n", strings.Join(addrs, ","))
		return checkTenantAccess(cmd, cfg, addrs)
	}
	return cmd
}
