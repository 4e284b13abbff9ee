package cli

import (
	"fmt"
	"io"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newUsage() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "usage",
		Short:   "Show iterations and node-seconds by user and by day, and today's budgets",
		Long:    "Show iterations and node-seconds by user and by day, and today's budgets. Days are in UTC. With ACLs, a user is a tenant.",
		Example: "  simfleet usage\n  simfleet usage --user ana --since 2026-12-01 --json",
		Args:    cobra.NoArgs,
	}
	var query api.UsageQuery
	cmd.Flags().StringVar(&query.Since, "since", "", "the first `date` (default 6 days before the last)")
	cmd.Flags().StringVar(&query.Until, "until", "", "the last `date` (default today)")
	cmd.Flags().StringVar(&query.User, "user", "", "only the user or tenant of this `name`")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) error {
		report, err := client.Usage(cmd.Context(), query)
		return printAnswer(cmd, *asJSON, report, err, printUsage)
	})
}

func printUsage(w io.Writer, report api.UsageReport) {
	row := func(day string, u api.UserUsage) {
		fmt.Fprintf(w, "%s\t%s\t%s\t%d\t%s\t%s\n", day, terminal.Printable(u.User), u.Tier, u.Sims, humanize.Comma(u.Iterations), nodeSeconds(u.NodeSeconds))
	}
	if len(report.Days) == 0 {
		fmt.Fprintf(w, "No sims ran from %s to %s.\n", report.Since, report.Until)
	} else {
		fmt.Fprintln(w, "DAY (UTC)\tUSER\tTIER\tSIMS\tITERATIONS\tNODE-SECONDS")
	}
	for _, d := range report.Days {
		row(d.Day.String(), api.UserUsage{User: d.User, Tier: d.Tier, Sims: d.Sims, NodeSeconds: d.NodeSeconds, Iterations: d.Iterations})
	}
	if len(report.Days) > len(report.Users) { // Otherwise the totals would only repeat the rows.
		for _, u := range report.Users {
			row("total", u)
		}
	}
	if report.Truncated {
		fmt.Fprintln(w, "\nThere is more than fits in one report. Ask for fewer days, or for one --user.")
	}
	if len(report.Budgets) > 0 {
		fmt.Fprintf(w, "\nToday's budgets, in node-seconds. They renew at %s.\n", report.Budgets[0].Renews.Local().Format(minuteLayout))
		fmt.Fprintln(w, "USER\tTIER\tUSED\tLIMIT")
	}
	for _, b := range report.Budgets {
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\n", terminal.Printable(b.User), b.Tier, nodeSeconds(b.UsedNodeSeconds), humanize.Comma(int64(b.LimitNodeSeconds)))
	}
}

// nodeSeconds shows tenths only where they matter.
func nodeSeconds(seconds float64) string {
	if seconds < 100 {
		return fmt.Sprintf("%.1f", seconds)
	}
	return humanize.Comma(int64(math.Round(seconds)))
}
