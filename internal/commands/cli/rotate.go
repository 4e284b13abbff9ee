package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/bootstrap"
)

func newRotate() *cobra.Command {
	names := strings.Join(bootstrap.Rotatable(), ", ")
	return &cobra.Command{
		Use:   "rotate SECRET DIR",
		Short: "Replace a secret of a bootstrapped cluster while sims run",
		Long: `Replace a secret in the folder from simfleet bootstrap init, and over ssh in its cluster, while sims run.
SECRET is one of ` + names + `.
The new s3-keys come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. If it is interrupted, the same command goes on.`,
		Example: "  simfleet rotate certificates cluster\n  simfleet rotate tokens cluster",
		Args: cobra.MatchAll(cobra.ExactArgs(2), func(_ *cobra.Command, args []string) error {
			if !slices.Contains(bootstrap.Rotatable(), args[0]) {
				return fmt.Errorf("%q cannot be rotated: name one of %s", args[0], names)
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			folder, err := bootstrap.Open(args[1])
			if err != nil {
				return usageError(err)
			}
			defer folder.Close()
			remote := &bootstrap.Remote{Folder: folder, Out: cmd.OutOrStdout()}
			return remote.Rotate(cmd.Context(), args[0])
		},
	}
}
