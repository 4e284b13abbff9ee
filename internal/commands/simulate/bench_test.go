package simulate

import (
	"fmt"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
)

func BenchmarkDay(b *testing.B) {
	s := Scenario{Load: BusyDay(1), Settings: settings.Default()}
	nodes := s.Load.PeakPool()
	columns, err := CompareOrders(b.Context(), s, nodes)
	require.NoError(b, err)
	fmt.Printf("A simulated day on %d nodes (goals: 95%% in time, 95%% busy, 80%% predicted):\n", nodes)
	require.NoError(b, WriteTable(os.Stdout, columns...))
}

// BenchmarkLongPredictions checks the forecast for every one of the day's longest sims.
func BenchmarkLongPredictions(b *testing.B) {
	longest := Kinds()[len(Kinds())-1].Alone
	s := Scenario{Load: BusyDay(1), Settings: settings.Default(), PredictOneIn: 1, PredictFrom: longest}
	s.Pool.Policy = Fixed(s.Load.PeakPool())
	result, err := Run(b.Context(), s)
	require.NoError(b, err)
	p := result.Predicted()
	fmt.Printf("Sims of %s predicted within 20%%: %s of %d (goal: 70%% of 50 or more)\n", longest, percent(p.Close, p.Checked), p.Checked)
}

func BenchmarkScaling(b *testing.B) {
	s := Scenario{Load: BusyDay(1), Settings: settings.Default(), Pool: Pool{Boot: 90 * time.Second, LossPerHour: 0.05}}
	s.Load.Rushes = ThreeRushes()
	columns, err := ComparePolicies(b.Context(), s, s.Load.PeakPool(), 1)
	require.NoError(b, err)
	fmt.Println("A simulated day with three rushes (goals: 95% meet both goals, 1.15 node-hours / work):")
	require.NoError(b, WriteTable(os.Stdout, columns...))
}

// cost is what a scenario took to play.
type cost struct {
	cpu, simulated time.Duration
	sims, nodes    int
}

func (c cost) perSim() float64 { return c.cpu.Seconds() / float64(c.sims) }

func (c cost) String() string {
	return fmt.Sprintf("%4d nodes: %.4f of a core, %.0f us a sim", c.nodes, c.cpu.Seconds()/c.simulated.Seconds(), 1e6*c.perSim())
}

// playPeak adds the two hours around the peak. The CPU time includes the model
// of the fleet, so it overstates the decisions' own.
func (c *cost) playPeak(b *testing.B, times float64, seed uint64) {
	cpu := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	s := Scenario{Load: BusyDay(times), Settings: settings.Default()}
	c.nodes = s.Load.PeakPool()
	s.Pool.Policy, s.Load.From, s.Load.To, s.Load.Seed = Fixed(c.nodes), peakHour-time.Hour, peakHour+time.Hour, seed
	runtime.GC()
	before := cpu()
	result, err := Run(b.Context(), s)
	require.NoError(b, err)
	c.cpu += cpu() - before
	c.simulated += s.Load.To - s.Load.From
	c.sims += result.Sims()
}

// BenchmarkTenTimesTheLoad plays the smaller load ten times, half before the
// larger one and half after, so that both see as many sims and as much noise.
func BenchmarkTenTimesTheLoad(b *testing.B) {
	var once, tenfold cost
	for seed := range uint64(10) {
		once.playPeak(b, 1, 1+seed)
		if seed == 4 {
			tenfold.playPeak(b, 10, 1)
		}
	}
	fmt.Printf("  the load,           %s\n  ten times the load, %s\n", once, tenfold)
	fmt.Printf("  cost of a sim at ten times the load / at one: %.2f (goal 1.5)\n", tenfold.perSim()/once.perSim())
}
