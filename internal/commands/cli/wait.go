package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const exitCodesHelp = "Exit codes: 0 done, 1 failed or cancelled, 2 bad usage or refused input, 3 done but some sets failed, 4 --timeout has passed."

func newWait() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "wait ID",
		Short:   "Follow a sim to its end and print the ranking",
		Long:    "Follow a sim to its end and print the ranking. ID may be that of a Nomad dispatch.\n\n" + exitCodesHelp,
		Example: "  simfleet wait my-gear\n  simfleet wait my-gear --json --timeout 10m",
		Args:    cobra.ExactArgs(1),
	}
	addr, w := addrFlag(cmd), newWaiter(cmd)
	cmd.RunE = w.command(func(args []string) error { return w.wait(connect(cmd, *addr), args[0], "") })
	return cmd
}

// awaitSim shows a sim's progress on w until it has ended. With an error, it returns
// the last status that it has seen, which is zero if there was none.
func awaitSim(cmd *cobra.Command, client *api.Client, id string, w io.Writer) (api.Status, error) {
	// The first call gives up early, so that a wrong address is reported soon. Later
	// calls retry for longer, so that an outage does not end the wait.
	last, err := client.Status(cmd.Context(), id, 0)
	if err != nil {
		return api.Status{}, err
	} else if last.State.Ended() {
		return last, nil
	}
	client.Patience = max(client.Patience, outagePatience)
	display := newProgress(w)
	defer display.close()
	ended, err := client.Wait(cmd.Context(), id, display.pollInterval, func(status api.Status) {
		last = status
		display.show(status)
	})
	switch {
	case err == nil:
		return ended, nil
	case cmd.Context().Err() != nil:
		return last, hintedError{errors.New("stopped following"), followAgainHint(id)}
	}
	return last, err
}

func followAgainHint(id string) string {
	return fmt.Sprintf("`simfleet wait %s` follows the sim again and `simfleet cancel %[1]s` ends it", id)
}

// printOutcome prints the ranking of an ended sim, without the notices that were shown
// already. It returns an error unless the sim and all of its sets succeeded.
func printOutcome(cmd *cobra.Command, status api.Status, shown []string) error {
	if status.State != sim.Done {
		return notDoneError(status)
	}
	summary := *status.Result
	summary.Warnings = slices.DeleteFunc(summary.Warnings, func(w string) bool { return slices.Contains(shown, w) })
	if err := summary.Write(cmd.OutOrStdout()); err != nil {
		return err
	}
	return failedSetsError(summary)
}

// failedSetsError is nil if no set has failed. A search expects some combinations to fail.
func failedSetsError(summary ranking.Summary) error {
	if summary.FailedCount == 0 || summary.Search != nil {
		return nil
	}
	return exitError{exitSetsFailed, fmt.Errorf("%d of %d %ss failed", summary.FailedCount, summary.TotalSets, ranking.Noun(summary.OfActors))}
}

func notDoneError(status api.Status) error {
	verb := "failed"
	if status.State == sim.Cancelled {
		verb = "was cancelled"
	}
	hint := fmt.Sprintf("`simfleet logs %s` has SimC's output", status.ID)
	if !status.Rejected {
		hint += fmt.Sprintf(", and `simfleet retry %s` continues it", status.ID)
	}
	what := verb + ": " + status.Reason
	if status.State == sim.Cancelled && reasonNamesState(status) {
		what = "was " + status.Reason
	}
	return hintedError{fmt.Errorf("sim %s %s", status.ID, what), hint}
}

// hintedError is an error with a hint about which command to run next. That command
// needs the sim's cluster to be running.
type hintedError struct {
	cause error
	hint  string
}

func (a hintedError) Error() string { return a.cause.Error() + "\n" + a.hint }
func (a hintedError) Unwrap() error { return a.cause }
