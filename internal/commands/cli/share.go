package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newShare() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "share ID",
		Short:   "Print a link to a sim's report that needs no token",
		Long:    "Print a link to a sim's report that needs no token. Whoever has it can read the result files, the input among them, until the sim expires.",
		Example: "  simfleet share my-gear",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		link, err := client.Share(cmd.Context(), args[0])
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), link)
		}
		return err
	})
}
