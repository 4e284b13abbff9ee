package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/simc/standin"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// secondEach is an input whose baseline and sets take a second each on one thread.
func secondEach(sets int) string {
	return harness.Input(sets, "iterations=492", "standin_iteration_time=2ms")
}

func BenchmarkOneNode(b *testing.B) {
	c := harness.Start(b, devcluster.Config{Nodes: 1})
	input := secondEach(119)
	alone := bare(b, testenv.Binary(b, "simc-standin"), 1, input)
	fleet := run(b, c, input)
	row("one node, stand-in: simfleet / bare engine", "%.3f (%.1f s / %.1f s; goal 1.05)", fleet.Seconds()/alone().Seconds(), fleet.Seconds(), alone().Seconds())
}

func BenchmarkOneNodeRealEngine(b *testing.B) {
	engine := os.Getenv("SIMC")
	input, err := os.ReadFile(filepath.Join(testenv.Root(b), "../shared/simc/inputs/rime-gear-400.simc"))
	if engine == "" || err != nil {
		b.Skip("needs SIMC=path and ../shared/simc/inputs/rime-gear-400.simc")
	}
	const threads = 2
	text := string(input) + "\niterations=450\n"
	// The engine needs the cores, so the two runs take turns.
	alone := bare(b, engine, threads, text)()
	fleet := run(b, harness.Start(b, devcluster.Config{Nodes: 1, Threads: threads, Simc: engine}), text)
	row("one node, real engine: simfleet / bare engine", "%.3f (%.1f s / %.1f s; goal 1.05)", fleet.Seconds()/alone.Seconds(), fleet.Seconds(), alone.Seconds())
}

func BenchmarkEightNodes(b *testing.B) {
	const nodes, sets, slowdown, raidbotsChunk = 8, 479, 5, 32
	engine, dir := testenv.Binary(b, "simc-standin"), b.TempDir()
	// The worker runs the engine below its node's directory, which is how this knows the node.
	wrapper, slow := filepath.Join(dir, "simc"), filepath.Join(dir, "slow")
	script := fmt.Sprintf("#!/bin/sh\ncase $(pwd) in */spot-1/*) [ -e %q ] && exec %q \"$@\" standin_slowdown=%d;; esac\nexec %[2]q \"$@\"\n", slow, engine, slowdown)
	require.NoError(b, os.WriteFile(wrapper, []byte(script), 0o755))
	var series []string
	for left := sets; left > 0; left -= raidbotsChunk {
		series = append(series, secondEach(min(left, raidbotsChunk)))
	}
	input := secondEach(sets)
	alone, raidbots := bare(b, engine, 1, input), bare(b, engine, 1, series...)

	c := harness.Start(b, devcluster.Config{Nodes: nodes, Simc: wrapper})
	even := run(b, c, input).Seconds()
	require.NoError(b, os.WriteFile(slow, nil, 0o644))
	uneven := run(b, c, input).Seconds()
	require.NoError(b, c.Close())
	fmt.Printf("  (8 nodes took %.1f s, and %.1f s with a slow one; waiting for the bare engine)\n", even, uneven)

	whole := alone().Seconds()
	ideal := whole / (nodes - 1 + 1.0/slowdown)
	row("8 nodes: speed-up over the bare engine", "%.2f (%.1f s / %.1f s; goal 7.2)", whole/even, whole, even)
	row("8 nodes, one at a fifth of the speed: time / ideal", "%.3f (%.1f s / %.1f s; goal 1.15)", uneven/ideal, uneven, ideal)
	row("Raidbots' scheme, 32 sets in series: speed-up", "%.2f (%.1f s / %.1f s)", whole/raidbots().Seconds(), whole, raidbots().Seconds())
}

func BenchmarkLatency(b *testing.B) {
	c := harness.Start(b, devcluster.Config{Nodes: 3})
	input := secondEach(0)
	var added []time.Duration
	for range 9 {
		alone := bare(b, testenv.Binary(b, "simc-standin"), 1, input)()
		added = append(added, run(b, c, input)-alone)
	}
	row("one chunk, idle cluster: time added", "%.2f s (median of %d; goal 1 s)", median(added).Seconds(), len(added))

	// With one chunk to a round, a change of round is the gap between two processes that run sets.
	var gaps []time.Duration
	for len(gaps) < 15 {
		trace := filepath.Join(b.TempDir(), "trace")
		field := filepath.Join(testenv.Root(b), "testdata/simc/fields/gear-400.csv")
		race := harness.Input(0, "standin_iteration_time=0.1ms", "standin_trace="+trace, "standin_field="+field)
		for i := 1; i <= 400; i++ {
			race += fmt.Sprintf("profileset.\"Combo %d\"=standin_row=\"Combo %[1]d\"\n", i)
		}
		run(b, c, race, "--smart", "--chunk-size", "400")
		found := roundGaps(b, trace)
		require.NotEmpty(b, found)
		gaps = append(gaps, found...)
	}
	row("change of round: engine's end to next start", "%.2f s (median of %d; goal 0.5 s)", median(gaps).Seconds(), len(gaps))
}

func roundGaps(b *testing.B, trace string) (gaps []time.Duration) {
	events, err := standin.ReadTrace(trace)
	require.NoError(b, err)
	ranSets := map[int]bool{}
	for _, e := range events {
		ranSets[e.PID] = ranSets[e.PID] || e.Kind == standin.SetBegun
	}
	var ended time.Time
	for _, e := range events {
		switch {
		case !ranSets[e.PID]:
		case e.Kind == standin.ProcessEnd:
			ended = e.Time
		case e.Kind == standin.ProcessStart && !ended.IsZero():
			gaps = append(gaps, e.Time.Sub(ended))
		}
	}
	return gaps
}
