package bench

import (
	"fmt"
	"testing"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

// BenchmarkSearchOnEightNodes runs a search of 4^16 combinations, about 8 minutes of work, on one node and on eight.
func BenchmarkSearchOnEightNodes(b *testing.B) {
	options := []string{"standin_iteration_time=20ms"}
	for group := range 16 {
		for choice := 1; choice <= 3; choice++ {
			options = append(options, fmt.Sprintf("choice.slot%d.item%d=gear_stat%[1]d=%[3]d", group, choice, 5*choice))
		}
	}
	input := harness.Input(0, options...)
	seconds := map[int]float64{}
	for _, nodes := range []int{8, 1} {
		c := harness.Start(b, devcluster.Config{Nodes: nodes})
		seconds[nodes] = run(b, c, input, "--id", "search").Seconds()
		status := c.Status(b, "search")
		fmt.Printf("  (%d nodes took %.1f s, in %d rounds and %d chunks)\n", nodes, seconds[nodes], status.Round, status.ChunksDone)
		if err := c.Close(); err != nil {
			b.Fatal(err)
		}
	}
	row("a search: speed-up of 8 nodes over one", "%.2f (%.1f s / %.1f s; goal 5)", seconds[1]/seconds[8], seconds[1], seconds[8])
}
