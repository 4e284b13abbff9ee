package task

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/domain/stats"
	"github.com/simfleet/simfleet/internal/node/bundle"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const (
	scenarioHero = "rime=Hero\nlevel=80\nactions=frost_bolt\n"
	bossFight    = "desired_targets=1\n"
	packFight    = "desired_targets=5\nmax_time=30\n"
	bossAndPack  = "scenario.boss=desired_targets=1\nscenario.pack=desired_targets=5\nscenario.pack+=max_time=30\nscenario_weight.boss=3\n"
)

// trueScore is the score of an option under bossAndPack, and its gain in each fight, from bare runs that know nothing of scenarios.
func trueScore(mean func(options string) float64, option string) (score float64, gains []float64) {
	for _, fight := range []string{bossFight, packFight} {
		gains = append(gains, 100*(mean(fight+option+"\n")/mean(fight)-1))
	}
	return 0.75*gains[0] + 0.25*gains[1], gains
}

// standInMean gives the hero's mean with some options, to about 0.02%.
func standInMean(engine engineRun) func(options string) float64 {
	known := map[string]float64{}
	return func(options string) float64 {
		if known[options] == 0 {
			sample, _ := engine([]byte(scenarioHero + options + "iterations=40000\nreport_details=0\n")).Baseline("dps")
			known[options] = sample.Mean
		}
		return known[options]
	}
}

func TestScenarios(t *testing.T) {
	engine := engineAt(t, testenv.Binary(t, "simc-standin"))
	mean := standInMean(engine)
	var sets, actors, choices, winner string
	best, split := math.Inf(-1), false
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		sets += fmt.Sprintf("profileset.%s=flask=%[1]s\n", name)
		actors += fmt.Sprintf("copy=%s,Hero\nflask=%[1]s\n", name)
		choices += fmt.Sprintf("choice.flask.%s=flask=%[1]s\n", name)
		score, gains := trueScore(mean, "flask="+name)
		if split = split || gains[0]*gains[1] < 0; score > best {
			best, winner = score, name
		}
	}
	require.True(t, split, "some set should win one fight and lose the other")
	run := func(t *testing.T, text string, options sim.Options) ranking.Summary {
		summary, err := runSolo(t, engine, scenarioHero+bossAndPack+text, options).Ranking(10)
		require.NoError(t, err)
		return summary
	}
	assertTrue := func(t *testing.T, row ranking.Row, flask string) {
		score, gains := trueScore(mean, "flask="+flask)
		assert.InDelta(t, score, row.Gain, 3*row.GainError, row.Name)
		for i, in := range row.InScenarios() {
			assert.InDelta(t, gains[i], in.Gain, 3*in.GainError, row.Name)
		}
	}

	smart := sim.Options{Smart: true, TargetError: 0.08}
	for _, kind := range []struct {
		name, text string
		options    sim.Options
	}{
		{"sets to a target error", sets, sim.Options{TargetError: 0.08}},
		{"a race", sets, smart},
		{"a race of actors", "single_actor_batch=1\n" + actors, smart},
		{"actors to a target error", "single_actor_batch=1\n" + actors, sim.Options{TargetError: 0.08}},
		{"a search", choices, smart},
		{"a fight that the base sets below an enemy", sets + "enemy=Boss\ndesired_targets=1\n", smart},
	} {
		t.Run(kind.name, func(t *testing.T) {
			summary := run(t, kind.text, kind.options)
			first := summary.Top[0]
			if summary.Search != nil {
				assert.Equal(t, []string{"flask." + winner}, summary.Search.Best)
			} else {
				assert.Equal(t, winner, first.Name)
			}
			assertTrue(t, first, winner)
			// 2,400 iterations reach the error. The errors shown are wider now and then, when the runs seem to have an offset.
			for _, row := range []ranking.Row{first, *summary.Baseline} {
				assert.Greater(t, row.Iterations, 1800, row.Name)
				assert.Less(t, percentError(row), 0.4, row.Name)
			}
			assert.InEpsilon(t, math.Hypot(percentError(first), percentError(*summary.Baseline)), first.GainError, 0.05, "the baselines' error is in the score's")
			assert.Equal(t, []ranking.Scenario{{Name: "boss", Weight: 0.75}, {Name: "pack", Weight: 0.25}}, summary.Scenarios)
		})
	}

	t.Run("fixed iterations go where the score is least certain, and every file has the score", func(t *testing.T) {
		merged := runSolo(t, engine, scenarioHero+bossAndPack+sets, sim.Options{Iterations: 4000})
		summary, err := merged.Ranking(10)
		require.NoError(t, err)
		for _, row := range append(summary.Top, *summary.Baseline) {
			assert.InDelta(t, 4000, row.Iterations, 40)
			assert.InDelta(t, 3000, row.InScenarios()[0].Iterations, 300, "both fights are as noisy, so the weights decide")
		}
		var text bytes.Buffer
		require.NoError(t, merged.WriteJSON(&text))
		var data struct {
			Sim struct {
				Players []struct {
					Data struct{ DPS struct{ Mean float64 } } `json:"collected_data"`
				}
				Profilesets struct {
					Results []struct {
						Mean     float64
						Simfleet struct {
							Score     float64
							Scenarios []ranking.InScenario
						}
					}
				}
			}
		}
		require.NoError(t, json.Unmarshal(text.Bytes(), &data))
		text.Reset()
		require.NoError(t, merged.WriteRankingCSV(&text))
		lines, err := csv.NewReader(&text).ReadAll()
		require.NoError(t, err)
		for place, row := range summary.Top {
			assertTrue(t, row, row.Name)
			entry := data.Sim.Profilesets.Results[place]
			assert.InDelta(t, row.Gain, 100*(entry.Mean/data.Sim.Players[0].Data.DPS.Mean-1), 1e-9, "a tool that reads only means finds the score")
			assert.Equal(t, row.Gain, entry.Simfleet.Score)
			assert.Equal(t, row.InScenarios(), entry.Simfleet.Scenarios)
			assert.Equal(t, []string{"pack:gain_percent", fmt.Sprint(row.InScenarios()[1].Gain)}, []string{lines[0][19], lines[place+2][19]})
		}
	})

	t.Run("a search of a space that is too large to list", func(t *testing.T) {
		text, want := choices, []string{"flask." + winner}
		for _, stat := range []string{"agility", "strength", "haste_rating", "mastery_rating"} {
			for _, amount := range []int{100, 200, 300} {
				text += fmt.Sprintf("choice.%s.%d=gear_%[1]s=%[2]d\n", stat, amount)
			}
			want = append(want, stat+".300")
		}
		found := run(t, text, smart).Search
		assert.Equal(t, want, found.Best)
		assert.Less(t, found.Simulated, 1000)
	})

	t.Run("where lower is better, a gain is a lower figure", func(t *testing.T) {
		summary := run(t, "role=tank\nprofileset_metric=dtps\n"+sets, sim.Options{Iterations: 500})
		first, base := summary.Top[0], summary.Baseline.InScenarios()
		assert.Greater(t, first.Gain, summary.Top[4].Gain)
		assert.InDelta(t, 100*(1-first.InScenarios()[1].Mean/base[1].Mean), first.InScenarios()[1].Gain, 1e-9)
	})

	t.Run("a scenario of no weight is measured, and does not count", func(t *testing.T) {
		first := run(t, "scenario_weight.pack=0\n"+sets, smart).Top[0]
		assert.Equal(t, first.InScenarios()[0].Gain, first.Gain)
		assert.Less(t, 3*first.InScenarios()[1].Iterations, first.Iterations)
		assert.Positive(t, first.InScenarios()[1].GainError)
	})
}

func TestTheBoardRanksByTheScore(t *testing.T) {
	w := watch(t, 3, bossAndPack)
	inPack := map[string]int{"s-1": 1, "s0": 1, "s1": 1}
	w.finish(100, map[int]float64{-1: 100}, bundle.Verdict{Unchanged: []string{"s-1"}})
	w.finish(100, map[int]float64{-1: 1000, 0: 1200, 1: 1000}, bundle.Verdict{Unchanged: []string{"s-1"}, Scenarios: inPack})
	w.finish(100, map[int]float64{0: 100, 1: 110, 2: 500}, bundle.Verdict{})
	leaders, err := w.board.Leaders(t.Context(), w.record)
	require.NoError(t, err)
	require.Len(t, leaders.Top, 2, "s2 has run in one scenario only")
	assert.Equal(t, "s1", leaders.Top[0].Name)
	assert.InDeltaSlice(t, []float64{100, 107.5, 105}, []float64{leaders.Baseline.Mean, leaders.Top[0].Mean, leaders.Top[1].Mean}, 1e-9)
}

// scoreCoverage repeats a plain and a smart sim, and prints how often the 95% interval of the set "x" holds its true score.
func scoreCoverage(b *testing.B, engine engineRun, text string, truth float64, repeats int, targetError float64) {
	for name, options := range map[string]sim.Options{"plain": {Iterations: 1000}, "smart": {Smart: true, TargetError: targetError}} {
		var covered int
		var scores, errors stats.Sample
		for range repeats {
			summary, err := runSolo(b, engine, text, options).Ranking(2)
			require.NoError(b, err)
			for _, row := range summary.Top {
				if row.Name != "x" {
					continue
				}
				if math.Abs(row.Gain-truth) <= row.GainError {
					covered++
				}
				scores, errors = scores.Add(stats.Sample{N: 1, Mean: row.Gain}), errors.Add(stats.Sample{N: 1, Mean: row.GainError})
			}
		}
		fmt.Printf("%s: covered %d of %d, mean error ±%.2f, score %.3f ± %.3f, truth %.3f\n", name, covered, repeats, errors.Mean, scores.Mean, scores.Error(), truth)
		assert.GreaterOrEqual(b, covered, repeats*4/5)
	}
}

// BenchmarkScoreCoverage checks the score's error on the stand-in, without an offset and with one. Run it with -benchtime=1x.
func BenchmarkScoreCoverage(b *testing.B) {
	engine := engineAt(b, testenv.Binary(b, "simc-standin"))
	const option = "gear_intellect=50"
	truth, _ := trueScore(standInMean(engine), option)
	for _, offset := range []string{"0", "0.5"} {
		fmt.Printf("offset %s%%\n", offset)
		text := scenarioHero + bossAndPack + "report_details=0\nprofileset.x=" + option + "\nprofileset.worse=gear_intellect=-50\nstandin_run_offset=" + offset + "\n"
		scoreCoverage(b, engine, text, truth, 300, 0.2)
	}
}

// BenchmarkScoreOnAnEngine does the same on a real engine, against separate bare runs. Run it with SIMC=path and -benchtime=1x.
func BenchmarkScoreOnAnEngine(b *testing.B) {
	engine := realEngine(b)
	const option = "gear_haste_rating=400"
	means := map[string]stats.Sample{}
	truth, gains := trueScore(func(options string) float64 {
		// The fight is in the base, and many short runs average the offset out.
		means[options] = meansOf(bareRuns(engine, options, 200, 100))
		return means[options].Mean
	}, option)
	for options, mean := range means {
		fmt.Printf("bare %s: %.2f ± %.2f\n", strings.Join(strings.Fields(options), " "), mean.Mean, mean.Error())
	}
	fmt.Printf("gains: %.2f\n", gains)
	scoreCoverage(b, engine, offsetBase+bossAndPack+"profileset.x="+option+"\nprofileset.worse=actions=frost_bolt\n", truth, 20, 0.8)
}
