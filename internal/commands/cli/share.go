package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newShare() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "share ID",
		Short: "Print a link to a sim's report that needs no token, or revoke it",
		Long: "Print a link to a sim's report that needs no token. Whoever has it can read the result files, the input among them, " +
			"until it is revoked, or the sim expires or is deleted.",
		Example: "  simfleet share my-gear\n  simfleet share --revoke my-gear",
		Args:    cobra.ExactArgs(1),
	}
	revoke := cmd.Flags().Bool("revoke", false, "end all links to the sim that were given so far")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if *revoke {
			err := client.Revoke(cmd.Context(), args[0])
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "All links to sim %s are revoked.\n", args[0])
			}
			return err
		}
		link, err := client.Share(cmd.Context(), args[0])
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), link)
		}
		return err
	})
}
