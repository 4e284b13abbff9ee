package task

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func percentError(row ranking.Row) float64 { return 100 * row.Error / row.Mean }

func TestSimsOnAnEngineWithAnOffset(t *testing.T) {
	const hero, sets = "rime=Hero\nlevel=80\nactions=frost_bolt\n", "profileset.a=gear_intellect=100\nprofileset.b=gear_intellect=900\n"
	const offset = "standin_run_offset=2\n"
	engine := engineAt(t, testenv.Binary(t, "simc-standin"))
	run := func(t *testing.T, text string, options sim.Options) ranking.Summary {
		summary, err := runSolo(t, engine, text, options).Ranking(2)
		require.NoError(t, err)
		return summary
	}

	t.Run("fixed iterations stay as they are, and a notice gives the offset", func(t *testing.T) {
		for _, text := range []string{hero + offset, hero + offset + sets} {
			summary := run(t, text, sim.Options{Iterations: 8000})
			assert.Contains(t, strings.Join(summary.Warnings, "\n"), "a run on one thread is off by")
			for _, row := range append(summary.Top, *summary.Baseline) {
				assert.Equal(t, 8000, row.Iterations, row.Name)
				assert.Greater(t, percentError(row), 0.2, "SimC claims under 0.1%")
			}
		}
	})

	t.Run("a smart sim takes its winner and its baseline to the final error", func(t *testing.T) {
		summary := run(t, hero+offset+sets, sim.Options{Smart: true, TargetError: 0.8})
		for _, row := range []ranking.Row{summary.Top[0], *summary.Baseline} {
			assert.LessOrEqual(t, percentError(row), 0.8, row.Name)
			assert.Greater(t, row.Iterations, 300, "without an offset, 100 would do")
		}
	})

	t.Run("a smart sim's baseline reaches the final error in the ranked metric", func(t *testing.T) {
		const tank = hero + "role=tank\nprofileset_metric=dmg_taken\n"
		for _, text := range []string{tank, tank + sets} {
			summary := run(t, text, sim.Options{Smart: true, TargetError: 0.2})
			assert.LessOrEqual(t, percentError(*summary.Baseline), 0.2)
			assert.Positive(t, summary.Baseline.Error)
			assert.NotContains(t, strings.Join(summary.Warnings, "\n"), "DPS only")
		}
	})
}
