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

const exitCodesHelp = "Exit codes: 0 done, 1 failed or cancelled, 2 bad usage or refused input, 3 done but some sets failed."

func newWait() *cobra.Command {
	return clientCommand(&cobra.Command{
		Use:     "wait ID",
		Short:   "Follow a sim to its end and print the ranking",
		Long:    "Follow a sim to its end and print the ranking. ID may be that of a Nomad dispatch.\n\n" + exitCodesHelp,
		Example: "  simfleet wait my-gear",
		Args:    cobra.ExactArgs(1),
	}, func(cmd *cobra.Command, client *api.Client, args []string) error {
		status, err := awaitSim(cmd, client, args[0], cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return printOutcome(cmd, status, nil)
	})
}

// awaitSim shows a sim's progress on w until it has ended.
func awaitSim(cmd *cobra.Command, client *api.Client, id string, w io.Writer) (api.Status, error) {
	// The first call gives up early, so that a wrong address is reported soon. Later
	// calls retry for longer, so that an outage does not end the wait.
	status, err := client.Status(cmd.Context(), id, 0)
	if err != nil || status.State.Ended() {
		return status, err
	}
	client.Patience = max(client.Patience, outagePatience)
	display := newProgress(w)
	defer display.close()
	status, err = client.Wait(cmd.Context(), id, display.pollInterval, display.show)
	if cmd.Context().Err() != nil {
		return status, hintedError{errors.New("stopped following"), fmt.Sprintf("`simfleet wait %s` follows the sim again and `simfleet cancel %[1]s` ends it", id)}
	}
	return status, err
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
	if summary.FailedCount > 0 && summary.Search == nil { // A search expects some combinations to fail.
		return exitError{exitSetsFailed, fmt.Errorf("%d of %d %ss failed", summary.FailedCount, summary.TotalSets, ranking.Noun(summary.OfActors))}
	}
	return nil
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
