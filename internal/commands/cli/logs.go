package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

func newLogs() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "logs ID",
		Short:   "Print SimC's output in each chunk of a sim, finished or running",
		Example: "  simfleet logs my-gear | less",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		var log []byte
		err := client.Log(cmd.Context(), args[0], func(body io.Reader) (err error) {
			log, err = io.ReadAll(body)
			return err
		})
		for line := range strings.Lines(string(log)) {
			fmt.Fprintln(cmd.OutOrStdout(), strings.TrimRight(line, "\r\n"))
		}
		return err
	})
}
