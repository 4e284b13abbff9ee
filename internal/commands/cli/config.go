package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

func newConfig() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:     "config",
		Short:   "Read and change the cluster's settings while sims run",
		Example: "  simfleet config get\n  simfleet config set paused true",
	}, newConfigGet(), newConfigSet())
}

func newConfigGet() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "get [KEY]",
		Short:   "Print one setting, or all of them as HCL",
		Example: "  simfleet config get > settings.hcl\n  simfleet config get chunk_duration",
		Args:    cobra.MaximumNArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		current, err := client.Settings(cmd.Context())
		if err != nil {
			return err
		}
		if len(args) == 0 {
			fmt.Fprint(cmd.OutOrStdout(), current.HCL)
			return nil
		}
		cfg, err := settings.Parse([]byte(current.HCL), "the cluster's settings")
		if err != nil {
			return err
		}
		value, err := cfg.Get(args[0])
		if err != nil {
			return usageError(err)
		}
		fmt.Fprintln(cmd.OutOrStdout(), value)
		return nil
	})
}

func newConfigSet() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "set {KEY VALUE | --file FILE}",
		Short: "Change one setting, or replace them all",
		Long:  "Change one setting, or replace them all. A change that is not valid is refused, and nothing changes.",
		Example: `  simfleet config set paused true
  simfleet config set tier.public.start_goal 2m
  simfleet config set --file settings.hcl`,
		Args: cobra.MaximumNArgs(2),
	}
	file := cmd.Flags().String("file", "", "an HCL `file` with all settings; those that it leaves out get their defaults")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if *file == "" && len(args) == 2 {
			_, err := client.ChangeSetting(cmd.Context(), args[0], args[1])
			return err
		}
		if *file == "" || len(args) > 0 {
			return usageError(errors.New("give either KEY and VALUE, or --file"))
		}
		text, err := os.ReadFile(*file)
		if err == nil {
			// Parsed here too, so that errors name the user's file.
			_, err = settings.Parse(text, *file)
		}
		if err != nil {
			return usageError(err)
		}
		_, err = client.ReplaceSettings(cmd.Context(), text)
		return err
	})
}
