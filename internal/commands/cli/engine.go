package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

const noDefaultEngine = "There is no default engine, so a sim without --engine runs on each node's own SimC."

func newEngine() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:     "engine",
		Short:   "Add, choose, list and remove builds of SimC",
		Example: "  simfleet engine add nightly ~/simc/dist --default\n  simfleet engine list",
	}, newEngineAdd(), newEngineDefault(), newEngineList(), newEngineRemove())
}

// engineNameFirst checks the first of n arguments, which becomes part of a URL.
func engineNameFirst(n int) cobra.PositionalArgs {
	return cobra.MatchAll(cobra.ExactArgs(n), func(_ *cobra.Command, args []string) error { return sim.CheckEngineName(args[0]) })
}

func newEngineDefault() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "default NAME",
		Short:   "Choose the engine of the sims that name none",
		Long:    "Choose the engine of the sims that name none. Sims that were already submitted keep theirs.",
		Example: "  simfleet engine default nightly\n  simfleet engine default --none",
	}
	none := cmd.Flags().Bool("none", false, "have no default, so that such sims run on each node's own SimC")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *none != (len(args) == 0) {
			return errors.New("give either the name of an engine or --none")
		}
		if *none {
			return nil
		}
		return engineNameFirst(1)(cmd, args)
	}
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		name, message := "", noDefaultEngine
		if !*none {
			name, message = args[0], "The default engine is "+args[0]+"."
		}
		_, err := client.SetDefaultEngine(cmd.Context(), name)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), message)
		}
		return err
	})
}

func newEngineList() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the engines that a sim can name",
		Example: "  simfleet engine list\n  simfleet engine list --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		engines, err := client.Engines(cmd.Context())
		return printAnswer(cmd, *asJSON, engines, err, printEngines)
	})
}

func printEngines(w io.Writer, list api.Engines) {
	if len(list.Engines) == 0 {
		fmt.Fprintln(w, "There are no engines, so sims run on each node's own SimC. `simfleet engine add` adds one.")
		return
	}
	fmt.Fprintln(w, "NAME\tHASH\tPLATFORM\tSIZE\tPROFILES\tADDED\tVERSION")
	for _, e := range list.Engines {
		if e.Name == list.Default {
			e.Name += " (default)"
		}
		fmt.Fprintf(w, "%s\t%.12s\t%s\t%s\t%d\t%s\t%s\n", e.Name, e.Hash, e.Platform, humanize.Bytes(uint64(e.Bytes)), e.Profiles,
			e.Added.Local().Format(time.DateTime), terminal.Printable(cmp.Or(e.Version, "unknown")))
	}
	if list.Default == "" {
		fmt.Fprintln(w, "\n"+noDefaultEngine)
	}
}

func newEngineRemove() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Remove an engine that no live sim uses",
		Long:    "Remove an engine that no live sim uses, with the earlier builds of that name. Sims that ran on it keep their results, but cannot be retried.",
		Example: "  simfleet engine remove nightly",
		Args:    engineNameFirst(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		_, err := client.RemoveEngine(cmd.Context(), args[0])
		if err == nil {
			fmt.Fprintf(cmd.OutOrStdout(), "Removed the engine %s.\n", args[0])
		}
		return err
	})
}
