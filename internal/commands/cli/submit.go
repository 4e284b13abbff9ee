package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newSubmit() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "submit FILE",
		Short:   "Submit a sim and print its ID",
		Example: "  simfleet wait $(simfleet submit gear.simc --iterations 5000)",
		Args:    cobra.ExactArgs(1),
	}
	submission := submissionFlags(cmd)
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		text, err := readSubmission(cmd, *submission, args[0])
		if err != nil {
			return err
		}
		status, err := submit(cmd, client, *submission, text)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), status.ID)
		}
		return err
	})
}

func submissionFlags(cmd *cobra.Command) *api.Submission {
	s, flags := &api.Submission{}, cmd.Flags()
	flags.StringVar(&s.ID, "id", "", "the sim's `ID`; the same ID with the same input is the same sim (default random)")
	flags.BoolVar(&s.Options.Smart, "smart", false, "race the sets in rounds, and drop those that cannot win")
	flags.IntVar(&s.Options.Top, "top", 0, "how many of the best sets a smart sim protects (default 1)")
	flags.Float64Var(&s.Options.TargetError, "target-error", 0, "the final error in `percent` (default the input's; 0.05 with --smart)")
	flags.IntVar(&s.Options.Iterations, "iterations", 0, "iterations for each set; with a target error, the most (default the input's)")
	flags.IntVar(&s.Options.ChunkSize, "chunk-size", 0, "a fixed number of `sets` in each chunk (default by measured time)")
	flags.StringVar(&s.Options.Tier, "tier", "", "the `tier` to queue in (default the tenant's, else the cluster's)")
	flags.StringVar(&s.Options.User, "user", "", "the `name` whose share of the pool the sim uses (default the token's tenant; with no token, $USER)")
	return s
}

// readSubmission checks all that can be checked without a cluster, and returns the input.
func readSubmission(cmd *cobra.Command, s api.Submission, path string) ([]byte, error) {
	if err := s.Check(); err != nil {
		return nil, usageError(err)
	}
	return readInput(cmd, path)
}

// readInput reads a file, or stdin for "-", with the user's own includes inlined. It
// reads in a goroutine so that it can return on Ctrl-C, which does not interrupt a
// read from a terminal or a pipe.
func readInput(cmd *cobra.Command, path string) ([]byte, error) {
	var text []byte
	read := make(chan error, 1)
	go func() {
		var err error
		text, err = inlineIncludes(cmd.InOrStdin(), path)
		read <- err
	}()
	select {
	case err := <-read:
		return text, err
	case <-cmd.Context().Done():
		return nil, errors.New("interrupted while reading the input")
	}
}

func inlineIncludes(stdin io.Reader, path string) ([]byte, error) {
	source := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, usageError(err)
		}
		defer file.Close()
		source = file
	}
	// Allow the most that any cluster can accept. The cluster applies its own limit.
	limits := input.Limits{Bytes: settings.HighestMaxInputMB << 20, IncludeDepth: input.DefaultLimits().IncludeDepth}
	text, err := input.Inline(source, filepath.Dir(path), limits)
	if err != nil {
		return nil, usageError(fmt.Errorf("%s: %w", path, err))
	}
	return text, nil
}

// defaultUser returns the user of a sim submitted without --user. Without a token it
// is $USER. With one it is the tenant that NOMAD_NAMESPACE names, as for `nomad job
// dispatch`, or else "", which lets the dispatcher take it from the token.
func defaultUser(client *api.Client) string {
	if client.Token == "" {
		return os.Getenv("USER")
	}
	tenant, _ := nomadclient.TenantIn(os.Getenv("NOMAD_NAMESPACE"))
	return string(tenant)
}

func submit(cmd *cobra.Command, client *api.Client, s api.Submission, text []byte) (api.Status, error) {
	if s.Job == "" {
		s.Options.User = cmp.Or(s.Options.User, defaultUser(client))
	}
	status, err := client.Submit(cmd.Context(), s, text)
	for _, notice := range status.Notices {
		fmt.Fprintln(cmd.ErrOrStderr(), "Notice:", terminal.Printable(notice))
	}
	return status, err
}
