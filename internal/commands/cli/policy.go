package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/internal/domain/calendar"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newPolicy() *cobra.Command {
	return commandGroup(&cobra.Command{
		Use:   "policy",
		Short: "Check the autoscaler's policies and calendar, and preview their capacity",
		Example: `  simfleet policy check policies/queue.hcl
  simfleet policy preview policies/both.hcl --calendar policies/calendars/events.hcl`,
	}, newPolicyCheck(), newPolicyPreview())
}

func newPolicyCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [POLICY|DIR]... [--calendar FILE]",
		Short: "Find the mistakes in policies and in a calendar",
		Long:  "Find the mistakes in policies and in a calendar. It needs no cluster, and exits with 2 on an error but not on a warning.",
		Example: `  simfleet policy check policies/both.hcl --calendar policies/calendars/events.hcl
  simfleet policy check /etc/simfleet/policies`,
	}
	file := calendarFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 && *file == "" {
			return usageError(errors.New("give a policy's file, a directory of policies, or --calendar FILE"))
		}
		var failures []error
		for _, path := range paths {
			policies, err := readPolicies(cmd, path)
			failures = append(failures, err)
			for _, p := range policies {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: the policy %q is valid\n", terminal.Printable(p.Where.Filename), p.Name)
				if p.Asks(policy.QueryCalendar) && *file == "" {
					warn(cmd, "%q reads a calendar, which is not checked without --calendar", p.Name)
				}
			}
		}
		if *file != "" {
			_, err := readCalendar(cmd, *file)
			if failures = append(failures, err); err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "%s: the calendar is valid\n", terminal.Printable(*file))
			}
		}
		if err := errors.Join(failures...); err != nil {
			return usageError(err)
		}
		return nil
	}
	return cmd
}

func newPolicyPreview() *cobra.Command {
	const maxDays = 366 // a leap year
	cmd := &cobra.Command{
		Use:     "preview POLICY --calendar FILE",
		Short:   "Show the capacity that a policy keeps up in the coming week",
		Example: "  simfleet policy preview policies/both.hcl --calendar policies/calendars/events.hcl --time-zone Asia/Tokyo",
		Args:    cobra.ExactArgs(1),
	}
	file := calendarFlag(cmd)
	zoneName := cmd.Flags().String("time-zone", "", "show times in this `zone`, such as Europe/Berlin (default this machine's)")
	start := cmd.Flags().String("from", "", "begin at this `time`, such as 2027-03-01 or \"2027-03-01 18:00\" (default now)")
	days := cmd.Flags().Int("days", 7, "how many days to show")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		from, err := previewStart(*start, *zoneName)
		if err != nil {
			return usageError(err)
		}
		if *days < 1 || *days > maxDays {
			return usageError(fmt.Errorf("--days must be from 1 to %d", maxDays))
		}
		policies, err := readPolicies(cmd, args[0])
		if err != nil {
			return usageError(err)
		}
		var events calendar.Calendar
		if *file != "" {
			events, err = readCalendar(cmd, *file)
		} else if slices.ContainsFunc(policies, func(p policy.Policy) bool { return p.Asks(policy.QueryCalendar) }) {
			err = errors.New("the policy reads a calendar: name it with --calendar FILE")
		}
		if err != nil {
			return usageError(err)
		}
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		for i, p := range policies {
			if i > 0 {
				fmt.Fprintln(table)
			}
			printPreview(table, p, p.Preview(events, from, from.AddDate(0, 0, *days)))
		}
		return table.Flush()
	}
	return cmd
}

func calendarFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("calendar", "", "the calendar's `file`; its master data is read too")
}

func previewStart(text, zoneName string) (from time.Time, err error) {
	from, zone := time.Now().Truncate(time.Minute), time.Local
	if zoneName != "" {
		if zone, err = calendar.Zone(zoneName); err != nil {
			return from, err
		}
	}
	if text != "" {
		from, err = calendar.ParseTime(text, zone)
	}
	return from.In(zone), err
}

// readPolicies returns the valid policies at a path and the errors of the others. It prints warnings.
func readPolicies(cmd *cobra.Command, path string) ([]policy.Policy, error) {
	files, err := policy.Files(path)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no file that ends in .hcl or .json", path)
	}
	var valid []policy.Policy
	var failures []error
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		policies, diags := policy.Parse(text, file)
		for _, d := range diags {
			if d.Severity == hcl.DiagWarning {
				warn(cmd, "%v", d)
			}
		}
		if failures = append(failures, diags.Errs()...); !diags.HasErrors() {
			valid = append(valid, policies...)
		}
	}
	if len(valid) > 1 {
		warn(cmd, "%s holds %d policies: an agent runs them all, and two for one pool undo each other's work", path, len(valid))
	}
	return valid, errors.Join(failures...)
}

func readCalendar(cmd *cobra.Command, file string) (calendar.Calendar, error) {
	events, skipped, err := calendar.Load(cmd.Context(), file)
	if len(skipped) > 0 {
		warn(cmd, "%s defines none of the kinds %q, so those events in its master data are skipped", file, skipped)
	}
	return events, err
}

func warn(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintln(cmd.ErrOrStderr(), "simfleet: warning:", terminal.Printable(fmt.Sprintf(format, args...)))
}

func printPreview(w io.Writer, p policy.Policy, stretches []policy.Stretch) {
	fmt.Fprintf(w, "The policy %q keeps from %d to %d nodes.\n\nFROM\tFOR\tNODES\tEVENTS\n", p.Name, p.Min, p.Max)
	nodeHours := 0.0
	for _, s := range stretches {
		layout := "Mon 2006-01-02 15:04 MST"
		if s.From.Second() != 0 {
			layout = "Mon 2006-01-02 15:04:05 MST"
		}
		events, length := terminal.Printable(strings.Join(s.Events, ", ")), s.To.Sub(s.From)
		if s.Asked > s.Nodes {
			events += fmt.Sprintf(" (%d nodes, cut to max)", s.Asked)
		}
		if events == "" {
			events = "-"
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%s\n", s.From.Format(layout), length.Round(time.Second), s.Nodes, events)
		nodeHours += float64(s.Nodes) * length.Hours()
	}
	fmt.Fprintf(w, "\nThat is %.1f node-hours.", nodeHours)
	if p.Asks(policy.QueryQueue) {
		fmt.Fprint(w, " The queue may ask for more.")
	}
	fmt.Fprintln(w)
}
