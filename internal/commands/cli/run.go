package cli

import (
	"cmp"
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
  simfleet run gear.simc --dev --nodes 2 --simc ~/simc/engine/simc --out results
  simfleet run gear.simc --json --no-stand-in --timeout 10m`,
		Args: cobra.ExactArgs(1),
	}
	submission, addr := submissionFlags(cmd), addrFlag(cmd)
	cluster, devFlags := clusterFlags()
	devFlags.VisitAll(func(flag *pflag.Flag) { flag.Usage = "with --dev: " + flag.Usage })
	cmd.Flags().AddFlagSet(devFlags)
	out := cmd.Flags().String("out", "", "the `directory` for the result files (default none are saved)")
	dev := cmd.Flags().Bool("dev", false, "run on a throwaway cluster on this machine, as simfleet dev would start it")
	cmd.MarkFlagsMutuallyExclusive("dev", "addr")
	w := newWaiter(cmd)
	cmd.RunE = w.command(func(args []string) (err error) {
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
			return w.explainTimeout(err, "while reading the input", "")
		}
		if *dev && w.noStandIn {
			if err := requireRealSimc(cmd.Context(), cluster.Simc); err != nil {
				return err
			}
		}
		if *out != "" {
			// Fail now if the directory cannot be made, not after the sim has run.
			if err := os.MkdirAll(*out, 0o755); err != nil {
				return usageError(err)
			}
		}
		if *dev {
			return runOnOwnCluster(w, *cluster, *submission, text, *out)
		}
		return runSim(w, connect(cmd, *addr), *submission, text, *out)
	})
	return cmd
}

// runOnOwnCluster is runSim on a local cluster that lasts as long as the call.
func runOnOwnCluster(w *waiter, cluster devcluster.Config, s api.Submission, text []byte, out string) (err error) {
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
	local, err := startCluster(w.cmd, cluster)
	if err != nil {
		return w.explainTimeout(err, "while the local cluster was starting", "")
	}
	defer func() { err = errors.Join(err, local.Close()) }()
	return adjustHintForDev(runSim(w, api.NewClient(failoverPatience, local.Addrs()...), s, text, out), keptDir)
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

func runSim(w *waiter, client *api.Client, s api.Submission, text []byte, out string) error {
	s.ID = cmp.Or(s.ID, sim.NewID()) // chosen here, so that it can be named if no answer comes
	accepted, err := submit(w.cmd, client, s, text)
	if err != nil && w.timedOut() {
		w.outcome.ID = s.ID
		return w.explainTimeout(err, "with no answer from the dispatcher", fmt.Sprintf("`simfleet status %s` tells whether the sim has arrived", s.ID))
	} else if err != nil {
		return err
	}
	fmt.Fprintf(w.cmd.ErrOrStderr(), "Sim %s has %s.\n", accepted.ID, simSize(accepted))
	w.outcome.Earlier, w.outcome.Notices = accepted.Earlier, accepted.Notices
	return w.wait(client, accepted.ID, out)
}
