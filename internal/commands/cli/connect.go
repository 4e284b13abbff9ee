package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/services/nomadclient"
)

const (
	// failoverPatience is how long a command retries a call. It is longer than a
	// standby takes to replace a leader that was killed.
	failoverPatience = 45 * time.Second
	// outagePatience replaces it while a command waits for a sim, so that the wait survives an outage.
	outagePatience = 30 * time.Minute
	// reportErrorsAfter is how long calls must keep failing before the user is told.
	reportErrorsAfter = 2 * time.Second
)

// clientCommand gives cmd the --addr flag, and runs it with a client.
func clientCommand(cmd *cobra.Command, run func(cmd *cobra.Command, client *api.Client, args []string) error) *cobra.Command {
	addr := addrFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return run(cmd, connect(cmd, *addr), args) }
	return cmd
}

func addrFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("addr", "", "the dispatcher's `URL`, or several with commas (default $SIMFLEET_ADDR, else found through Nomad)")
}

// connect returns a client for the given replicas. Nomad is asked for others
// if none is given, or if one fails and NOMAD_ADDR is set.
func connect(cmd *cobra.Command, flag string) *api.Client {
	var addrs []string
	if flag == "" {
		flag = os.Getenv("SIMFLEET_ADDR")
	}
	for addr := range strings.FieldsFuncSeq(flag, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !strings.Contains(addr, "://") {
			addr = "http://" + addr
		}
		addrs = append(addrs, addr)
	}
	var mu sync.Mutex
	return &api.Client{
		Token:     os.Getenv("NOMAD_TOKEN"),
		Patience:  failoverPatience,
		OnTrouble: retryReporter(cmd),
		Addrs: func(ctx context.Context, failed bool) []string {
			mu.Lock()
			defer mu.Unlock()
			if len(addrs) == 0 || failed && os.Getenv("NOMAD_ADDR") != "" {
				found, err := discover(ctx)
				if err != nil && len(addrs) == 0 && !failed {
					fmt.Fprintf(cmd.ErrOrStderr(), "simfleet: cannot find the dispatcher: %v; check NOMAD_ADDR and NOMAD_TOKEN\n", err)
				}
				for _, addr := range found {
					if !slices.Contains(addrs, addr) {
						addrs = append(addrs, addr)
					}
				}
			}
			return addrs
		},
	}
}

// discover returns the replicas that Nomad knows.
func discover(ctx context.Context) ([]string, error) {
	nomad, err := nomadclient.Open("")
	if err != nil {
		return nil, err
	}
	return nomad.Discover(ctx)
}

// retryReporter returns a callback for failed calls. It prints one message for each
// period in which they keep failing.
func retryReporter(cmd *cobra.Command) func(error) {
	var mu sync.Mutex
	var first, last time.Time
	reported := false
	return func(err error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(last) > failoverPatience {
			first, reported = time.Now(), false
		}
		last = time.Now()
		if !reported && time.Since(first) > reportErrorsAfter {
			reported = true
			fmt.Fprintf(cmd.ErrOrStderr(), "simfleet: %v; still trying\n", err)
		}
	}
}
