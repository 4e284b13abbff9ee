// Command get-tools fills a directory with the tools that the Makefile needs.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/local/tools"
	"github.com/simfleet/simfleet/internal/testsupport/devtools"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		os.Exit(1)
	}
}

func command() *cobra.Command {
	known := append([]tools.Tool{tools.Nomad, tools.Consul}, devtools.All...)
	store := tools.Store{Log: hclog.New(&hclog.LoggerOptions{DisableTime: true})}
	cmd := &cobra.Command{
		Use:   "get-tools TOOL...",
		Short: "Link tools that are on PATH into a directory, and fetch the others",
		Args:  cobra.MatchAll(cobra.MinimumNArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, names []string) error {
			cmd.SilenceUsage = true
			for _, tool := range known {
				if !slices.Contains(names, tool.Name) {
					continue
				}
				if err := store.Provide(cmd.Context(), tool); err != nil {
					return err
				}
			}
			return nil
		},
	}
	for _, tool := range known {
		cmd.ValidArgs = append(cmd.ValidArgs, tool.Name)
	}
	cmd.Flags().StringVar(&store.Dir, "dir", "bin", "the directory to fill")
	return cmd
}
