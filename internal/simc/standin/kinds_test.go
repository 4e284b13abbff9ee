package standin_test

import (
	"encoding/json"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// phasesOf lists the last progress line of each phase, without its times.
func phasesOf(stdout string) (phases []string) {
	for _, m := range regexp.MustCompile(`(?m)^(.+\t\d+\t\d+)\t(\d+)\t(\d+)\t\d+\.\d+\t`).FindAllStringSubmatch(stdout, -1) {
		if m[2] == m[3] {
			phases = append(phases, m[1]+"\t"+m[2])
		}
	}
	return phases
}

func sampleCounts(r report) (counts []int) {
	for _, p := range r.Sim.Players {
		counts = append(counts, p.Data.DPS.Count)
	}
	return counts
}

func TestEveryKindHasTheRecordedPhasesAndKeys(t *testing.T) {
	// The stand-in's stats, its pet and its resource are not those of the recorded class.
	ownNames := regexp.MustCompile(`\.(Str|Agi|Mastery|Vers|mana|resource_lost)\b|stats_pets\.|\.logs`)
	for kind, mustHave := range map[string]string{
		"actors":  ".sim.players.collected_data.total_iterations",
		"raid":    ".sim.players.stats.direct_results.crit.actual_amount.count",
		"weights": ".sim.players.scale_factors_all.dps.Haste",
		"plot":    ".sim.dps_plot.data.Haste.dps-error",
		"reforge": ".sim.reforge_plot.data.Crit",
		"tank":    ".sim.players.collected_data.dtps.mean",
	} {
		t.Run(kind, func(t *testing.T) {
			r := simulate(t, standinBinary, recording(t, "kinds/"+kind+".simc"), "progressbar_type=1")
			assert.Empty(t, r.complaints())
			require.NotEmpty(t, phasesOf(r.stdout.String()))
			assert.Equal(t, phasesOf(recording(t, "kinds/"+kind+".txt")), phasesOf(r.stdout.String()))

			recorded := run{json: []byte(recording(t, "kinds/"+kind+".json"))}
			assert.Equal(t, sampleCounts(recorded.report(t)), sampleCounts(r.report(t)))
			got, want := keyPaths(r.json, "", map[string]bool{}), keyPaths(recorded.json, "", map[string]bool{})
			assert.True(t, got[mustHave], mustHave)
			for path := range got {
				// The recorded class has no buff in so short a fight.
				if !ownNames.MatchString(path) && !strings.HasPrefix(path, ".sim.players.buffs.") {
					assert.True(t, want[path], "the real engine has no %s", path)
				}
			}
		})
	}
}

func TestASleeperLeavesItsCopiesAwakeAndIsStillChecked(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		const input = "iterations=5\nsingle_actor_batch=1\n" + hero + "copy=Copy\nactive=Hero\nsleeping=1\n"
		assert.Equal(t, []int{0, 4}, sampleCounts(simulate(t, binary, input).report(t)))
		for extra, message := range map[string]string{
			"actions=no_such_spell": "Error: Actor 'Hero': Player 'Hero' unable to create action: no_such_spell",
			"active=Nobody":         "Error: Option 'active' with value 'Nobody': Unable to find player 'Nobody' to make active.",
		} {
			r := simulate(t, binary, input, extra)
			assert.Equal(t, 1, r.exit())
			assert.Equal(t, []string{message}, r.complaints())
		}
	})
}

func TestTheTextReportHasTheErrorOfAWeight(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		r := simulate(t, binary, hero, "iterations=50", "calculate_scale_factors=1", "scale_only=int")
		m := regexp.MustCompile(`\nScale Factors:\n  Hero .* Int=([\d.]+)\(([\d.]+)\)`).FindStringSubmatch(r.stdout.String())
		require.NotNil(t, m, r.stdout.String())
		assert.Equal(t, strconv.FormatFloat(r.report(t).Sim.Players[0].ScaleFactors["Int"], 'f', 6, 64), m[1])
		assert.NotEqual(t, "0.000000", m[2])
	})
}

func TestAnInterruptedWeightOrPlotFailsAndStillReports(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		for _, args := range []string{"calculate_scale_factors=1 scale_only=int,crit,haste", "dps_plot_stat=crit dps_plot_points=4 dps_plot_step=50"} {
			r := interruptAt(t, binary, hero, "\t2\t", "iterations=500 "+args)
			assert.Equal(t, 1, r.exit())
			assert.Zero(t, r.report(t).Sim.Players[0].ScaleFactors["Haste"])
			assert.NotContains(t, r.stdout.String(), "\n100 Crit")
		}
	})
}

func TestOnlyASeedOtherThanZeroRepeatsARun(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		mean := func(args ...string) float64 {
			return simulate(t, binary, "iterations=20\nseed=7\n"+hero, args...).report(t).Sim.Players[0].Data.DPS.Mean
		}
		assert.InDelta(t, mean(), mean(), 0)
		assert.NotEqual(t, mean("seed=0"), mean("seed=0"))
	})
}

func TestALogHasOneIteration(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		r := simulate(t, binary, hero, "iterations=500", "log=1")
		assert.Equal(t, []int{1}, sampleCounts(r.report(t)))
		assert.Contains(t, r.stdout.String(), "\n0.000 Player 'Hero' arises.")
	})
}

func TestDamageTakenHasADeviationOnlyIfTheLevelIsRaisedAboveTheActor(t *testing.T) {
	onEveryEngine(t, func(t *testing.T, binary string) {
		tank := recording(t, "kinds/tank.simc") + "profileset.a=gear_armor=1\n"
		for _, c := range []struct {
			input        string
			hasDeviation bool
		}{{tank, false}, {tank + "statistics_level=2\n", false}, {"statistics_level=2\n" + tank, true}} {
			for _, metric := range []string{"dmg_taken", "time"} {
				set := simulate(t, binary, c.input, "profileset_metric="+metric).sets(t)["a"]
				assert.Equal(t, c.hasDeviation, set.StdDev > 0, metric)
			}
		}
	})
}

func TestThePartsOfAPlayerAddUp(t *testing.T) {
	type abilities []struct {
		Amount float64 `json:"compound_amount"`
	}
	var parsed struct {
		Sim struct {
			Players []struct {
				Own  abilities            `json:"stats"`
				Pets map[string]abilities `json:"stats_pets"`
				Data struct {
					Damage struct{ Mean float64 } `json:"compound_dmg"`
					Taken  struct{ Mean float64 } `json:"dtps"`
				} `json:"collected_data"`
			}
		}
	}
	r := simulate(t, standinBinary, hero+"role=tank\nprofileset.same=level=80\n", "iterations=50", "deterministic=1", "profileset_metric=dmg_taken")
	require.NoError(t, json.Unmarshal(r.json, &parsed))
	p, sum := parsed.Sim.Players[0], 0.0
	for _, a := range append(p.Own, p.Pets["familiar"]...) {
		sum += a.Amount
	}
	assert.InEpsilon(t, p.Data.Damage.Mean, sum, 1e-9)
	assert.InEpsilon(t, r.sets(t)["same"].Mean, p.Data.Taken.Mean, 1e-9)
}

func TestARunOffsetScattersEqualRunsUnlessTheHealthIsGiven(t *testing.T) {
	// scatter is the deviation of 200 equal sets' means, in units of the deviation that they claim.
	scatter := func(args ...string) float64 {
		input := "iterations=400\nstandin_run_offset=0.5\n" + hero
		for i := range 200 {
			input += "profileset.s" + strconv.Itoa(i) + "=level=80\n"
		}
		var sum, squares, claimed float64
		for _, s := range simulate(t, standinBinary, input, args...).sets(t) {
			sum, squares, claimed = sum+s.Mean/200, squares+s.Mean*s.Mean/200, claimed+s.MeanStdDev/200
		}
		return math.Sqrt(squares-sum*sum) / claimed
	}
	assert.InEpsilon(t, math.Hypot(0.5, 0.1)/0.1, scatter(), 0.3)
	assert.InEpsilon(t, 1, scatter("override.target_health=1000000"), 0.3)
}
