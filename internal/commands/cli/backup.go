package cli

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/backup"
	"github.com/simfleet/simfleet/internal/services/consulstore"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a cluster's sims, settings and engines to a file",
		Long: `Copy a cluster's sims, settings, engines and usage to one file, while sims run. The file is written whole or not at all,
and only its owner can read it. Consul and S3 are found through their standard variables.`,
		Example:           "  simfleet backup simfleet.tar.gz\n  simfleet backup queue.tar.gz --live-only",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault),
	}
	open := clusterStateFlags(cmd)
	cmd.Flags().Lookup("bucket").Usage = "the bucket's `name` (default $SIMFLEET_BUCKET, else simfleet)"
	liveOnly := cmd.Flags().Bool("live-only", false, "copy only the live sims, the settings, the engines and the webhook key")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := args[0]
		cluster, err := open()
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); path == "-" || err == nil && !info.Mode().IsRegular() {
			return usageError(fmt.Errorf("%s is not a regular file: name one, such as simfleet.tar.gz", path))
		}
		file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
		if err != nil {
			return usageError(err)
		}
		defer func() { _ = file.Cleanup() }()
		buffered := bufio.NewWriter(file)
		counts, err := backup.Save(cmd.Context(), cluster, buffered, *liveOnly)
		if err == nil {
			err = buffered.Flush()
		}
		if err == nil {
			err = file.CloseAtomicallyReplace()
		}
		if err != nil {
			return fmt.Errorf("no backup was written: %w", err)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Saved %s: %s.\n", path, describeCounts(counts))
		return nil
	}
	return cmd
}

// clusterStateFlags returns a function that connects to Consul and S3 once the flags are parsed.
func clusterStateFlags(cmd *cobra.Command) func() (backup.Cluster, error) {
	bucket := bucketFlags(cmd)
	return func() (c backup.Cluster, err error) {
		c.Notice = func(text string) { fmt.Fprintln(cmd.ErrOrStderr(), "simfleet:", terminal.Printable(text)) }
		if c.Store, err = s3store.Open(bucket()); err != nil {
			return c, usageError(err)
		}
		if c.Consul, err = consulstore.Open(""); err != nil {
			return c, usageError(err)
		}
		return c, nil
	}
}

func describeCounts(c backup.Counts) string {
	return fmt.Sprintf("%s, %s, %s of Consul, %s (%s)", english.Plural(c.Live, "live sim", ""), english.Plural(c.Ended, "ended sim", ""),
		english.Plural(c.Keys, "key", ""), english.Plural(c.Objects, "object", ""), humanize.Bytes(uint64(c.Bytes)))
}
