package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/backup"
)

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Add to a cluster what it lacks of a backup",
		Long: `Check a file from simfleet backup, and add to a cluster what it lacks of it. The cluster may be empty, or running sims.
No object is replaced and no finished report changes, so it is safe to repeat. Consul and S3 are found through their standard variables.`,
		Example:           "  simfleet restore simfleet.tar.gz --dry-run\n  simfleet restore simfleet.tar.gz",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	open := clusterStateFlags(cmd)
	var o backup.Options
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "check the file, and say what would be restored")
	cmd.Flags().BoolVar(&o.ReplaceKeys, "replace-keys", false, "overwrite the cluster's own settings, list of engines and webhook key with the backup's")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		file, err := os.Open(args[0])
		if err != nil {
			return usageError(err)
		}
		defer file.Close()
		cluster, err := open()
		if err != nil {
			return err
		}
		report, err := backup.Restore(cmd.Context(), cluster, file, o)
		if errors.As(err, new(backup.FileError)) {
			return usageError(fmt.Errorf("%s cannot be restored: %w", args[0], err))
		} else if err != nil {
			return err
		}
		printRestored(cmd.OutOrStdout(), report, o.DryRun)
		return nil
	}
	return cmd
}

func printRestored(w io.Writer, r backup.Report, dryRun bool) {
	fmt.Fprintf(w, "The backup of %s is whole: %s.\n", r.Header.Taken.Format(time.RFC3339), describeCounts(r.InFile))
	switch {
	case r.Written == backup.Counts{}:
		fmt.Fprintln(w, "There is nothing to restore.")
	case dryRun:
		fmt.Fprintf(w, "Would restore %s.\n", describeCounts(r.Written))
	default:
		fmt.Fprintf(w, "Restored %s.\n", describeCounts(r.Written))
	}
	leftAlone := func(sims int, why string) {
		if sims > 0 {
			fmt.Fprintf(w, "Left alone: %s %s.\n", english.Plural(sims, "sim", ""), why)
		}
	}
	leftAlone(r.Present, "that the cluster has, in the same state or a later one")
	leftAlone(r.Deleted, "deleted since the backup")
	leftAlone(r.Displaced, "with an ID that is taken")
}
