// Package cli is the simfleet command, one file for each subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/internal/support/version"
)

// The exit codes.
const (
	exitDone       = 0
	exitFailed     = 1
	exitUsage      = 2
	exitSetsFailed = 3
	exitTimedOut   = 4
)

// exitError is an error with an exit code other than exitFailed.
type exitError struct {
	code int
	error
}

func (e exitError) Unwrap() error { return e.error }

// usageError marks err as the user's mistake, so that the command exits with exitUsage.
func usageError(err error) error { return exitError{exitUsage, err} }

// Run runs a command line and returns its exit code.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	stdout, stderr = &safeWriter{raw: stdout}, &safeWriter{raw: stderr}
	root := newRoot(stdout, stderr)
	root.SetArgs(args)
	root.SetIn(stdin)
	argsValid := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		// Cobra would check these only after this hook.
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		argsValid = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return exitDone
	}
	for line := range strings.Lines(err.Error()) {
		fmt.Fprintln(stderr, "simfleet:", strings.TrimSuffix(line, "\n"))
	}
	if !argsValid {
		printBadUsage(stdout, cmd, args, err)
		fmt.Fprintf(stderr, "Try `%s --help`.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitCode(err)
}

func exitCode(err error) int {
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	if _, refused := errors.AsType[*input.Error](err); refused {
		return exitUsage
	}
	if answer, ok := errors.AsType[*api.Error](err); ok && answer.Code < http.StatusTooManyRequests {
		return exitUsage
	}
	return exitFailed
}

func newRoot(stdout, stderr io.Writer) *cobra.Command {
	root := &cobra.Command{
		Use:   "simfleet",
		Short: "Run SimulationCraft sims of any size on a pool of cheap machines",
		Example: `  simfleet run gear.simc --dev --out results    on this machine alone
  simfleet run gear.simc --out results          on the cluster at $SIMFLEET_ADDR`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SetVersionTemplate("simfleet {{.Version}}\n")
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, cmd := range commands {
			cmd.GroupID = id
			root.AddCommand(cmd)
		}
	}
	group("sims", "Sims:", newRun(), newSubmit(), newPlan(), newUpload(), newWait(), newFetch(), newShare(), newStatus(), newList(), newDiff(), newLogs(), newCancel(), newRetry(), newDelete())
	group("cluster", "Clusters:", newDev(), newBootstrap(), newRotate(), newInstall(), newDoctor(), newEngine(), newQueue(), newUsage(), newConfig(), newBackup(), newRestore(), newWebhookKey(), newPolicy(), newSimulate())
	group("jobs", "What the Nomad jobs run:", newDispatcher(), newWorker(), newFollow(), newSpotWatch())
	root.AddCommand(newVersion())
	addCompletion(root)
	addBuiltIns(root)
	return root
}

// commandGroup adds subcommands to cmd, and makes an unknown subcommand an error. By
// default, cobra would print the help and succeed.
func commandGroup(cmd *cobra.Command, children ...*cobra.Command) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(children...)
	return cmd
}

// newLogger logs to the command's stderr, as SIMFLEET_LOG_LEVEL and SIMFLEET_LOG_JSON say.
func newLogger(cmd *cobra.Command) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{
		Name:       cmd.Name(),
		Output:     cmd.ErrOrStderr(),
		Level:      hclog.LevelFromString(os.Getenv("SIMFLEET_LOG_LEVEL")),
		JSONFormat: os.Getenv("SIMFLEET_LOG_JSON") != "",
	})
}
