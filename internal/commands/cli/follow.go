package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

func newFollow() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "follow",
		Short:   "Submit the sim of a Nomad dispatch, and follow it",
		Long:    "Submit the sim of a Nomad dispatch, and follow it. Its options come from the dispatch's meta.",
		Example: "  simfleet follow --payload local/payload --addr-file local/dispatchers",
		Args:    cobra.NoArgs,
	}
	payload := cmd.Flags().String("payload", "local/payload", "the `file` with the dispatch's payload, if it has one")
	addrFile := cmd.Flags().String("addr-file", "local/dispatchers", "a `file` that lists the dispatcher's URLs")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, follow, err := dispatchMeta(os.Getenv)
		if err != nil {
			return usageError(err)
		}
		// Submit the payload unchanged. Inlining its includes would let a user read this node's files.
		text, err := os.ReadFile(*payload)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if len(text) == 0 && s.Input == "" {
			return usageError(errors.New("the dispatch has no input: give it a file, or -meta input=KEY from `simfleet upload`"))
		}
		client := &api.Client{Token: os.Getenv("NOMAD_TOKEN"), Patience: outagePatience, OnTrouble: retryReporter(cmd), Addrs: func(context.Context, bool) []string {
			list, _ := os.ReadFile(*addrFile) // Nomad rewrites it; the client explains an empty list
			return strings.Fields(string(list))
		}}
		accepted, err := submit(cmd, client, s, text)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "Sim %s has %s. `simfleet fetch %[1]s --out DIR` saves its result.\n", accepted.ID, simSize(accepted))
		if !follow {
			return nil
		}
		status, err := awaitSim(cmd, client, accepted.ID, cmd.OutOrStdout())
		if err == nil {
			err = printOutcome(cmd, status, nil)
		}
		if exitCode(err) == exitSetsFailed {
			return nil // the sim has a report, so its job succeeds
		}
		return err
	}
	return cmd
}

// dispatchMeta reads a submission from the environment of a dispatched task.
func dispatchMeta(getenv func(string) string) (s api.Submission, follow bool, err error) {
	meta := func(name string) string { return strings.TrimSpace(getenv("NOMAD_META_" + name)) }
	query := url.Values{}
	for _, name := range api.Parameters() {
		query.Set(name, meta(name))
	}
	query.Set("job", getenv("NOMAD_JOB_ID"))
	query.Set("id", nomadclient.SimID(query.Get("job"), query.Get("id")))
	if follow, err = strconv.ParseBool(cmp.Or(meta("follow"), "true")); err != nil {
		return s, false, fmt.Errorf("follow must be true or false, not %q", meta("follow"))
	}
	s, err = api.ParseSubmission(query)
	return s, follow, err
}
