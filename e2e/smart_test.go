package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/s3store"
	"github.com/simfleet/simfleet/internal/simc/input"
)

// raceError is the final error of these sims, in percent.
const raceError = 0.2

// raceInput has 30 sets. Set 1 leads, and each later one is 1% further behind.
// With a twin, Set 2 is as good as Set 1.
func raceInput(t *testing.T, twin bool, options ...string) string {
	t.Helper()
	const sets = 30
	field := "name,mean,stddev\n"
	for i := range sets {
		mean := 3000 - 30*i
		if twin && i == 1 {
			mean = 3000
		}
		field += fmt.Sprintf("Set %d,%d,60\n", i+1, mean)
		options = append(options, fmt.Sprintf(`profileset."Set %d"+=standin_row="Set %[1]d"`, i+1))
	}
	return harness.File(t, harness.Input(sets, append(options, `standin_field="`+harness.File(t, field)+`"`)...))
}

// raceReport is what a smart sim adds to data.json.
type raceReport struct {
	Simfleet struct {
		Race struct {
			Rounds []struct{ Chunks, Sets, Iterations, Eliminated int }
		}
	}
}

// raced waits for a smart sim and checks what holds for all: the exit code, that
// the winners and the baseline are at the final error, and that no set is lost.
func raced(t *testing.T, c *harness.Cluster, id string, code, winners int) (ranking.Summary, raceReport) {
	t.Helper()
	out := c.Exec(t, "simfleet", "wait", id)
	require.Equal(t, code, out.Code, out.Stderr)
	result := *c.Status(t, id).Result
	require.Len(t, result.Top, result.TotalSets-result.FailedCount)
	for _, row := range append(result.Top[:winners:winners], *result.Baseline) {
		require.False(t, row.Eliminated, row.Name)
		require.LessOrEqual(t, 100*row.Error/row.Mean, raceError*1.02, row.Name)
	}
	dir := t.TempDir()
	c.Exec(t, "simfleet", "fetch", id, "--out", dir)
	var report raceReport
	require.NoError(t, json.Unmarshal([]byte(read(t, dir, api.DataJSON)), &report))
	require.Len(t, harness.ReadReport(t, filepath.Join(dir, api.DataJSON)).Sets(t), len(result.Top))
	return result, report
}

func rowNames(rows []ranking.Row) (names []string) {
	for _, row := range rows {
		names = append(names, row.Name)
	}
	return names
}

// requireSamePlans plans every round of a finished sim again, each time as a new
// leader would, and fails unless that arrives at the stored plan.
func requireSamePlans(t *testing.T, c *harness.Cluster, id string) {
	t.Helper()
	store := harness.Bucket(t, c.S3.S3Access)
	var ended *sim.Record
	// Until then there is no record, or that of a cancellation before a retry.
	harness.Until(t, "the finished sim is archived", func() bool {
		var err error
		ended, err = store.Archived(t.Context(), id)
		return err == nil && ended.State == sim.Done
	})
	entries, err := store.Entries(t.Context(), ended, 1)
	require.NoError(t, err)
	flat, err := store.Get(t.Context(), s3store.Sim(id).Flat(ended.Input.Hash))
	require.NoError(t, err)
	in, err := input.Read(bytes.NewReader(flat), input.Policy{})
	require.NoError(t, err)
	r := ended.Clone()
	r.Round = sim.Round{Number: 1, Groups: []sim.Group{{Pieces: in.Len(), Iterations: task.Rules(r, in).Open(in.Len()).Iterations}}}
	for !r.Round.Last {
		r.Journal = sim.Journal{Entries: slices.DeleteFunc(slices.Clone(entries), func(e sim.Entry) bool { return e.Round > r.Round.Number })}
		slices.Reverse(r.Journal.Entries)
		r.Round, _, err = task.NewRunner(store, nil).Plan(t.Context(), r)
		require.NoError(t, err)
	}
	require.Equal(t, ended.Round, r.Round)
}

func TestSmartSims(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	submit := func(t *testing.T, file string, flags ...string) string {
		return c.Must(t, "simfleet", append([]string{"submit", file, "--smart", "--target-error", fmt.Sprint(raceError)}, flags...)...)
	}
	pastRoundOne := func(s api.Status) bool { return s.Round > 1 }

	t.Run("the race finds the winner, keeps the losers and marks a sidegrade", func(t *testing.T) {
		id := submit(t, raceInput(t, true, `profileset."Set 30"+=iterations=9000`), "--chunk-size", "8")
		result, report := raced(t, c, id, 0, 1)
		require.ElementsMatch(t, []string{"Set 1", "Set 2"}, rowNames(result.Top[:2]))
		// One of two equal sets ends clearly behind the other once in 20 sims.
		behind, behindError := result.Top[0].Lead(result.Top[1], false)
		require.Equal(t, behind <= behindError, result.Top[1].Sidegrade)
		require.Contains(t, result.Verdict, `Change to "`+result.Top[0].Name)
		require.False(t, slices.ContainsFunc(result.Top[3:], func(row ranking.Row) bool { return row.Sidegrade || !row.Eliminated }))
		last := result.Top[29]
		require.Equal(t, []int{1, 24}, []int{last.Round, last.Iterations})
		require.Contains(t, strings.Join(result.Warnings, "\n"), "own iterations")
		rounds := report.Simfleet.Race.Rounds
		require.Equal(t, 30, rounds[0].Sets)
		require.Greater(t, rounds[0].Eliminated, 20)
		unreported := 0
		for _, round := range rounds {
			unreported += round.Iterations
		}
		for _, row := range result.Top {
			unreported -= row.Iterations
		}
		require.Zero(t, unreported, "every round is pooled")
		requireSamePlans(t, c, id)
	})

	t.Run("top protects the best three, and a bad set leaves the race", func(t *testing.T) {
		result, _ := raced(t, c, submit(t, raceInput(t, false, `profileset."Set 1"+=standin_fault=error`), "--top", "3"), 3, 3)
		require.Equal(t, []string{"Set 2", "Set 3", "Set 4"}, rowNames(result.Top[:3]))
		require.Equal(t, "Set 1", result.Failed[0].Name)
	})

	t.Run("a deterministic winner equals one run of its length", func(t *testing.T) {
		file := raceInput(t, false, "deterministic=1")
		id := submit(t, file)
		result, _ := raced(t, c, id, 0, 1)
		require.Equal(t, "Set 1", result.Top[0].Name)
		whole := harness.Whole(t, read(t, file), fmt.Sprintf("iterations=%d", result.Top[0].Iterations))
		require.Equal(t, whole.Sets(t)["Set 1"], c.Fetch(t, id).Sets(t)["Set 1"])
		requireSamePlans(t, c, id)
	})

	t.Run("an input without sets runs to the final error", func(t *testing.T) {
		for _, option := range []string{"", "deterministic=1"} {
			result, report := raced(t, c, submit(t, harness.File(t, harness.Input(0, option)), "--target-error", "0.1"), 0, 0)
			require.Less(t, result.Baseline.Error/result.Baseline.Mean, 0.00102)
			require.Empty(t, report.Simfleet.Race.Rounds)
			require.Contains(t, strings.Join(result.Warnings, "\n"), "has no sets")
		}
	})

	t.Run("fixed stages replace the race", func(t *testing.T) {
		c.Must(t, "simfleet", "config", "set", "stages", "[1, 0.5, 0.05]")
		id := submit(t, raceInput(t, false))
		c.Must(t, "simfleet", "config", "set", "stages", "[]")
		result, report := raced(t, c, id, 0, 1)
		require.Equal(t, "Set 1", result.Top[0].Name)
		require.Len(t, report.Simfleet.Race.Rounds, 3)
		require.GreaterOrEqual(t, result.Top[29].Iterations, 100, "SimC looks at the error every 100 iterations")
	})

	t.Run("a race outlasts a cancel and its leader", func(t *testing.T) {
		term, leader := c.AwaitLeader(t)
		id := submit(t, raceInput(t, false, "standin_iteration_time=1ms"), "--target-error", "0.1")
		c.Await(t, id, "is past its first round", pastRoundOne)
		c.Must(t, "simfleet", "cancel", id)
		c.Must(t, "simfleet", "retry", id)
		before := c.Await(t, id, "goes on", pastRoundOne).Round
		c.Await(t, id, "changes round", func(s api.Status) bool { return s.Round > before })
		require.True(t, leader.Signal(syscall.SIGTERM))
		c.AwaitTerm(t, term)
		result, report := raced(t, c, id, 0, 1)
		require.Equal(t, "Set 1", result.Top[0].Name)
		require.Equal(t, 30*24, report.Simfleet.Race.Rounds[0].Iterations, "nothing counts twice")
		requireSamePlans(t, c, id)
	})

	c.AwaitClean(t)
}
