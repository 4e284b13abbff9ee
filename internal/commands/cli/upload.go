package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newUpload() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "upload FILE",
		Short:   "Store an input that is too large for a dispatch payload, and print its key",
		Example: "  nomad job dispatch -meta input=$(simfleet upload big.simc) simfleet",
		Args:    cobra.ExactArgs(1),
	}
	engine := cmd.Flags().String("engine", "", "the `name` of the engine whose profiles the input includes (default the cluster's)")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		text, err := readInput(cmd, args[0])
		if err != nil {
			return err
		}
		upload, err := client.UploadFor(cmd.Context(), *engine, text)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), upload.Key)
		}
		return err
	})
}
