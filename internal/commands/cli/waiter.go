package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// errTimedOut is the cause of a command's context once --timeout has passed.
var errTimedOut = errors.New("timed out")

// waiter is what `run` and `wait` share: the flags for scripts, and all that follows a submission.
type waiter struct {
	cmd       *cobra.Command
	asJSON    bool
	noStandIn bool
	timeout   time.Duration

	// outcome collects what --json prints.
	outcome outcome
}

// newWaiter adds its flags to cmd.
func newWaiter(cmd *cobra.Command) *waiter {
	w, flags := &waiter{cmd: cmd}, cmd.Flags()
	flags.BoolVar(&w.asJSON, "json", false, "print one JSON object, whatever the outcome, in place of the ranking")
	flags.BoolVar(&w.noStandIn, "no-stand-in", false, noStandInUsage)
	flags.DurationVar(&w.timeout, "timeout", 0, "stop waiting after this `duration`, such as 10m, and exit with 4; the sim goes on (default no limit)")
	cmd.Annotations = map[string]string{printsOutcome: ""}
	return w
}

// command returns a RunE that gives all of run the timeout, and prints the outcome afterwards.
func (w *waiter) command(run func(args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if w.timeout > 0 {
			ctx, cancel := context.WithTimeoutCause(cmd.Context(), w.timeout, errTimedOut)
			defer cancel()
			cmd.SetContext(ctx)
		}
		err := usageError(errors.New("--timeout must not be negative"))
		if w.timeout >= 0 {
			err = run(args)
		}
		if w.asJSON {
			return errors.Join(err, printJSON(cmd.OutOrStdout(), w.outcome.endedBy(err)))
		}
		return err
	}
}

// wait follows a sim to its end, saves its files in out unless that is empty, and shows its result.
func (w *waiter) wait(client *api.Client, id, out string) error {
	w.outcome.ID = id
	status, err := awaitSim(w.cmd, client, id, w.cmd.ErrOrStderr())
	if status.ID == "" {
		return w.explainTimeout(err, "with no answer from the dispatcher", followAgainHint(id))
	}
	w.outcome.setStatus(status)
	if err != nil {
		return w.explainTimeout(err, fmt.Sprintf("with sim %s last seen %s, at %.0f%%", status.ID, status.State, 100*status.Progress), followAgainHint(id))
	}
	if status.State != sim.Done {
		return notDoneError(status)
	}
	if err := w.takeResult(client, status, out); err != nil {
		return w.explainTimeout(err, "while fetching the result", fmt.Sprintf("the sim is done, and `simfleet fetch %s` saves its files", status.ID))
	}
	if w.asJSON {
		return failedSetsError(*status.Result)
	}
	return printOutcome(w.cmd, status, w.outcome.Notices)
}

// takeResult enters a done sim's result in the outcome and saves its files, unless --no-stand-in forbids it.
func (w *waiter) takeResult(client *api.Client, status api.Status, out string) error {
	if w.asJSON || w.noStandIn {
		standIn, err := ranOnStandIn(w.cmd.Context(), client, status)
		if err != nil {
			return err
		}
		if w.outcome.StandIn = &standIn; standIn && w.noStandIn {
			return standInError(status.ID)
		}
		w.outcome.setResult(*status.Result, standIn)
	}
	if out == "" {
		return nil
	}
	return saveResult(w.cmd, client, status, out)
}

func (w *waiter) timedOut() bool { return errors.Is(context.Cause(w.cmd.Context()), errTimedOut) }

// explainTimeout replaces the error of a step if --timeout has ended it. hint may be empty.
func (w *waiter) explainTimeout(err error, when, hint string) error {
	if !w.timedOut() {
		return err
	}
	err = exitError{exitTimedOut, fmt.Errorf("%w after %s %s", errTimedOut, w.timeout, when)}
	if hint == "" {
		return err
	}
	return hintedError{err, hint}
}
