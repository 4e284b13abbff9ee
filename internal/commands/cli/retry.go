package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newRetry() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "retry ID",
		Short:   "Continue a failed or cancelled sim from what it has",
		Example: "  simfleet retry my-gear && simfleet wait my-gear",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		status, err := client.Retry(cmd.Context(), args[0])
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Sim %s continues from %.0f%%.\n", status.ID, 100*status.Progress)
		}
		return err
	})
}
