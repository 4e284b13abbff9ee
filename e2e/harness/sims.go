package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
	"github.com/simfleet/simfleet/merger"
)

// Input returns an input with the given options and sets named "Set 1",
// "Set 2", ..., each better than the one before.
func Input(sets int, options ...string) string {
	var b strings.Builder
	b.WriteString("rime=Hero\nlevel=80\ngear_intellect=1000\nactions=frost_bolt\n")
	for i := 1; i <= sets; i++ {
		fmt.Fprintf(&b, "profileset.\"Set %d\"=gear_haste_rating=%d\n", i, 10*i)
	}
	return b.String() + strings.Join(options, "\n") + "\n"
}

// File writes content to a new file, and returns its path.
func File(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "my gear.simc")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// Report is a data.json, read without the project's own reader.
type Report struct {
	Sim struct {
		Players []struct {
			CollectedData struct {
				DPS struct {
					Mean       json.Number `json:"mean"`
					Count      int         `json:"count"`
					MeanStdDev float64     `json:"mean_std_dev"`
				} `json:"dps"`
			} `json:"collected_data"`
		} `json:"players"`
		Profilesets struct {
			Results []Set `json:"results"`
		} `json:"profilesets"`
	} `json:"sim"`
	Simfleet struct {
		FailedSets []merger.FailedSet `json:"failed_sets"`
		Warnings   []string           `json:"warnings"`
	} `json:"simfleet"`
	// Kinds is read from the same file. It stands apart because a release has fixed the types of Sim and Simfleet.
	Kinds KindResults `json:"-"`
}

// KindResults are the parts of a data.json that only some kinds of sim have.
type KindResults struct {
	Sim struct {
		Players []struct {
			ScaleFactors map[string]float64 `json:"scale_factors"`
		} `json:"players"`
		// Plots has one item for each actor, and in it the points of each stat.
		Plots []struct {
			Data []map[string][]PlotPoint `json:"data"`
		} `json:"dps_plot"`
	} `json:"sim"`
	Simfleet struct {
		Search ranking.Search `json:"search"`
	} `json:"simfleet"`
}

// PlotPoint is the DPS with some rating added, and its 95% half-width.
type PlotPoint struct {
	Rating float64 `json:"rating"`
	DPS    float64 `json:"dps"`
	Error  float64 `json:"dps-error"`
}

// Set is one result, with its numbers as they were written.
type Set struct {
	Name       string      `json:"name"`
	Mean       json.Number `json:"mean"`
	StdDev     json.Number `json:"stddev"`
	MeanError  json.Number `json:"mean_error"`
	Median     json.Number `json:"median"`
	Iterations int         `json:"iterations"`
}

// RequireAgree compares a sim that was split by iterations or actors with a whole run of the stand-in. No
// figure is equal, so each may be six standard errors off. That allows for the errors' own uncertainty.
func RequireAgree(t testing.TB, want, got Report) {
	t.Helper()
	const sigmas, sigmasInHalfWidth, statAdded = 6, 1.96, 1000
	require.Len(t, got.Sim.Players, len(want.Sim.Players))
	for i, player := range got.Sim.Players {
		pooled, whole := player.CollectedData.DPS, want.Sim.Players[i].CollectedData.DPS
		// Each piece discards one iteration. A piece that was lost, or counted twice, would move the count by more.
		require.InDelta(t, whole.Count, pooled.Count, float64(whole.Count)/40+1, "actor %d", i)
		pooledMean, pooledErr := pooled.Mean.Float64()
		wholeMean, wholeErr := whole.Mean.Float64()
		require.NoError(t, errors.Join(pooledErr, wholeErr))
		tolerance := sigmas * math.Hypot(pooled.MeanStdDev, whole.MeanStdDev)
		require.InDelta(t, wholeMean, pooledMean, tolerance, "actor %d", i)
		for stat, factor := range want.Kinds.Sim.Players[i].ScaleFactors {
			// A factor is the difference of two runs, of which the one with more of the stat scatters up to three times as much.
			require.InDelta(t, factor, got.Kinds.Sim.Players[i].ScaleFactors[stat], 3*tolerance/statAdded, "actor %d, %s", i, stat)
		}
	}
	require.Len(t, got.Kinds.Sim.Plots, len(want.Kinds.Sim.Plots))
	for i, plot := range want.Kinds.Sim.Plots {
		require.Len(t, got.Kinds.Sim.Plots[i].Data, len(plot.Data))
		for j, stats := range plot.Data {
			for stat, points := range stats {
				pooled := got.Kinds.Sim.Plots[i].Data[j][stat]
				require.Len(t, pooled, len(points), stat)
				for k, whole := range points {
					tolerance := sigmas * math.Hypot(whole.Error, pooled[k].Error) / sigmasInHalfWidth
					require.InDelta(t, whole.DPS, pooled[k].DPS, tolerance, "%s at %g", stat, whole.Rating)
				}
			}
		}
	}
}

// ReadReport reads a data.json.
func ReadReport(t testing.TB, path string) (r Report) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &r))
	require.NoError(t, json.Unmarshal(data, &r.Kinds))
	return r
}

// Sets returns the results by name, and fails if one is there twice.
func (r Report) Sets(t testing.TB) map[string]Set {
	t.Helper()
	sets := map[string]Set{}
	for _, set := range r.Sim.Profilesets.Results {
		_, twice := sets[set.Name]
		require.False(t, twice, "%s is in the report twice", set.Name)
		sets[set.Name] = set
	}
	return sets
}

// outputTailBytes is how much of the engine's output a failure shows.
const outputTailBytes = 1000

// Whole runs the input in one process of the stand-in engine, and returns the report
// that a cluster's result should equal. It uses one thread unless options say
// otherwise, and its iterations take no time.
func Whole(t testing.TB, input string, options ...string) Report {
	t.Helper()
	args := append([]string{File(t, input), "threads=1", "standin_iteration_time=0", "json2=whole.json"}, options...)
	cmd := exec.CommandContext(t.Context(), testenv.Binary(t, "simc-standin"), args...)
	cmd.Dir = t.TempDir()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out[max(len(out)-outputTailBytes, 0):])
	return ReadReport(t, filepath.Join(cmd.Dir, "whole.json"))
}

// RequireEqual fails unless both reports have the same baseline and sets, digit for digit.
func RequireEqual(t testing.TB, want, got Report) {
	t.Helper()
	require.Equal(t, want.Sim.Players, got.Sim.Players)
	require.Equal(t, want.Kinds.Sim.Players, got.Kinds.Sim.Players)
	require.Equal(t, want.Sets(t), got.Sets(t))
}
