package cli

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newDelete() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "delete ID...",
		Short:   "Delete ended sims with their files and links",
		Long:    "Delete ended sims with their files and links, for good. Their IDs can then be used again. Cancel a live sim first.",
		Example: "  simfleet delete my-gear\n  simfleet delete monday tuesday",
		Args:    cobra.MinimumNArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, ids []string) error {
		var refusals error
		for _, id := range ids {
			switch err := client.Delete(cmd.Context(), id); {
			case err == nil:
				fmt.Fprintf(cmd.OutOrStdout(), "Sim %s is deleted.\n", id)
			case api.HasCode(err, http.StatusNotFound) || api.HasCode(err, http.StatusConflict):
				refusals = errors.Join(refusals, err) // It concerns only this sim.
			default:
				return errors.Join(fmt.Errorf("stopped at sim %s: %w", id, err), refusals)
			}
		}
		return refusals
	})
}
