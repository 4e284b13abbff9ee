package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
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
		status, err := await(cmd, client, args[0], cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		return conclude(cmd, status, nil)
	})
}

// await shows a sim's progress on w until it has ended.
func await(cmd *cobra.Command, client *api.Client, id string, w io.Writer) (api.Status, error) {
	// A wrong address should show soon, and an outage later on should not end the wait.
	status, err := client.Status(cmd.Context(), id, 0)
	if err != nil || status.State.Ended() {
		return status, err
	}
	client.Patience = max(client.Patience, longPatience)
	display := newProgress(w)
	defer display.close()
	status, err = client.Wait(cmd.Context(), id, display.every, display.show)
	if cmd.Context().Err() != nil {
		return status, advised{errors.New("stopped following"), fmt.Sprintf("`simfleet wait %s` follows the sim again and `simfleet cancel %[1]s` ends it", id)}
	}
	return status, err
}

// conclude prints the ranking of an ended sim, without the notices that were
// shown already, and turns its state into the command's outcome.
func conclude(cmd *cobra.Command, status api.Status, shown []string) error {
	if status.State != sim.Done {
		return unfinished(status)
	}
	summary := *status.Result
	summary.Warnings = slices.DeleteFunc(summary.Warnings, func(w string) bool { return slices.Contains(shown, w) })
	if err := summary.Write(cmd.OutOrStdout()); err != nil {
		return err
	}
	if summary.FailedCount > 0 {
		return exitError{exitSetsFailed, fmt.Errorf("%d of %d sets failed", summary.FailedCount, summary.TotalSets)}
	}
	return nil
}

func unfinished(status api.Status) error {
	verb := "failed"
	if status.State == sim.Cancelled {
		verb = "was cancelled"
	}
	return advised{
		fmt.Errorf("sim %s %s: %s", status.ID, verb, status.Reason),
		fmt.Sprintf("`simfleet logs %s` has SimC's output, and `simfleet retry %[1]s` continues it", status.ID),
	}
}

// advised is an error with what to run next, which needs the sim's cluster.
type advised struct {
	cause error
	next  string
}

func (a advised) Error() string { return a.cause.Error() + "\n" + a.next }
