package cli

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/simfleet/simfleet/internal/domain/calendar"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func newDev() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole cluster on this machine, until Ctrl-C",
		Long: `Run a whole cluster on this machine, until Ctrl-C: Nomad, Consul, an S3 server, the dispatcher and spot nodes.
It writes DIR/env when it is ready. Started again on the same DIR, it resumes the unfinished sims.`,
		Example: "  simfleet dev --dir cluster --nodes 2\n  . cluster/env && simfleet run gear.simc    in another terminal",
		Args:    cobra.NoArgs,
	}
	cfg, flags := clusterFlags()
	cmd.Flags().AddFlagSet(flags)
	flags.Lookup("dir").Usage = "the `directory` for the cluster's data (default .simfleet)"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if cfg.Dir == "" {
			cfg.Dir = ".simfleet"
		}
		cluster, err := startCluster(cmd, *cfg)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "The cluster is ready at %s. To use it from another terminal:\n  . %s\n", cluster.Addr(), devcluster.ShellWord(cluster.EnvFile()))
		<-cmd.Context().Done()
		return cluster.Close()
	}
	return cmd
}

// clusterFlags defines the flags that `dev` and `run --dev` share.
func clusterFlags() (*devcluster.Config, *pflag.FlagSet) {
	cfg, flags := &devcluster.Config{}, pflag.NewFlagSet("cluster", pflag.ContinueOnError)
	flags.StringVar(&cfg.Dir, "dir", "", "the `directory` for the cluster's data (default a temporary one)")
	flags.IntVar(&cfg.Nodes, "nodes", 2, "how many spot nodes to start, or with --autoscale the most")
	flags.Bool("autoscale", false, "let the Nomad Autoscaler start and stop the nodes, from zero")
	flags.StringVar(&cfg.Calendar, "calendar", "", "the `file` of events for --autoscale (default none)")
	flags.IntVar(&cfg.Threads, "threads", 0, "SimC's threads on each node (default the cores, shared among the nodes)")
	flags.StringVar(&cfg.Simc, "simc", "", "the `path` of SimC (default simc on PATH, else the stand-in engine)")
	return cfg, flags
}

func startCluster(cmd *cobra.Command, cfg devcluster.Config) (*devcluster.Cluster, error) {
	if cfg.Threads == 0 {
		cfg.Threads = max(runtime.GOMAXPROCS(0)/max(cfg.Nodes, 1), 1)
	}
	if err := applyAutoscale(cmd, &cfg); err != nil {
		return nil, usageError(err)
	}
	if cfg.Simc == "" {
		path, standIn, err := devcluster.FindSimc()
		if err != nil {
			return nil, usageError(err)
		}
		if cfg.Simc = path; standIn {
			fmt.Fprintln(cmd.ErrOrStderr(), "There is no simc on PATH, so this cluster runs the stand-in engine: its numbers are not real.")
		}
	}
	cfg.Log = newLogger(cmd)
	if err := cfg.Complete(); err != nil {
		return nil, usageError(err)
	}
	// Catch SIGPIPE, so that a write to a closed pipe (as after `| head`) returns an
	// error. Otherwise it would kill this process and leave the cluster's tasks
	// running.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return devcluster.Start(cmd.Context(), cfg)
}

// applyAutoscale turns --nodes into a maximum, if --autoscale says so.
func applyAutoscale(cmd *cobra.Command, cfg *devcluster.Config) error {
	autoscale, err := cmd.Flags().GetBool("autoscale")
	switch {
	case err != nil:
		return err
	case !autoscale && cfg.Calendar != "":
		return errors.New("--calendar only applies with --autoscale")
	case !autoscale:
		return nil
	case cfg.Nodes <= 0:
		return errors.New("with --autoscale, --nodes is the maximum: give 1 or more")
	}
	cfg.AutoscaleTo, cfg.Nodes = cfg.Nodes, 0
	if cfg.Calendar != "" {
		// Check the calendar now: the autoscaler would only log its mistakes, and never scale in.
		_, _, err = calendar.Load(cmd.Context(), cfg.Calendar)
	}
	return err
}
