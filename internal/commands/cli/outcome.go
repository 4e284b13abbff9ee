package cli

import (
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

// printsOutcome is the annotation of the commands whose --json prints an outcome.
const printsOutcome = "prints-outcome"

// outcome is what `run --json` and `wait --json` print. docs/automation.md describes it.
type outcome struct {
	Outcome  string `json:"outcome"`
	ExitCode int    `json:"exit_code"`
	Error    string `json:"error,omitempty"`
	Hint     string `json:"hint,omitempty"`
	ID       string `json:"id,omitempty"`
	// StandIn is nil while there is no result to tell from.
	StandIn *bool            `json:"stand_in"`
	Earlier bool             `json:"earlier,omitempty"`
	Notices []string         `json:"notices,omitempty"`
	Winner  *api.Winner      `json:"winner,omitempty"`
	Result  *ranking.Summary `json:"result,omitempty"`
	Status  *api.Status      `json:"status,omitempty"`
}

// setStatus leaves out the result, which setResult adds if it may be shown, and the
// webhook's URL, which may hold a secret and would end up in a CI log.
func (o *outcome) setStatus(status api.Status) {
	status.Result, status.Winner, status.Options.Webhook = nil, nil, ""
	o.ID, o.Status = status.ID, &status
}

func (o *outcome) setResult(summary ranking.Summary, standIn bool) {
	summary.StandIn = standIn
	o.Result, o.Winner = &summary, api.WinnerOf(summary)
}

// endedBy completes the outcome of a command that returns err, which may be nil.
func (o outcome) endedBy(err error) outcome {
	if err != nil {
		o.ExitCode, o.Error = exitCode(err), err.Error()
	}
	if hinted, ok := errors.AsType[hintedError](err); ok {
		o.Error, o.Hint = hinted.cause.Error(), hinted.hint
	}
	switch {
	case o.ExitCode == exitDone || o.ExitCode == exitSetsFailed:
		o.Outcome = "done"
	case o.ExitCode == exitTimedOut:
		o.Outcome = "timed_out"
	case errors.Is(err, errStandIn):
		o.Outcome, o.StandIn = "stand_in", new(true)
	case o.ExitCode == exitUsage || api.HasCode(err, http.StatusTooManyRequests):
		o.Outcome = "refused"
	case o.Status != nil && (o.Status.State == sim.Failed || o.Status.State == sim.Cancelled):
		o.Outcome = string(o.Status.State)
	default:
		o.Outcome = "error"
	}
	return o
}

// printBadUsage prints the outcome of a command line that cobra has refused, if it asks for one.
// It looks at the arguments too, because cobra stops reading flags at the first bad one.
func printBadUsage(stdout io.Writer, cmd *cobra.Command, args []string, err error) {
	_, prints := cmd.Annotations[printsOutcome]
	if asJSON, _ := cmd.Flags().GetBool("json"); prints && (asJSON || slices.Contains(args, "--json")) {
		_ = printJSON(stdout, outcome{}.endedBy(usageError(err))) // the command fails anyway
	}
}
