package task

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// tank has a figure other than 0 in nearly every metric of the real engine.
const tank = `max_time=20
xavian=Hero
level=80
role=tank
gear_strength=1000
gear_intellect=1000
gear_stamina=2000
gear_armor=1000
gear_crit_rating=300
actions=solar_blades/brilliant_flash_heal/sun_strike
`

const equalSets = "profileset.same=level=80\nprofileset.again=level=80\n"

func rankSolo(t testing.TB, engine engineRun, text string, options sim.Options) ranking.Summary {
	summary, err := runSolo(t, engine, text, options).Ranking(math.MaxInt)
	require.NoError(t, err)
	return summary
}

func TestRankingByOtherMetrics(t *testing.T) {
	const hero = "rime=Hero\nlevel=80\nrole=tank\nactions=frost_bolt\n"
	engine := engineAt(t, testenv.Binary(t, "simc-standin"))
	plain, smart := sim.Options{Iterations: 500}, sim.Options{Smart: true, TargetError: 0.5}

	t.Run("every figure has an error, and an equal set is close to the baseline", func(t *testing.T) {
		for _, metric := range []string{"dpse", "dtps", "dmg_taken", "time"} {
			actors := "single_actor_batch=1\n" + hero + "copy=Twin\n"
			for _, text := range []string{hero + equalSets, "statistics_level=1\n" + hero + equalSets, actors} {
				for _, options := range []sim.Options{plain, smart} {
					s := rankSolo(t, engine, text+"profileset_metric="+metric+"\n", options)
					require.Len(t, s.Top, 2)
					for _, row := range append(s.Top, *s.Baseline) {
						assert.Positive(t, row.Error, "%s of %s in %q", metric, row.Name, text)
						assert.LessOrEqual(t, math.Abs(row.Gain), 3*row.GainError, "%s of %s in %q", metric, row.Name, text)
					}
				}
			}
		}
	})

	t.Run("the baseline's dtps is measured as a set's", func(t *testing.T) {
		s := rankSolo(t, engine, hero+equalSets+"profileset_metric=dtps\n", plain)
		assert.InEpsilon(t, s.Top[0].Error, s.Baseline.Error, 0.4, "damage over the mean length varies far more")
	})

	t.Run("a set with none of what is bad is ranked, and keeps its further metrics", func(t *testing.T) {
		result := runSolo(t, engine, hero+equalSets+"profileset_metric=deaths,dps\n", smart)
		s, err := result.Ranking(2)
		require.NoError(t, err)
		assert.Empty(t, s.Failed)
		require.Len(t, s.Top, 2)
		assert.Zero(t, s.Top[0].Mean)
		var data bytes.Buffer
		require.NoError(t, result.WriteJSON(&data))
		assert.Regexp(t, `"metric":\s*"Deaths"`, data.String())
		assert.Regexp(t, `"profileset_metric":\s*"deaths"`, data.String())
		assert.Equal(t, 2, strings.Count(data.String(), `"Damage per Second"`))
		assert.NotContains(t, data.String(), "Fight Length")
	})

	t.Run("actors whose metric is missing get no verdict", func(t *testing.T) {
		s := rankSolo(t, engine, "profileset_metric=dtps\n"+hero+"rime=Mage\nlevel=80\nactions=frost_bolt\n", plain)
		assert.Empty(t, s.Verdict)
		assert.Contains(t, strings.Join(s.Warnings, "\n"), "only for tanks")
	})

	t.Run("a sim that stops short of the input's target error says so", func(t *testing.T) {
		s := rankSolo(t, engine, hero+equalSets+"iterations=50\ntarget_error=0.01\n", sim.Options{})
		assert.Contains(t, s.Warnings[0], "short of its target error of 0.01% for the baseline and 2 of the 2 sets")
	})
}

// differs reports whether a row's gain is beyond its error, which a reader takes for better or worse.
func differs(row ranking.Row) bool {
	return !row.GainErrorUnknown && math.Abs(row.Gain) > row.GainError
}

// BenchmarkEqualSets counts, on a real engine and for each metric, how often a set that changes nothing is
// shown as better or worse, and how often the verdict is to change. Run it with SIMC=path and -benchtime=1x.
func BenchmarkEqualSets(b *testing.B) {
	const repeats, allowed = 100, 10
	engine := realEngine(b)
	// The actor casts no absorb, so aps is 0 and SimC reports no set. haps is the sum of that and hps.
	for _, metric := range strings.Fields("dps dpse prioritydps raid_dps hps hpse haps htps dtps dmg_taken deaths time") {
		text := tank + equalSets + "profileset_metric=" + metric + "\n"
		if metric == "deaths" {
			text += "infinite_health=0\ngear_stamina=100\nmax_time=30\nactions=solar_blades/sun_strike\n" // no healing, so it dies
		}
		for _, options := range []sim.Options{{Iterations: 100}, {Smart: true, TargetError: 2, Iterations: 1000}} {
			b.Run(fmt.Sprintf("%s/smart=%t", metric, options.Smart), func(b *testing.B) {
				differed, changed := 0, 0
				for range repeats {
					s := rankSolo(b, engine, text, options)
					require.Len(b, s.Top, 2)
					require.True(b, ranking.HasGains(s.Baseline))
					for _, row := range s.Top {
						require.False(b, row.GainErrorUnknown && metric != "deaths") // which may all come at one time
						if row.Name == "same" && differs(row) {
							differed++
						}
					}
					if !s.KeepBaseline {
						changed++
					}
				}
				fmt.Printf("%s, smart=%t: better or worse %d, told to change %d of %d\n", metric, options.Smart, differed, changed, repeats)
				assert.LessOrEqual(b, max(differed, changed), allowed)
			})
		}
	}
}

// BenchmarkEqualSetsDroppedEarly is the same count for sets that a large race drops after a few iterations.
func BenchmarkEqualSetsDroppedEarly(b *testing.B) {
	const sets = 1500
	text := []byte(tank + "profileset.better=gear_strength=3000\nprofileset.better+=gear_intellect=3000\n")
	for i := range sets {
		text = fmt.Appendf(text, "profileset.same%d=level=80\n", i)
	}
	s := rankSolo(b, realEngine(b), string(text), sim.Options{Smart: true, TargetError: 0.3})
	differed := 0
	for _, row := range s.Top[1:] {
		if differs(row) {
			differed++
		}
	}
	fmt.Printf("better or worse %d of %d, the last after %d iterations\n", differed, sets, s.Top[sets].Iterations)
	assert.LessOrEqual(b, differed, sets/10)
}
