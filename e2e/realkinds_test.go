package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

const (
	// bareRuns is how many runs of the engine alone tell each field's mean and scatter.
	bareRuns = 8
	// mostOutside is the part of all fields that may miss their 99% interval. It is well
	// above 1% because fields move together: one lucky run moves all that depend on damage.
	mostOutside = 0.1
	// neverByChance is the tail in which no single field may be, unless it is erratic.
	neverByChance = 5e-6
	// rounding is the relative gap that does not count. SimC spreads the fight lengths evenly over a run's iterations,
	// so whatever follows from them alone has no scatter, yet differs a little between long runs and short ones.
	rounding = 0.002

	rime = "max_time=40\nrime=Hero\nlevel=80\ngear_intellect=1000\ngear_haste_rating=300\ngear_crit_rating=300\n" +
		"actions.precombat=snapshot_stats\nactions=ice_blitz\nactions+=/glacial_blast\nactions+=/frost_bolt\n"
	tank = "xavian=Tank\nlevel=80\nrole=tank\ngear_strength=1000\ngear_intellect=1000\ngear_stamina=2000\ngear_armor=1000\n" +
		"actions.precombat=snapshot_stats\nactions=solar_blades\nactions+=/sun_strike\n"
)

// uncompared matches the fields that describe a process and not its fights, and those that docs/kinds.md lists as not pooled.
var uncompared = regexp.MustCompile(`^/options|/action_sequence|_seconds$|/total_events_processed$|/median$|/distribution/`)

// erratic matches the fields whose scatter a few runs do not tell: extremes, single seconds of a timeline, and the
// error of the ranked metric, which is widened when the pieces happen to be far apart.
var erratic = regexp.MustCompile(`/min$|/max$|/data/\d+$|/dps/mean_(std_dev|variance)$`)

var (
	playerPath     = regexp.MustCompile(`^/players/\w+/`)
	separateFights = regexp.MustCompile(`"single_actor_batch":\s*true`)
)

func TestSplitSimsAgreeWithBareRunsOfTheRealEngine(t *testing.T) {
	engine := os.Getenv("SIMFLEET_TEST_SIMC")
	if engine == "" {
		t.Skip("needs SIMFLEET_TEST_SIMC=path of an engine with the classes rime and xavian")
	}
	c := harness.Start(t, devcluster.Config{Nodes: 2, Simc: engine})
	c.Must(t, "simfleet", "config", "set", "chunk_duration", "1s")

	for _, kind := range []struct {
		name       string
		iterations int
		input      string
		// results matches the fields that the kind is run for.
		results string
	}{
		{"one character", 4000, rime, `^/players/Hero/collected_data/dps/mean$`},
		{"raid", 4000, rime + tank, `^/players/\w+/collected_data/dps/mean$`},
		{"actors", 1500, "single_actor_batch=1\n" + rime + "copy=Haste,Hero\ngear_haste_rating=600\ncopy=Crit,Hero\ngear_crit_rating=600\n",
			`^/players/\w+/collected_data/dps/mean$`},
		{"weights", 1500, rime + "calculate_scale_factors=1\nscale_only=int,haste,crit\n", `/scale_factors/(Int|Haste|Crit)$`},
		{"plots", 1000, rime + "dps_plot_stat=haste\ndps_plot_points=2\ndps_plot_step=100\n" +
			"reforge_plot_stat=haste,crit\nreforge_plot_amount=100\nreforge_plot_step=100\n", `_plot/.*/dps$`},
	} {
		t.Run(kind.name, func(t *testing.T) {
			file, dir := harness.File(t, fmt.Sprintf("iterations=%d\n%s", kind.iterations, kind.input)), t.TempDir()
			t.Log(c.Must(t, "simfleet", "run", file, "--out", dir))
			split, pieces := reportFields(t, filepath.Join(dir, api.DataJSON))
			require.Greater(t, pieces, 1)
			// Some counts and timelines include the first fight of a process, which SimC discards elsewhere. A split sim has more of those.
			firstFights := float64(pieces) / float64(kind.iterations)
			compareFields(t, split, bareFields(t, engine, file), regexp.MustCompile(kind.results), rounding+firstFights)
			t.Logf("the sim ran in %d pieces", pieces)
		})
	}

	t.Run("a target error is reached", func(t *testing.T) {
		const percent = 0.15
		id := c.Must(t, "simfleet", "submit", harness.File(t, rime+fmt.Sprintf("target_error=%g\n", percent)))
		c.Fetch(t, id)
		status := c.Status(t, id)
		got := 100 * status.Result.Baseline.Error / status.Result.Baseline.Mean
		t.Logf("%.3f%% after %d iterations in %d chunks", got, status.Result.Baseline.Iterations, status.ChunksDone)
		assert.Greater(t, status.ChunksDone, 1)
		assert.LessOrEqual(t, got, percent)
	})

	t.Run("a deterministic sim equals one run", func(t *testing.T) {
		file, dir := harness.File(t, rime+"iterations=1000\ndeterministic=1\n"), t.TempDir()
		c.Must(t, "simfleet", "run", file, "--out", dir)
		got, _ := reportFields(t, filepath.Join(dir, api.DataJSON))
		assert.Equal(t, runBare(t, engine, file), got)
	})
}

// compareFields requires of a split sim that it could be one more of the bare runs.
func compareFields(t *testing.T, split map[string]float64, bare map[string][]float64, results *regexp.Regexp, ignoredGap float64) {
	student := distuv.StudentsT{Sigma: 1, Nu: bareRuns - 1}
	var varying, constant, shown int
	var outside []string
	for _, path := range slices.Sorted(maps.Keys(bare)) {
		if len(bare[path]) < bareRuns {
			continue // a rare event, or the last second of a timeline
		}
		mean, deviation := stat.MeanStdDev(bare[path], nil)
		spread, gap := deviation*math.Sqrt(1+1.0/bareRuns), math.Abs(split[path]-mean)
		line := fmt.Sprintf("%s: split %.6g, bare %.6g ± %.3g", path, split[path], mean, student.Quantile(0.975)*spread)
		if slices.Min(bare[path]) == slices.Max(bare[path]) {
			constant++
		} else {
			varying++
		}
		if gap > student.Quantile(0.995)*spread && gap > ignoredGap*math.Abs(mean) {
			outside = append(outside, line)
		}
		if !erratic.MatchString(path) && gap > ignoredGap*math.Abs(mean) {
			assert.LessOrEqual(t, gap, student.Quantile(1-neverByChance)*spread, line)
		}
		if results.MatchString(path) {
			shown++
			t.Log(line)
		}
	}
	for _, line := range outside {
		t.Log("outside:", line)
	}
	t.Logf("%d fields vary and %d do not; %d are outside their 99%% interval", varying, constant, len(outside))
	assert.Positive(t, shown)
	assert.LessOrEqual(t, float64(len(outside)), mostOutside*float64(varying))
}

func bareFields(t *testing.T, engine, file string) map[string][]float64 {
	all := map[string][]float64{}
	for range bareRuns {
		for path, value := range runBare(t, engine, file) {
			all[path] = append(all[path], value)
		}
	}
	return all
}

func runBare(t *testing.T, engine, file string) map[string]float64 {
	cmd := exec.CommandContext(t.Context(), engine, file, "threads=1", "item_db_source=local", "json2=report.json")
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", output)
	fields, _ := reportFields(t, filepath.Join(cmd.Dir, "report.json"))
	return fields
}

// reportFields returns the numbers below a report's sim by their paths, and how many pieces were pooled.
func reportFields(t *testing.T, path string) (fields map[string]float64, pieces int) {
	var doc struct {
		Sim      any `json:"sim"`
		Simfleet struct {
			Pieces int `json:"baseline_pieces"`
		} `json:"simfleet"`
	}
	text := read(t, path)
	require.NoError(t, json.Unmarshal([]byte(text), &doc))
	separate := separateFights.MatchString(text)
	fields = map[string]float64{}
	flatten(fields, "", doc.Sim)
	iterations := fields["/options/iterations"]
	maps.DeleteFunc(fields, func(path string, _ float64) bool { return uncompared.MatchString(path) })
	// Each process discards its first iteration, so sums and their counts are compared for each sample.
	counts := maps.Clone(fields)
	if separate {
		// SimC's figures for the enemy then depend on which actors shared the process.
		maps.DeleteFunc(fields, func(path string, _ float64) bool { return strings.HasPrefix(path, "/targets/") })
	} else {
		require.InDelta(t, iterations-float64(max(doc.Simfleet.Pieces, 1)), counts["/players/Hero/collected_data/dps/count"], 0)
	}
	for path := range fields {
		if summary, found := strings.CutSuffix(path, "/sum"); found {
			samples := counts["/statistics/simulation_length/count"]
			if player := playerPath.FindString(path); player != "" {
				samples = counts[player+"collected_data/fight_length/count"]
			}
			fields[path] /= samples
			fields[summary+"/count"] /= samples
		}
	}
	return fields, doc.Simfleet.Pieces
}

// flatten knows an entry of a list by its name if it has one, since the order of abilities and buffs may differ.
func flatten(fields map[string]float64, path string, value any) {
	switch value := value.(type) {
	case float64:
		fields[path] = value
	case map[string]any:
		for key, member := range value {
			flatten(fields, path+"/"+key, member)
		}
	case []any:
		for i, item := range value {
			key := fmt.Sprint(i)
			if entry, _ := item.(map[string]any); entry["name"] != nil {
				key = fmt.Sprint(entry["name"])
			}
			flatten(fields, path+"/"+key, item)
		}
	}
}
