package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

func newCancel() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "cancel ID",
		Short:   "End a sim, and keep its finished chunks for a retry",
		Example: "  simfleet cancel my-gear",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		status, err := client.Cancel(cmd.Context(), args[0])
		switch {
		case err != nil:
			return err
		case status.State == sim.Cancelled:
			fmt.Fprintf(cmd.OutOrStdout(), "Sim %s is cancelled.\n", status.ID)
		default:
			fmt.Fprintf(cmd.OutOrStdout(), "Sim %s had already ended: %s.\n", status.ID, status.State)
		}
		return nil
	})
}
