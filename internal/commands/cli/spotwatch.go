package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/node/spotwatch"
)

func newSpotWatch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "spot-watch",
		Short: "Watch for the cloud's notice that this node will be taken",
		Long: `Watch for the cloud's notice that this node will be taken. On one, drain the node in time for its chunk to save,
flush the logs, run the hook, and on AWS detach the instance so that its replacement starts.`,
		Example: `  simfleet spot-watch --cloud aws --metadata-addr "$METADATA_URL" --node-id "$NODE_ID" --state-dir local`,
		Args:    cobra.NoArgs,
	}
	var cfg spotwatch.Config
	spotWatchFlags(cmd, &cfg.Settings)
	flags := cmd.Flags()
	flags.StringVar(&cfg.NodeID, "node-id", "", "this node's `ID` in Nomad")
	flags.StringVar(&cfg.StateDir, "state-dir", "", "a `directory` in which to remember a notice across a restart")
	flags.StringVar(&cfg.Logs, "logs", "", "a `pattern` for the log files to flush")
	flags.DurationVar(&cfg.Poll, "poll", time.Second, "the pause between two questions to the metadata service")
	flags.DurationVar(&cfg.HookTimeout, "hook-timeout", 20*time.Second, "how long a hook may run")
	socket := flags.String("task-api", "", "the `path` of Nomad's task API socket (default: use $NOMAD_ADDR)")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if err := cfg.Validate(); err != nil {
			return usageError(err)
		}
		cfg.Log = newLogger(cmd)
		if cfg.Nomad, err = spotwatch.Connect(*socket, cfg.Log); err != nil {
			return usageError(err)
		}
		return spotwatch.Run(cmd.Context(), cfg)
	}
	return cmd
}

// spotWatchFlags are those that `install` passes on to the job.
func spotWatchFlags(cmd *cobra.Command, s *spotwatch.Settings) {
	flags := cmd.Flags()
	flags.StringVar((*string)(&s.Cloud), "cloud", "", "the `cloud` whose notices the spot nodes watch for: aws or gce")
	flags.StringVar(&s.MetadataAddr, "metadata-addr", "", "the `URL` of that cloud's metadata service, as seen from a spot node")
	flags.StringVar(&s.AutoScalingEndpoint, "autoscaling-endpoint", "", "the `URL` of EC2 Auto Scaling (default Amazon's in the node's region)")
	flags.StringVar(&s.Hook, "hook", "", "the `path` of a program that a spot node runs when it gets a notice")
	flags.StringVar(&s.FlushHook, "flush-hook", "", "the `path` of a program that sends a spot node's logs elsewhere before it goes")
}
