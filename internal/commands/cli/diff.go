package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
)

// exitWorse is the exit code of `diff --fail-if-worse` for a sim that is worse.
const exitWorse = 5

func newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show what changed from one sim to another, in the input and the results",
		Long: "Show what changed from sim A, the reference, to sim B: the options, the engine, the input, and the results of the baseline and of each common set.\n\n" +
			"Exit codes: 0 compared, 1 no answer, 2 bad usage. With --fail-if-worse, 5 if B is worse and 2 if the sims cannot be compared.",
		Example: "  simfleet diff monday tuesday\n  simfleet diff reference candidate --fail-if-worse --tolerance 0.2",
		Args:    cobra.ExactArgs(2),
	}
	var options api.DiffOptions
	flags := cmd.Flags()
	asJSON := flags.Bool("json", false, "print JSON")
	failIfWorse := flags.Bool("fail-if-worse", false, "exit with 5 if B's baseline, or any common actor, is worse by more than the tolerance and the error together")
	flags.Float64Var(&options.Tolerance, "tolerance", 0, "the loss that --fail-if-worse lets pass, in `PERCENT`")
	flags.IntVar(&options.Limit, "limit", api.DefaultDiffRows, fmt.Sprintf("list at most `N` sets, up to %d", api.MaxDiffRows))
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, args []string) error {
		if flags.Changed("tolerance") && !*failIfWorse && !*asJSON {
			return usageError(errors.New("--tolerance only applies with --fail-if-worse or --json"))
		}
		diff, err := client.Diff(cmd.Context(), args[0], args[1], options)
		if err := printAnswer(cmd, *asJSON, diff, err, printDiff); err != nil || !*failIfWorse {
			return err
		}
		reason := diff.Check.Reason
		if diff.StandIn {
			reason += " These numbers are the stand-in engine's, and not real."
		}
		switch diff.Check.Result {
		case api.CheckPassed:
			fmt.Fprintln(cmd.ErrOrStderr(), reason)
			return nil
		case api.CheckWorse:
			return exitError{exitWorse, errors.New(reason)}
		}
		return usageError(errors.New(reason))
	})
}
