package bench

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func BenchmarkWarmEngine(b *testing.B) {
	compareWarmEngine(b, "stand-in", testenv.Binary(b, "simc-standin"))
}

func BenchmarkWarmEngineReal(b *testing.B) {
	if os.Getenv("SIMC") == "" {
		b.Skip("needs SIMC=path, of a FellowSimc")
	}
	compareWarmEngine(b, "real engine", os.Getenv("SIMC"))
}

// compareWarmEngine runs the smallest sim in turns on the node's own SimC and on the same program as a
// pinned engine. Which of the two goes first alternates, so that neither always follows the other.
func compareWarmEngine(b *testing.B, name, engine string) {
	const pairs = 100
	c := harness.Start(b, devcluster.Config{Nodes: 1, Simc: engine})
	c.Must(b, "simfleet", "engine", "add", "pinned", engine) // its trial warms the only node
	input := harness.Input(0, "iterations=10", "max_time=30")
	run(b, c, input, "--engine", "pinned", "--id", "first")
	require.Equal(b, 1, c.Status(b, "first").ChunksDone)

	var own, pinned []time.Duration
	for i := range 2 * pairs {
		c.AwaitClean(b)
		if i%4 == 0 || i%4 == 3 {
			own = append(own, run(b, c, input))
		} else {
			pinned = append(pinned, run(b, c, input, "--engine", "pinned"))
		}
	}
	row("one chunk, "+name+": warm pinned / own SimC", "%.3f (medians of %d: %d ms / %d ms; goal 1.05)",
		median(pinned).Seconds()/median(own).Seconds(), pairs, median(pinned).Milliseconds(), median(own).Milliseconds())
}
