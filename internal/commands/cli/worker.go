package cli

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/node/worker"
)

func newWorker() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "worker",
		Short:   "Run one chunk",
		Long:    "Run one chunk. On SIGINT or SIGTERM it saves the sets that SimC has finished.",
		Example: "  simfleet worker --ticket local/ticket.json --simc /usr/local/bin/simc",
		Args:    cobra.NoArgs,
	}
	var cfg worker.Config
	path := cmd.Flags().String("ticket", "local/ticket.json", "the `file` with the dispatch's payload")
	cmd.Flags().StringVar(&cfg.Simc, "simc", "simc", "the `path` of the node's own SimC, for a sim that is pinned to no engine")
	// The jobspec sets the variable, because a worker of an earlier release would refuse the flag.
	cmd.Flags().StringVar(&cfg.EngineCache, "engine-cache", os.Getenv("SIMFLEET_ENGINE_CACHE"),
		"the `directory` in which the node keeps engines (default $SIMFLEET_ENGINE_CACHE, else each chunk fetches its own)")
	cmd.Flags().IntVar(&cfg.Threads, "threads", 0, "SimC's threads (default all cores)")
	cmd.Flags().StringVar(&cfg.Dir, "work-dir", "", "the `directory` under which SimC runs (default a temporary one)")
	cmd.Flags().StringVar(&cfg.Node, "node", "", "the node's `name`, for status and logs")
	chmod := cmd.Flags().Bool("chmod-simc", false, "make SimC executable first, as a download is not")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var ticket api.Ticket
		data, err := os.ReadFile(*path)
		if err == nil {
			err = json.Unmarshal(data, &ticket)
		}
		if err != nil {
			return usageError(fmt.Errorf("read the ticket: %w", err))
		}
		cfg.Log = newLogger(cmd)
		if *chmod && ticket.Engine == nil {
			// Carry on after an error: the worker then reports to the dispatcher why SimC does not
			// start.
			if err := os.Chmod(cfg.Simc, 0o755); err != nil {
				cfg.Log.Warn("SimC cannot be made executable", "error", err)
			}
		}
		return worker.Run(cmd.Context(), cfg, ticket)
	}
	return cmd
}
