package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

func newRun() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run FILE",
		Short: "Submit a sim, show its progress, print the ranking and save the result files",
		Long:  "Submit a sim, show its progress, print the ranking and save the result files. FILE may be gzipped, or - for stdin.\n\n" + exitCodesHelp,
		Example: `  simfleet run gear.simc --out results
  simfleet run gear.simc --dev --nodes 2 --simc ~/simc/engine/simc --out results`,
		Args: cobra.ExactArgs(1),
	}
	submission, addr := submissionFlags(cmd), addrFlag(cmd)
	cluster, devFlags := clusterFlags()
	devFlags.VisitAll(func(flag *pflag.Flag) { flag.Usage = "with --dev: " + flag.Usage })
	cmd.Flags().AddFlagSet(devFlags)
	out := cmd.Flags().String("out", "", "the `directory` for the result files (default none are saved)")
	dev := cmd.Flags().Bool("dev", false, "run on a throwaway cluster on this machine, as simfleet dev would start it")
	cmd.MarkFlagsMutuallyExclusive("dev", "addr")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		devFlags.VisitAll(func(flag *pflag.Flag) {
			if flag.Changed && !*dev {
				err = usageError(fmt.Errorf("--%s only applies with --dev", flag.Name))
			}
		})
		if err != nil {
			return err
		}
		text, err := readSubmission(cmd, *submission, args[0])
		if err != nil {
			return err
		}
		if *out != "" {
			// Fail now if the directory cannot be made, not after the sim has run.
			if err := os.MkdirAll(*out, 0o755); err != nil {
				return usageError(err)
			}
		}
		if !*dev {
			return runSim(cmd, connect(cmd, *addr), *submission, text, *out)
		}
		if cluster.Nodes == 0 {
			return usageError(errors.New("--nodes must be 1 or more"))
		}
		keptDir := cluster.Dir
		if keptDir == "" {
			if cluster.Dir, err = os.MkdirTemp("", "simfleet-"); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, os.RemoveAll(cluster.Dir)) }()
		}
		local, err := startCluster(cmd, *cluster)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, local.Close()) }()
		return adjustHintForDev(runSim(cmd, api.NewClient(failoverPatience, local.Addrs()...), *submission, text, *out), keptDir)
	}
	return cmd
}

// adjustHintForDev corrects an error's hint for `run --dev`, whose cluster ends with
// the command. dir is where the cluster's data is kept, or "" if it is deleted.
func adjustHintForDev(err error, dir string) error {
	a, ok := errors.AsType[hintedError](err)
	switch {
	case !ok:
		return err
	case dir == "":
		a.hint = "the sim ends with its throwaway cluster; --dir keeps it, with SimC's output"
	default:
		a.hint = fmt.Sprintf("once `simfleet dev --dir %s` runs, %s", devcluster.ShellWord(dir), a.hint)
	}
	return a
}

func runSim(cmd *cobra.Command, client *api.Client, s api.Submission, text []byte, out string) error {
	accepted, err := submit(cmd, client, s, text)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Sim %s has %s.\n", accepted.ID, simSize(accepted))
	status, err := awaitSim(cmd, client, accepted.ID, cmd.ErrOrStderr())
	if err == nil && status.State == sim.Done && out != "" {
		err = saveResult(cmd, client, status, out)
	}
	if err != nil {
		return err
	}
	return printOutcome(cmd, status, accepted.Notices)
}
