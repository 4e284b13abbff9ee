package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/dispatcher/intake"
	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// maxListed is how many sets or actors a plan names.
const maxListed = 50

// kinds describes the strategies, by the names that records store.
var kinds = map[string]string{
	"plain":                  "plain sim",
	"race":                   "smart sim",
	"deterministic-baseline": "smart sim",
	"actors":                 "several actors, each simulated alone",
	"search":                 "search",
}

func newPlan() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Show what an input would run, with no cluster",
		Long: "Show what an input would run, with no cluster: its kind, its sets or choices, its scenarios, and the notices about it.\n" +
			"It is checked as by a cluster with the default settings. FILE may be gzipped, or - for stdin.",
		Example: "  simfleet plan gear.simc --smart\n  simfleet plan export.simc --top-gear --lock head,trinket1",
		Args:    cobra.ExactArgs(1),
	}
	submission := submissionFlags(cmd)
	profilesDir := cmd.Flags().String("profiles", "", "SimC's bundled profiles `directory`, from which the input may include")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		text, err := readSubmission(cmd, *submission, args[0])
		if err != nil {
			return err
		}
		var profiles fs.FS
		if *profilesDir != "" {
			root, err := os.OpenRoot(*profilesDir)
			if err != nil {
				return usageError(err)
			}
			defer root.Close()
			profiles = root.FS()
		}
		accepted, err := acceptLocally(cmd, text, submission.Options, profiles)
		if err != nil {
			return err
		}
		defer accepted.Close()
		record, notices := intake.Draft(submission.ID, submission.Options, accepted, settings.Default(), time.Now())
		if err := printPlan(cmd.OutOrStdout(), record, accepted.Input, notices); err != nil {
			return err
		}
		return accepted.Err()
	}
	return cmd
}

// acceptLocally reads an input as a dispatcher with the default settings would.
func acceptLocally(cmd *cobra.Command, text []byte, o sim.Options, profiles fs.FS) (*intake.Accepted, error) {
	return intake.New(nil, profiles).ReadFor(cmd.Context(), bytes.NewReader(text), o, settings.Default())
}

func printPlan(out io.Writer, record *sim.Record, in *input.Input, notices []string) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Kind\t%s\n", cmp.Or(kinds[record.Input.Strategy], record.Input.Strategy))
	fmt.Fprintf(w, "Metric\t%s\n", terminal.Printable(in.Metric()))
	space, actors := in.Space(), record.Input.Actors
	switch {
	case space != nil:
		count := space.Count()
		fmt.Fprintf(w, "Groups\t%d\nChoices\t%d\n", len(space.Groups), space.Choices())
		fmt.Fprintf(w, "Combinations\t%s\n", ranking.Combinations(count.Int, count.AtMost))
		printSpace(w, space)
	case actors > 0:
		fmt.Fprintf(w, "Actors\t%d\n", actors)
		printNames(w, "Actors", actors, maxListed, in.ActorName)
	default:
		fmt.Fprintf(w, "Sets\t%s\n", humanize.Comma(int64(in.Len())))
		printNames(w, "Sets", in.Len(), maxListed, in.Name)
	}
	scenarios := in.Scenarios()
	printNames(w, "Scenarios", len(scenarios), len(scenarios), func(i int) string {
		return fmt.Sprintf("%s, weight %g", scenarios[i].Name, scenarios[i].Weight)
	})
	printNames(w, "Notices", len(notices), len(notices), func(i int) string { return notices[i] })
	return w.Flush()
}

// printNames lists the first of some names under a title, unless there are none.
func printNames(w io.Writer, title string, total, most int, name func(int) string) {
	if total > 0 {
		fmt.Fprintf(w, "\n%s:\n", terminal.Printable(title))
	}
	for i := range min(total, most) {
		fmt.Fprintf(w, "  %s\n", terminal.Printable(name(i)))
	}
	if total > most {
		fmt.Fprintf(w, "  and %s more\n", humanize.Comma(int64(total-most)))
	}
}

func printSpace(w io.Writer, space *choice.Space) {
	for _, group := range space.Groups {
		size := len(group.Choices)
		printNames(w, fmt.Sprintf("%s, %s", group.Name, english.Plural(size, "choice", "")), size, size, func(i int) string {
			var costs []string
			for _, cost := range group.Choices[i].Costs {
				costs = append(costs, fmt.Sprintf("%s:%d", space.Limits[cost.Limit].Name, cost.Amount))
			}
			if len(costs) == 0 {
				return group.Choices[i].Name
			}
			return fmt.Sprintf("%s, costs %s", group.Choices[i].Name, strings.Join(costs, "/"))
		})
	}
	printNames(w, "Limits", len(space.Limits), len(space.Limits), func(i int) string {
		return fmt.Sprintf("%s, at most %d", space.Limits[i].Name, space.Limits[i].Most)
	})
}
