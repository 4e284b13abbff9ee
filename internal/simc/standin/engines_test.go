package standin_test

import (
	"bufio"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestIterationsAreCountedInThreeWays(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		for _, c := range []struct {
			args                          string
			options, baseline, set, drawn int
		}{
			{"", 101, 100, 101, 100},
			{"threads=2", 102, 100, 101, 100},
			{"threads=2 single_actor_batch=1", 102, 100, 101, 100},
			{"threads=2 deterministic=1", 101, 99, 50, 99},
			{"threads=2 profileset_work_threads=1", 102, 100, 101, 100},
			{"threads=2 profileset_work_threads=1 deterministic=1", 101, 99, 101, 100},
		} {
			r := simulate(t, binary, hero+hasteSets(1), strings.Fields("iterations=101 "+c.args)...)
			sim, set := r.report(t).Sim, r.sets(t)["s0"]
			assert.Equal(t, []int{c.options, c.baseline, c.set, c.drawn},
				[]int{sim.Options.Iterations, sim.Players[0].Data.DPS.Count, set.Iterations, set.samples()}, c.args)
		}
	})
}

func TestATargetErrorStopsTheRunEarly(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		r := simulate(t, binary, hero+hasteSets(1), "target_error=0.2")
		sim, set := r.report(t).Sim, r.sets(t)["s0"]
		assert.Less(t, 100*set.MeanError/set.Mean, 0.201)
		assert.Less(t, set.Iterations, 1000)
		assert.Equal(t, 1, set.Iterations%100)
		assert.Equal(t, set.Iterations, set.samples())
		assert.Equal(t, sim.Options.Iterations-1, sim.Players[0].Data.DPS.Count)
	})
}

func TestSpaceAfterAClosingQuoteDoesNotEndAnOption(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		r := simulate(t, binary, hero+`profileset."a" b=gear_haste_rating=1`, "iterations=5")
		assert.Contains(t, r.sets(t), "ab")
	})
}

// interruptAt sends SIGINT once stdout has shown a match of the regular expression mark.
func interruptAt(t *testing.T, binary, input, mark, args string) *run {
	t.Helper()
	if binary == standinBinary {
		input += "standin_iteration_time=1ms\n"
	}
	r := prepare(t, binary, input, strings.Fields("threads=2 progressbar_type=1 "+args)...)
	r.cmd.Stdout = nil
	pipe, err := r.cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, r.cmd.Start())
	sent, pattern := false, regexp.MustCompile(mark)
	for reader := bufio.NewReader(pipe); ; {
		b, err := reader.ReadByte()
		if err != nil {
			break
		}
		r.stdout.WriteByte(b)
		if !sent && pattern.MatchString(r.stdout.String()) {
			require.NoError(t, r.cmd.Process.Signal(os.Interrupt))
			sent = true
		}
	}
	require.True(t, sent, r.stdout.String())
	r.wait()
	assert.Contains(t, r.stderr.String(), "sim_signal_handler: Interrupt!")
	return r
}

func TestAnInterruptKeepsWholeSetsOnly(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		// Parallel sets can end together, and then the count skips a number.
		for args, mark := range map[string]string{"": "\t4\t41\t", "profileset_work_threads=1": `\): [4-9]/`} {
			r := interruptAt(t, binary, hero+hasteSets(40), mark, "iterations=400 "+args)
			assert.Equal(t, 1, r.exit())
			sets := r.sets(t)
			assert.GreaterOrEqual(t, len(sets), 2)
			assert.Less(t, len(sets), 40)
			for _, s := range sets {
				assert.Equal(t, []int{400, 399}, []int{s.Iterations, s.samples()})
			}
		}
	})
}

func TestAnInterruptedBaselineLeavesAShortReport(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		for extra, exit := range map[string]int{"": 0, "single_actor_batch=1\n": 1, hasteSets(2): 1} {
			r := interruptAt(t, binary, hero+extra, "Baseline", "iterations=20000")
			sim := r.report(t).Sim
			assert.Equal(t, exit, r.exit(), extra)
			assert.Less(t, sim.Options.Iterations, 20000)
			assert.Equal(t, sim.Options.Iterations-2, sim.Players[0].Data.DPS.Count)
			assert.Empty(t, r.sets(t))
		}
	})
}
