package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/simfleet/simfleet/internal/commands/bootstrap"
)

// How long a server waits for the others: when all are set up, and when a cloud is still starting them.
const (
	serversWait      = 3 * time.Minute
	cloudServersWait = 15 * time.Minute
)

func newBootstrap() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "bootstrap",
		Short: "Make a cluster with ACLs and TLS out of bare hosts",
		Example: `  simfleet bootstrap init cluster --servers 10.0.0.5,10.0.0.6,10.0.0.7 --spot-nodes 10.0.0.11 --s3-endpoint https://s3.example.com
  simfleet bootstrap up cluster --engine ~/simc`,
	}, newBootstrapInit(), newBootstrapUp(), newBootstrapHost(), newBootstrapStart(), newBootstrapStopWorkers())
}

func newBootstrapInit() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a cluster's folder: its settings, its secrets and an archive for each role",
		Long: `Write a cluster's folder: its settings, its secrets and an archive for each role. The keys for S3 come from
AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Run it again to change a setting: the others stay, and so do the secrets.`,
		Example: "  simfleet bootstrap init cluster --servers 10.0.0.5,10.0.0.6,10.0.0.7 --spot-nodes 10.0.0.11 --s3-endpoint https://s3.example.com",
		Args:    cobra.ExactArgs(1),
	}
	var given bootstrap.Settings
	flags := cmd.Flags()
	flags.StringSliceVar(&given.Servers, "servers", nil, "the IP `addresses` of one, three or five servers")
	flags.StringSliceVar(&given.SpotNodes, "spot-nodes", nil, "the spot `nodes` to set up over ssh; leave out those that a cloud starts")
	flags.StringVar(&given.SSHUser, "ssh-user", "", "the `user` for ssh: root, or one with sudo and no password (default as ssh is configured)")
	flags.StringVar(&given.PublicURL, "public-url", "", "the `URL` at which users reach the API, such as a load balancer's")
	flags.StringVar(&given.Cloud, "cloud", "", "the spot nodes' `cloud`, aws or gce, whose metadata service they then ask (default none)")
	flags.StringVar(&given.S3Endpoint, "s3-endpoint", "", "the S3 server's `URL` (default Amazon's in the region)")
	flags.StringVar(&given.S3Region, "s3-region", "", "the bucket's `region` (default us-east-1)")
	flags.StringVar(&given.Bucket, "bucket", "", "the bucket's `name` (default simfleet, with --s3-endpoint)")
	flags.BoolVar(&given.S3InstanceRole, "s3-instance-role", false, "take the keys for S3 from the servers' EC2 instance role")
	groups := flags.StringSlice("groups", nil, "with --cloud aws: write the autoscaler's policy for these Auto Scaling `groups`")
	change := func(s *bootstrap.Settings) {
		takeIfGiven(flags, "servers", &s.Servers, given.Servers)
		takeIfGiven(flags, "spot-nodes", &s.SpotNodes, given.SpotNodes)
		takeIfGiven(flags, "ssh-user", &s.SSHUser, given.SSHUser)
		takeIfGiven(flags, "public-url", &s.PublicURL, given.PublicURL)
		takeIfGiven(flags, "cloud", &s.Cloud, given.Cloud)
		takeIfGiven(flags, "s3-endpoint", &s.S3Endpoint, given.S3Endpoint)
		takeIfGiven(flags, "s3-region", &s.S3Region, given.S3Region)
		takeIfGiven(flags, "bucket", &s.Bucket, given.Bucket)
		takeIfGiven(flags, "s3-instance-role", &s.S3InstanceRole, given.S3InstanceRole)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := bootstrap.Init(args[0], bootstrap.InitOptions{Change: change, Groups: *groups}, cmd.OutOrStdout()); err != nil {
			return usageError(err)
		}
		return nil
	}
	return cmd
}

func takeIfGiven[T any](flags *pflag.FlagSet, name string, setting *T, value T) {
	if flags.Changed(name) {
		*setting = value
	}
}

func newBootstrapUp() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "up DIR [-- INSTALL-FLAGS]",
		Short: "Set up or upgrade all hosts over ssh, turn on the ACLs and install the jobs",
		Long: `Set up or upgrade all hosts over ssh, turn on the ACLs and install the jobs. It takes one host at a time, and restarts only
what has changed, so sims carry on. Flags after -- go to simfleet install.`,
		Example: "  simfleet bootstrap up cluster --engine ~/simc\n  simfleet bootstrap up cluster -- --tenant alice=premium",
		Args:    argsBeforeDash(1),
	}
	programs := programsFlag(cmd)
	engine := cmd.Flags().String("engine", "", "add the SimC at this `path` as the default engine, under the name simc")
	noJobs := noJobsFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("engine", "no-jobs")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := os.Stat(*engine); *engine != "" && err != nil {
			return usageError(fmt.Errorf("--engine: %w", err))
		}
		folder, err := bootstrap.Open(args[0])
		if err != nil {
			return usageError(err)
		}
		defer folder.Close()
		remote := &bootstrap.Remote{Folder: folder, Out: cmd.OutOrStdout()}
		if remote.Programs, err = programs(); err != nil {
			return err
		}
		if err := remote.Up(cmd.Context(), append([]string{fmt.Sprint("--no-jobs=", *noJobs), "--"}, args[1:]...)...); err != nil {
			return err
		}
		if *engine != "" {
			if err := addFirstEngine(cmd, folder, *engine); err != nil {
				return err
			}
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The cluster is up. To use it: . %s/env\n", filepath.Clean(args[0]))
		return nil
	}
	return cmd
}

// addFirstEngine runs `simfleet engine add` as a process of its own, because a client takes its token and authority from the environment.
func addFirstEngine(cmd *cobra.Command, folder *bootstrap.Folder, path string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	add := exec.CommandContext(cmd.Context(), self, "engine", "add", "--default", "--", "simc", path)
	add.Env, add.Stdout, add.Stderr = folder.Environ(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	if err := add.Run(); err != nil {
		return fmt.Errorf("the cluster is up, but `simfleet engine add` failed: %w", err)
	}
	return nil
}

func newBootstrapHost() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "host ARCHIVE",
		Short: "Set up this machine from its role's archive",
		Long: `Set up this machine, as root, from server.tar.gz or spot.tar.gz of a cluster's folder. With - it reads the archive from stdin, also in base64.
It installs the programs in /usr/local/bin, writes /etc/simfleet and the systemd units, and starts those.`,
		Example: "  simfleet bootstrap host spot.tar.gz\n  base64 server.tar.gz | simfleet bootstrap host - --start",
		Args:    cobra.ExactArgs(1),
	}
	programs := programsFlag(cmd)
	start := cmd.Flags().Bool("start", false, "on a server: wait for the others, and install the jobs unless the cluster has them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		archive := cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return usageError(err)
			}
			defer file.Close()
			archive = file
		}
		from, err := programs()
		if err != nil {
			return err
		}
		if err := bootstrap.SetUpHost(cmd.Context(), archive, from, cmd.OutOrStdout(), newLogger(cmd)); err != nil || !*start {
			return err
		}
		return bootstrap.Start(cmd.Context(), bootstrap.StartOptions{Wait: cloudServersWait, OnlyIfNew: true}, cmd.OutOrStdout())
	}
	return cmd
}

func newBootstrapStart() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "start [-- INSTALL-FLAGS]",
		Short:   "On a server: turn on the ACLs and install the jobs",
		Example: "  simfleet bootstrap start\n  simfleet bootstrap start -- --tenant alice=premium",
		Args:    argsBeforeDash(0),
	}
	noJobs := noJobsFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return bootstrap.Start(cmd.Context(), bootstrap.StartOptions{Wait: serversWait, NoJobs: *noJobs, InstallArgs: args}, cmd.OutOrStdout())
	}
	return cmd
}

func newBootstrapStopWorkers() *cobra.Command {
	return &cobra.Command{
		Use:     "stop-workers",
		Short:   "Have this node's workers upload and exit; systemd runs it at a shutdown",
		Example: "  simfleet bootstrap stop-workers",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return bootstrap.StopWorkers(cmd.Context()) },
	}
}

// argsBeforeDash wants n arguments, and lets flags for `simfleet install` follow a "--".
func argsBeforeDash(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash >= 0 {
			if err := bootstrap.CheckInstallArgs(args[dash:]); err != nil {
				return err
			}
			args = args[:dash]
		}
		if len(args) > n {
			return errors.New("too many arguments: flags for simfleet install go after --")
		}
		return cobra.ExactArgs(n)(cmd, args)
	}
}

// programsFlag returns a function that gives the directory once the flags are parsed.
func programsFlag(cmd *cobra.Command) func() (string, error) {
	dir := cmd.Flags().String("programs", "", "the `directory` with simfleet for the hosts, and if you wish nomad and consul (default this program's)")
	return func() (string, error) {
		if *dir != "" {
			return *dir, nil
		}
		self, err := os.Executable()
		return filepath.Dir(self), err
	}
}

func noJobsFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("no-jobs", false, "stop once Nomad and Consul have their ACLs, and leave the jobs as they are")
}
