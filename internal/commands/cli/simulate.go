package cli

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/simfleet/simfleet/internal/commands/simulate"
	"github.com/simfleet/simfleet/internal/domain/settings"
)

const (
	// By default the peak rate is in proportion to the day's sims: referencePeak sims a
	// second for every referenceSims a day.
	referencePeak = 5
	referenceSims = 190_000

	secondsPerHour = 60 * 60
	secondsPerDay  = 24 * secondsPerHour
)

func newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Play a day of sims through the scheduler on a virtual clock, to plan capacity",
		Long:  "Play a day of sims through the real scheduling code on a virtual clock, to plan capacity. It needs no cluster.",
		Example: `  simfleet simulate
  simfleet simulate --sims 20000 --peak 0.6 --nodes 30 --loss 5 --settings settings.hcl
  simfleet simulate --scaling --rushes --loss 5 --chart pool.svg`,
		Args: cobra.NoArgs,
	}
	s, flags := simulate.Scenario{Load: simulate.BusyDay(1), Settings: settings.Default()}, cmd.Flags()
	flags.IntVar(&s.Load.Sims, "sims", s.Load.Sims, "sims in the day")
	flags.Float64Var(&s.Load.Peak, "peak", 0, "sims a second at the peak (default 5 for every 190,000 in the day)")
	flags.Uint64Var(&s.Load.Seed, "seed", s.Load.Seed, "the seed of all that is random")
	flags.DurationVar(&s.Pool.Boot, "boot", 90*time.Second, "the time that a node takes to start")
	premium := flags.Float64("premium", 20, "the `percent` of sims in the tier premium")
	loss := flags.Float64("loss", 0, "the `percent` of nodes that are reclaimed in an hour")
	nodes := flags.Int("nodes", 0, "the size of the fixed pool (default 1.05 times the peak hour's work)")
	file := flags.String("settings", "", "an HCL `file` as from simfleet config get (default the defaults)")
	rushes := flags.Bool("rushes", false, "triple the arrivals for 30 minutes at 9:00, 15:00 and 20:00")
	scaling := flags.Bool("scaling", false, "compare ways to size the pool, instead of ways to order the queue")
	simsPerNode := flags.Float64("sims-per-node", 1, "with --scaling, the live sims for each node of the policy on queue length")
	chart := flags.String("chart", "", "also draw the pools over the day, in an SVG `file`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if s.Load.Peak == 0 {
			s.Load.Peak = referencePeak * float64(s.Load.Sims) / referenceSims
		}
		s.Load.Premium, s.Pool.LossPerHour = *premium/100, *loss/100
		switch {
		case s.Load.Sims < 1 || *nodes < 0 || s.Pool.Boot < 0:
			return usageError(errors.New("--sims must be 1 or more, and --nodes and --boot cannot be negative"))
		case !(*simsPerNode >= 0.1 && *simsPerNode <= 1000):
			return usageError(errors.New("--sims-per-node must be from 0.1 to 1000"))
		case !(*premium >= 0 && *premium <= 100 && *loss >= 0 && *loss <= 100):
			return usageError(errors.New("--premium and --loss are percentages, from 0 to 100"))
		case !(s.Load.Peak*secondsPerDay >= float64(s.Load.Sims) && s.Load.Peak*secondsPerHour <= float64(s.Load.Sims)):
			return usageError(fmt.Errorf("for %d sims a day, --peak must be from %.3g to %.3g", s.Load.Sims, float64(s.Load.Sims)/secondsPerDay, float64(s.Load.Sims)/secondsPerHour))
		}
		if *file != "" {
			text, err := os.ReadFile(*file)
			if err == nil {
				s.Settings, err = settings.Parse(text, *file)
			}
			if err != nil {
				return usageError(err)
			}
		}
		if *rushes {
			s.Load.Rushes = simulate.ThreeRushes()
		}
		if *nodes == 0 {
			*nodes = s.Load.PeakPool()
		}
		fmt.Fprintf(cmd.OutOrStdout(), "A simulated day, on which a fixed pool has %d nodes:\n\n", *nodes)
		var columns []simulate.Column
		var err error
		if *scaling {
			columns, err = simulate.ComparePolicies(cmd.Context(), s, *nodes, *simsPerNode)
		} else {
			columns, err = simulate.CompareOrders(cmd.Context(), s, *nodes)
		}
		if err != nil {
			return err
		}
		if err := simulate.WriteTable(cmd.OutOrStdout(), columns...); err != nil || *chart == "" {
			return err
		}
		return os.WriteFile(*chart, simulate.Chart(columns...), 0o644)
	}
	return cmd
}
