package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

// listTextColumns is the widest that a user's text may make a column of the table. The JSON has all of it.
const listTextColumns = 40

func newList() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List live and ended sims, newest first",
		Long: "List live and ended sims, newest first. A time is a date, a date and time, today, yesterday, or how long ago, " +
			"such as 90m, 24h or 7d. Times are local, and are those of submission.",
		Example: "  simfleet list\n  simfleet list --state done --label raid --since 7d\n  simfleet list --user ann --until 2027-03-02 --json",
		Args:    cobra.NoArgs,
	}
	var filter api.Filter
	flags := cmd.Flags()
	flags.StringVar((*string)(&filter.State), "state", string(api.AllStates), "only sims in this `state`: all, live, ended, queued, running, merging, done, failed or cancelled")
	flags.StringVar(&filter.User, "user", "", "only the sims of the user with this `name`")
	flags.StringVar(&filter.Label, "label", "", "only sims whose label has this `text`, in any case")
	flags.Var(&pastTime{at: &filter.Since}, "since", "only sims from this `time` on")
	flags.Var(&pastTime{at: &filter.Until, endOfDay: true}, "until", "only sims before this `time`, or up to the end of this day")
	limit := flags.Uint("limit", 50, "the most sims to show, or 0 for all")
	asJSON := flags.Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		if err := filter.State.Check(); err != nil {
			return usageError(err)
		}
		if !filter.Until.IsZero() && !filter.Since.Before(filter.Until) {
			return usageError(errors.New("--since must be earlier than --until"))
		}
		sims, more, err := client.History(cmd.Context(), filter, int(cmp.Or(min(*limit, math.MaxInt), math.MaxInt)))
		if err := printAnswer(cmd, *asJSON, sims, err, printHistory); err != nil {
			return err
		}
		if more {
			fmt.Fprintf(cmd.ErrOrStderr(), "Stopped at %d. --limit 0 shows all.\n", len(sims))
		}
		return nil
	})
}

func printHistory(w io.Writer, sims []api.Status) {
	if len(sims) == 0 {
		fmt.Fprintln(w, "No sims were found.")
		return
	}
	fmt.Fprintln(w, "ID\tSUBMITTED\tSTATE\tUSER\tKIND\tENGINE\tLABEL\tWINNER\tGAIN")
	for _, s := range sims {
		winner := cmp.Or(s.Winner, &api.Winner{})
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n", s.ID, s.Submitted.In(time.Local).Format("2006-01-02 15:04"), s.State,
			listCell(s.Options.User), s.Kind, listCell(s.Engine.Name), listCell(s.Options.Label), listCell(winner.Name), gainCell(winner))
	}
}

// listCell fits a user's text into a cell, and marks an empty one.
func listCell(text string) string {
	text = terminal.Printable(text)
	if truncateToWidth(text, listTextColumns) != text {
		return truncateToWidth(text, listTextColumns-1) + "…"
	}
	return cmp.Or(text, "-")
}

func gainCell(winner *api.Winner) string {
	if winner.Gain == nil {
		return "-"
	}
	text := fmt.Sprintf("%+.2f%% ± ?", *winner.Gain)
	if winner.GainError != nil {
		text = fmt.Sprintf("%+.2f%% ± %.2f%%", *winner.Gain, *winner.GainError)
	}
	if winner.KeepBaseline {
		text += " (no clear gain)"
	}
	return text
}
