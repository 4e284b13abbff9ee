package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/builds"
	"github.com/simfleet/simfleet/internal/support/spill"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

const (
	// additionPoll is how often the user may hear what holds a trial up.
	additionPoll = 3 * time.Second
	// maxBuildSends bounds how often a build is sent because the leader has changed during its trial.
	maxBuildSends = 3
)

func newEngineAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME PATH",
		Short: "Store a build of SimC, once it has run a tiny sim on a node",
		Long: `Store a build of SimC, once it has run a tiny sim on a node.
PATH is the executable, or a folder with it, any shared libraries that it needs, and profiles/.
If NAME is taken, new sims get this build, and those already submitted keep the old one.`,
		Example: "  simfleet engine add nightly ~/simc/dist --default\n  simfleet engine add fork ./simc --input my-class.simc",
		Args:    engineNameFirst(2),
	}
	cmd.ValidArgsFunction = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault)
	var o api.AddOptions
	cmd.Flags().BoolVar(&o.Default, "default", false, "also make it the default engine")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", api.DefaultTrialTimeout, "how long the trial may wait for a node and run")
	file := cmd.Flags().String("input", "", "a `file` to try the build with, at 10 iterations (default a built-in actor, for World of Warcraft or Fellowship)")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if o.Timeout <= 0 || o.Timeout > api.MaxTrialTimeout {
			return usageError(fmt.Errorf("--timeout must be more than 0, and at most %s", api.MaxTrialTimeout))
		}
		var archive spill.Buffer
		defer archive.Close()
		if err := packBuild(cmd, &archive, args[1], *file); err != nil {
			return err
		}
		added, err := addEngine(cmd, client, args[0], o, archive.Reader())
		if err != nil {
			return err
		}
		list, err := client.Engines(cmd.Context())
		if err == nil {
			printAddition(cmd.OutOrStdout(), added, list.Default)
		}
		return err
	})
}

// packBuild packs to a file first, so that the build cannot change between two tries of sending it.
func packBuild(cmd *cobra.Command, archive *spill.Buffer, path, trialFile string) error {
	build, err := builds.Find(path)
	if err != nil {
		return usageError(err)
	}
	var trial []byte
	if trialFile != "" {
		if trial, err = readInput(cmd, trialFile); err != nil {
			return err
		}
	}
	return errors.Join(build.Pack(archive, trial), archive.Flush())
}

// addEngine sends a build, and returns once it has been added or refused.
func addEngine(cmd *cobra.Command, client *api.Client, name string, o api.AddOptions, archive *io.SectionReader) (api.Addition, error) {
	for sends := 1; ; sends++ {
		fmt.Fprintf(cmd.ErrOrStderr(), "Sending %s, and trying the build on a node.\n", humanize.Bytes(uint64(archive.Size())))
		sent, err := client.AddEngine(cmd.Context(), name, o, archive)
		if err != nil {
			return sent, err
		}
		outcome, err := awaitAddition(cmd, client, name)
		answer, _ := errors.AsType[*api.Error](err)
		switch {
		case cmd.Context().Err() != nil:
			return outcome, errors.New("interrupted; the trial goes on, and `simfleet engine list` shows the engine if it passes")
		case answer != nil && answer.Code == http.StatusNotFound && sends < maxBuildSends:
			fmt.Fprintln(cmd.ErrOrStderr(), "The dispatcher's leader has changed.")
		case err != nil:
			return outcome, err
		case outcome.Engine.Hash != sent.Engine.Hash:
			return outcome, fmt.Errorf("someone else has sent another build as %s meanwhile", name)
		case outcome.State == api.AdditionRefused:
			return outcome, fmt.Errorf("the build is not added: %s", outcome.Reason)
		default:
			return outcome, nil
		}
	}
}

// awaitAddition tells the user what holds the trial up, until it has ended.
func awaitAddition(cmd *cobra.Command, client *api.Client, name string) (api.Addition, error) {
	for shown := ""; ; {
		addition, err := client.Addition(cmd.Context(), name, additionPoll)
		if err != nil || addition.State != api.AdditionTrying {
			return addition, err
		}
		if addition.Trial == "" {
			continue
		}
		if status, err := client.Status(cmd.Context(), addition.Trial, 0); err == nil && status.Note != "" && status.Note != shown {
			shown = status.Note
			fmt.Fprintf(cmd.ErrOrStderr(), "The trial sim %s is %s: %s.\n", status.ID, status.State, terminal.Printable(shown))
		}
	}
}

func printAddition(w io.Writer, a api.Addition, defaultEngine string) {
	e := a.Engine
	fmt.Fprintf(w, "Added the engine %s: build %.12s for %s, with %s and %s.\nIts version is %s.\n", e.Name, e.Hash, e.Platform,
		english.Plural(e.Libraries, "library", ""), english.Plural(e.Profiles, "profile", ""), terminal.Printable(cmp.Or(e.Version, "unknown")))
	if a.Replaced != "" {
		fmt.Fprintf(w, "It replaces the build %.12s, which the sims that were already submitted keep.\n", a.Replaced)
	}
	if e.Name == defaultEngine {
		fmt.Fprintln(w, "It is the default.")
	} else {
		fmt.Fprintf(w, "Use it with --engine %s, or make it the default with `simfleet engine default %[1]s`.\n", e.Name)
	}
}
