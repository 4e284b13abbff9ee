package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	nomad "github.com/hashicorp/nomad/api"
	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/commands/doctor"
	"github.com/simfleet/simfleet/internal/support/terminal"
)

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster, and say what to fix",
		Long: `Check Nomad, Consul, S3, the jobs, the dispatcher and the pool, run a tiny sim through the queue and then on each node, and say what to fix.
It takes the same variables as simfleet install, and exits with 1 on a fault but not on a warning.`,
		Example: "  simfleet doctor\n  simfleet doctor --input gear.simc --timeout 5m --json",
		Args:    cobra.NoArgs,
	}
	var cfg doctor.Config
	bucket := bucketFlags(cmd)
	cmd.Flags().Lookup("bucket").Usage = "the bucket's `name` (default $SIMFLEET_BUCKET, else simfleet)"
	file := cmd.Flags().String("input", "", "a `file` to try the engine with, at 10 iterations (default a built-in actor, for World of Warcraft or Fellowship)")
	cmd.Flags().DurationVar(&cfg.Timeout, "timeout", 2*time.Minute, "how long that sim may wait and run, and then each node's")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	return clientCommand(cmd, func(cmd *cobra.Command, client *api.Client, _ []string) (err error) {
		if cfg.Timeout <= 0 {
			return usageError(errors.New("--timeout must be more than 0"))
		}
		if *file != "" {
			if cfg.Input, err = readInput(cmd, *file); err != nil {
				return err
			}
		}
		if cfg.Nomad, err = nomad.NewClient(nomad.DefaultConfig()); err != nil {
			return usageError(fmt.Errorf("the NOMAD_* variables: %w", err))
		}
		cfg.ConsulAddr, cfg.S3, cfg.API = os.Getenv("CONSUL_HTTP_ADDR"), bucket(), client
		var findings []doctor.Finding
		var faulty bool
		err = doctor.Run(cmd.Context(), cfg, func(f doctor.Finding) {
			findings, faulty = append(findings, f), faulty || f.Verdict == doctor.Fault
			if !*asJSON {
				printFinding(cmd.OutOrStdout(), f)
			}
		})
		if err == nil && *asJSON {
			err = printJSON(cmd.OutOrStdout(), findings)
		}
		if err == nil && faulty {
			err = errors.New("the cluster has faults")
		}
		return err
	})
}

func printFinding(w io.Writer, f doctor.Finding) {
	const layout = "%-7s  %-10s  %s\n"
	verdict, part := f.Verdict, f.Part
	for line := range strings.SplitSeq(f.Detail, "\n") {
		fmt.Fprintf(w, layout, verdict, part, terminal.Printable(line))
		verdict, part = "", ""
	}
	if f.Fix != "" {
		fmt.Fprintf(w, layout, "", "", "-> "+terminal.Printable(f.Fix))
	}
}
