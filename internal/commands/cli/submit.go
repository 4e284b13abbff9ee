package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/simc/topgear"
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
	flags.IntVar(&s.Options.Top, "top", 0, "how many of the best sets a smart sim or a search finds (default 1)")
	flags.Float64Var(&s.Options.TargetError, "target-error", 0, "the final error in `percent` (default the input's; 0.05 with --smart or in a search)")
	flags.IntVar(&s.Options.Iterations, "iterations", 0, "iterations for each set; with a target error, the most (default the input's)")
	flags.IntVar(&s.Options.ChunkSize, "chunk-size", 0, "a fixed number of `sets` in each chunk (default by measured time)")
	flags.StringVar(&s.Options.Tier, "tier", "", "the `tier` to queue in (default the tenant's, else the cluster's)")
	flags.StringVar(&s.Options.User, "user", "", "the `name` whose share of the pool the sim uses (default the token's tenant; with no token, $USER)")
	flags.BoolVar(&s.Options.TopGear, "top-gear", false, "search an addon export's bag items and saved loadouts for the best combination")
	flags.Func("lock", "with --top-gear: the `slots` that stay as they are, such as head,trinket1", appendTo(&s.Options.Lock))
	flags.Func("leave-out", "with --top-gear: the `items` not to try, with commas, as simfleet plan names them", appendTo(&s.Options.LeaveOut))
	flags.BoolVar(&s.Options.NoEnchantCopy, "no-enchant-copy", false, "with --top-gear: do not give an item without an enchant that of its slot")
	flags.StringVar(&s.Options.Engine, "engine", "", "the `name` of the SimC build to run, from simfleet engine list (default the cluster's)")
	flags.BoolFunc("reuse", "count the samples of earlier sims again; --reuse=false turns it off (default the cluster's)", func(text string) (err error) {
		s.Options.Reuse, err = strconv.ParseBool(text)
		s.NoReuse = !s.Options.Reuse
		return err
	})
	flags.StringVar(&s.Options.Label, "label", "", "a `text` by which simfleet list finds the sim")
	flags.StringVar(&s.Options.Webhook, "webhook", "", "a `URL` that gets a signed POST when the sim ends")
	return s
}

// appendTo returns the function of a flag that takes a list with commas, and may be repeated.
func appendTo(list *string) func(string) error {
	return func(names string) error {
		*list = strings.TrimPrefix(*list+","+names, ",")
		return nil
	}
}

// readSubmission checks all that can be checked without a cluster, and returns the input.
func readSubmission(cmd *cobra.Command, s api.Submission, path string) ([]byte, error) {
	if err := s.Check(); err != nil {
		return nil, usageError(err)
	}
	if _, err := topgear.LockedSlots(sim.SplitNames(s.Options.Lock)); err != nil {
		return nil, usageError(err)
	}
	text, err := readInput(cmd, path)
	if err != nil || s.Options.CheckTop(s.Options.TopGear) == nil {
		return text, err
	}
	// Only a search may have --top without --smart. An input that cannot be read here is left to the cluster.
	accepted, err := acceptLocally(cmd, text, sim.Options{}, nil)
	if err != nil {
		return text, nil
	}
	defer accepted.Close()
	if err := s.Options.CheckTop(accepted.Space() != nil); err != nil {
		return nil, usageError(err)
	}
	return text, nil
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
	start, err := io.ReadAll(io.LimitReader(source, topgear.MaxExportBytes+1))
	if err != nil {
		return nil, usageError(err)
	}
	if len(start) <= topgear.MaxExportBytes {
		source = strings.NewReader("") // a terminal would wait for a second end of input
	}
	text, err := input.Inline(io.MultiReader(bytes.NewReader(start), source), filepath.Dir(path), limits)
	if err != nil {
		return nil, usageError(fmt.Errorf("%s: %w", path, err))
	}
	// Inlining drops the comments, and with them what an addon export offers to Top Gear.
	if !bytes.HasPrefix(text, start) {
		if export, err := topgear.Read(bytes.NewReader(start)); err == nil {
			text = append(text, export.Comments()...)
		}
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
	if status.Earlier {
		fmt.Fprintln(cmd.ErrOrStderr(), "Notice:", earlierNotice(status, s.Options))
	}
	return status, err
}

// earlierNotice tells a user that their submission has started nothing, and what they get instead.
func earlierNotice(earlier api.Status, asked sim.Options) string {
	notice := fmt.Sprintf("%s is the earlier sim of that ID, from %s", earlier.ID, earlier.Submitted.Local().Format(minuteLayout))
	if earlier.Engine.Pinned() {
		notice += fmt.Sprintf(", on the engine %s (%.12s)", earlier.Engine.Name, earlier.Engine.Hash)
	}
	notice += ". Nothing new runs"
	if asked.Label != "" && asked.Label != earlier.Options.Label || asked.Webhook != "" && asked.Webhook != earlier.Options.Webhook {
		notice += ", and its label and webhook stay as they were"
	}
	return notice + ". Choose another ID to run it again."
}
