package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/local/devcluster"
)

// copies has four actors. The first is neither the best nor the reference.
const copies = `relative_difference_base=Weak
iterations=300
rime=Hero
gear_intellect=1000
actions=frost_bolt
copy=Weak
gear_intellect=500
copy=Strong,Hero
gear_intellect=2000
copy=Strongest
gear_haste_rating=1000
`

// actorsReport is what data.json says of actors.
type actorsReport struct {
	Sim struct {
		Players []struct {
			Name string
			Data struct {
				DPS struct {
					Mean       float64
					MeanStdDev float64 `json:"mean_std_dev"`
				}
			} `json:"collected_data"`
		}
		Profilesets json.RawMessage
		Statistics  struct {
			RaidDPS struct{ Min float64 } `json:"raid_dps"`
		}
	}
	Simfleet struct {
		Chunks int
		Offset struct{ Percent float64 }
		Actors struct {
			Reference string
			Ranking   []ranking.Row
			Failed    []ranking.FailedSet
		}
	}
}

func TestActors(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	const alone = "single_actor_batch=1\n"
	run := func(t *testing.T, text string, code int, flags ...string) (stdout, dir string, report actorsReport) {
		dir = t.TempDir()
		out := c.Exec(t, "simfleet", append([]string{"run", harness.File(t, text), "--out", dir}, flags...)...)
		require.Equal(t, code, out.Code, out.Stderr)
		require.NoError(t, json.Unmarshal([]byte(read(t, dir, api.DataJSON)), &report))
		return out.Stdout, dir, report
	}

	for name, sim := range map[string]struct {
		text   string
		flags  []string
		chunks int
	}{
		"split":          {alone + copies, []string{"--chunk-size", "1"}, 4},
		"raced":          {alone + copies, []string{"--smart", "--target-error", "0.2"}, 2},
		"in one fight":   {copies, nil, 1},
		"deterministic":  {alone + copies + "deterministic=1\n", nil, 1},
		"beside one set": {alone + copies + "profileset.a=level=70\n", nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			stdout, dir, report := run(t, sim.text, 0, sim.flags...)
			assert.GreaterOrEqual(t, report.Simfleet.Chunks, sim.chunks)
			assert.Contains(t, stdout, "Actors by dps")
			assert.NotContains(t, stdout, "Unknown option")
			actors := report.Simfleet.Actors
			require.Equal(t, []string{"Strongest", "Strong", "Hero", "Weak"}, rowNames(actors.Ranking))
			assert.Equal(t, "Weak", actors.Reference)
			assert.Zero(t, actors.Ranking[3].Gain)
			require.Len(t, report.Sim.Players, 4)
			for i, place := range []int{2, 3, 1, 0} {
				assert.Equal(t, actors.Ranking[place].Name, report.Sim.Players[i].Name)
				assert.InEpsilon(t, actors.Ranking[place].Mean, report.Sim.Players[i].Data.DPS.Mean, 1e-9)
			}
			assert.Positive(t, report.Sim.Statistics.RaidDPS.Min, "sleepers must not count")
			if strings.Contains(sim.text, "profileset") {
				return
			}
			assert.Nil(t, report.Sim.Profilesets)
			assert.Regexp(t, `^name,.*\nWeak,.*\nStrongest,.*\nStrong,.*\nHero,.*\n$`, read(t, dir, api.DataCSV))
		})
	}

	t.Run("every actor's error includes the offset", func(t *testing.T) {
		_, _, report := run(t, alone+"standin_run_offset=3\n"+copies, 0, "--iterations", "2000")
		require.Greater(t, report.Simfleet.Offset.Percent, 1.0)
		require.Len(t, report.Sim.Players, 4)
		for _, player := range report.Sim.Players {
			rows := report.Simfleet.Actors.Ranking
			row := rows[slices.Index(rowNames(rows), player.Name)]
			assert.Greater(t, row.Error/row.Mean, 0.005, player.Name)
			assert.InEpsilon(t, row.Error, stats.Z95*player.Data.DPS.MeanStdDev, 1e-3, player.Name)
		}
	})

	t.Run("an unknown option is traced", func(t *testing.T) {
		stdout, _, _ := run(t, alone+copies+"copy=Typo\nno_such_option=1\n", 0)
		assert.Contains(t, stdout, `The actor "Typo" ran without the option "no_such_option"`)
		stdout, _, _ = run(t, copies+"profileset.typo=no_such_option=1\n", 0)
		assert.Contains(t, stdout, `The set "typo" ran without the option "no_such_option"`)
	})

	t.Run("a rejected actor fails with its copies only", func(t *testing.T) {
		stdout, _, report := run(t, alone+copies+"copy=Bad,Hero\nactions=no_such_spell\ncopy=Worse\n", 3)
		assert.Contains(t, stdout, "Failed actors (2)")
		assert.Len(t, report.Sim.Players, 4)
		require.Len(t, report.Simfleet.Actors.Failed, 2)
		assert.Contains(t, report.Simfleet.Actors.Failed[1].Error, "Actor 'Bad'")
	})
}
