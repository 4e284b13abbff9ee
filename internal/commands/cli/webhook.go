package cli

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newWebhookKey() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "webhook-key",
		Short:   "Print the public key that verifies the cluster's webhooks",
		Example: "  simfleet webhook-key",
		Args:    cobra.NoArgs,
	}, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		key, err := client.WebhookKey(cmd.Context())
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), key.PublicKey)
		}
		return err
	})
}

// deliveryLine says in one line how a webhook has fared.
func deliveryLine(d api.Delivery) string {
	line := string(d.State)
	if d.Tries > 0 {
		line += " after " + english.Plural(d.Tries, "try", "tries")
	}
	if !d.NextTry.IsZero() {
		line += ", the next at " + d.NextTry.Local().Format(time.DateTime)
	}
	if d.Error != "" {
		line += ": " + terminal.Printable(d.Error)
	}
	return line
}
