package bench

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// BenchmarkReuse runs 400 sets, then those and 10 more with --reuse, and prints what the second sim costs beside the first.
// With SIMC=path and REUSE_INPUT=path to an input with 400 sets of several options each, it also does so on that engine.
func BenchmarkReuse(b *testing.B) {
	c := harness.Start(b, devcluster.Config{Nodes: 1})
	measure := func(b *testing.B, engine, first, second string, flags ...string) {
		name := strings.ReplaceAll(b.Name(), "/", "-")
		c.Must(b, "simfleet", "engine", "add", "measured", engine, "--default")
		status := func(id, input string, more ...string) api.Status {
			run(b, c, input, append(append(more, "--id", name+id), flags...)...)
			return c.Status(b, name+id)
		}
		// A base of its own keeps the sims of other experiments out.
		base := fmt.Sprintf("name=%s\n", name)
		before, after := status("-first", first+base), status("-second", second+base, "--reuse")
		iterations, seconds := float64(after.Usage.Iterations)/float64(before.Usage.Iterations), after.Usage.NodeSeconds/before.Usage.NodeSeconds
		fmt.Printf("%s: %d of %d iterations (%.1f%%), %.1f of %.1f node-seconds (%.1f%%), %d of %d chunks\n", b.Name(),
			after.Usage.Iterations, before.Usage.Iterations, 100*iterations, after.Usage.NodeSeconds, before.Usage.NodeSeconds, 100*seconds, after.ChunksDone, before.ChunksDone)
		if winner := after.Result.Top[0].Name; after.Options.Smart && strings.HasPrefix(winner, "New ") {
			fmt.Printf("%s: %q has won, so it had to run to the final error\n", b.Name(), winner)
		} else {
			assert.LessOrEqual(b, max(iterations, seconds), 0.05)
		}
		run(b, c, second+base+"max_time=61\n", "--id", name+"-changed", "--reuse", "--iterations", "2")
		assert.Zero(b, c.Status(b, name+"-changed").Result.Reuse.Iterations)
	}

	// The new sets are spread over the field, and none is the best.
	standIn, first, added := testenv.Binary(b, "simc-standin"), harness.Input(400, "standin_iteration_time=1ms"), ""
	for i := range 10 {
		added += fmt.Sprintf("profileset.\"New %d\"=gear_haste_rating=%d\n", i, 400*i+205)
	}
	b.Run("stand-in-plain", func(b *testing.B) { measure(b, standIn, first, first+added, "--iterations", "100") })
	b.Run("stand-in-smart", func(b *testing.B) { measure(b, standIn, first, first+added, "--smart") })

	if os.Getenv("SIMC") == "" || os.Getenv("REUSE_INPUT") == "" {
		return
	}
	text, err := os.ReadFile(os.Getenv("REUSE_INPUT"))
	require.NoError(b, err)
	// The new sets are every fortieth without its last option.
	lines := regexp.MustCompile(`(?m)^profileset\."([^"]+)"(.*)$`).FindAllStringSubmatch(string(text), -1)
	added = ""
	for i, set := 0, 0; i+1 < len(lines); i++ {
		if lines[i][1] != lines[i+1][1] {
			set++
		} else if set%40 == 20 {
			added += fmt.Sprintf("profileset.\"New %s\"%s\n", lines[i][1], lines[i][2])
		}
	}
	b.Run("real-plain", func(b *testing.B) {
		measure(b, os.Getenv("SIMC"), string(text), string(text)+added, "--iterations", "30")
	})
	b.Run("real-smart", func(b *testing.B) {
		measure(b, os.Getenv("SIMC"), string(text), string(text)+added, "--smart", "--target-error", "0.2")
	})
}
