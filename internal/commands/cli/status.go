package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// minuteLayout is a time in a sentence.
const minuteLayout = "2006-01-02 15:04 MST"

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [ID]",
		Short:   "Show where a sim stands, or list the live sims",
		Example: "  simfleet status\n  simfleet status my-gear --json",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if len(args) == 0 {
			sims, err := client.Sims(cmd.Context())
			return printAnswer(cmd, *asJSON, sims, err, printSims)
		}
		status, err := client.Status(cmd.Context(), args[0], 0)
		return printAnswer(cmd, *asJSON, status, err, printStatus)
	})
}

// printAnswer prints the answer to a call that succeeded, as JSON or as a table.
func printAnswer[T any](cmd *cobra.Command, asJSON bool, answer T, err error, table func(io.Writer, T)) error {
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), answer)
	}
	w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	table(w, answer)
	return w.Flush()
}

func printJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

func printSims(w io.Writer, sims []api.Status) {
	if len(sims) == 0 {
		fmt.Fprintln(w, "No sims are queued or running.")
		return
	}
	fmt.Fprintln(w, "ID\tUSER\tTIER\tSETS\tDONE\tSTATE")
	for _, s := range sims {
		size := strconv.Itoa(s.Sets)
		if s.Choices > 0 {
			size = simSize(s)
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%.0f%%\t%s\n", s.ID, terminal.Printable(s.Options.User), s.Options.Tier, size, 100*s.Progress, statusLine(s, time.Now()))
	}
}

// simSize says how many sets a sim has, how many actors if it is split by those, or how many choices if it is a search.
func simSize(s api.Status) string {
	if s.Choices > 0 {
		return english.Plural(s.Choices, "choice", "") + " in " + english.Plural(s.Groups, "group", "")
	}
	return english.Plural(s.Sets+s.Actors, ranking.Noun(s.Actors > 0), "")
}

func printStatus(w io.Writer, s api.Status) {
	fmt.Fprintf(w, "ID\t%s\nState\t%s\n", s.ID, s.State)
	if line := statusLine(s, time.Now()); line != string(s.State) {
		fmt.Fprintf(w, "Detail\t%s\n", line)
	}
	label, count := "Sets", s.Sets
	if s.Result != nil && s.Result.OfActors {
		label, count = "Actors", s.Result.TotalSets
	} else if s.Actors > 0 {
		label, count = "Actors", s.Actors
	}
	size := fmt.Sprintf("%s\t%d", label, count)
	if s.Choices > 0 {
		size = fmt.Sprintf("Choices\t%d\nGroups\t%d", s.Choices, s.Groups)
	}
	fmt.Fprintf(w, "Progress\t%.0f%%\n%s\nChunks done\t%d\n", 100*s.Progress, size, s.ChunksDone)
	fmt.Fprintf(w, "User\t%s\nTier\t%s\n", terminal.Printable(s.Options.User), s.Options.Tier)
	optional := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "%s\t%s\n", label, terminal.Printable(text))
		}
	}
	optional("Label", s.Options.Label)
	optional("Kind", s.Kind)
	if s.Engine.Pinned() {
		fmt.Fprintf(w, "Engine\t%s (%.12s)\n", s.Engine.Name, s.Engine.Hash)
	}
	if s.Usage.NodeSeconds > 0 {
		fmt.Fprintf(w, "Cost\t%s node-seconds, %s iterations\n", nodeSeconds(s.Usage.NodeSeconds), humanize.Comma(s.Usage.Iterations))
	}
	stamp := func(label string, t time.Time) {
		if !t.IsZero() {
			fmt.Fprintf(w, "%s\t%s\n", label, t.Local().Format(time.DateTime))
		}
	}
	stamp("Submitted", s.Submitted)
	stamp("Started", s.Started)
	stamp("Ended", s.Ended)
	if s.Webhook != nil {
		fmt.Fprintf(w, "Webhook\t%s\n", deliveryLine(*s.Webhook))
	}
	if s.Result != nil && s.Result.FailedCount > 0 {
		fmt.Fprintf(w, "Failed %ss\t%d\n", ranking.Noun(s.Result.OfActors), s.Result.FailedCount)
	}
	for _, a := range s.Attempts {
		where := "waiting for a slot"
		if a.Running {
			where = fmt.Sprintf("%.0f%% %s", 100*a.Progress, terminal.Printable(a.Node))
		}
		fmt.Fprintf(w, "Chunk %d\t%s, attempt %d, %s\n", a.Chunk, english.Plural(a.Sets, ranking.Noun(s.Actors > 0), ""), a.Attempt, where)
	}
}
