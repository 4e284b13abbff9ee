package strategy

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/input"
)

func specOf(t *testing.T, text string, o sim.Options) Spec {
	t.Helper()
	in, err := input.Read(strings.NewReader(text), input.Policy{})
	require.NoError(t, err)
	spec := Spec{Input: in, Options: o.WithDefaults()}
	spec.Name = Choose(spec)
	return spec
}

// firstQuarter returns what SimC is given for the first quarter of an input's baseline.
func firstQuarter(t *testing.T, text string) []string {
	t.Helper()
	spec := specOf(t, text, sim.Options{})
	start := For(spec).Start()
	whole := start.Work[0].Baseline
	require.Zero(t, whole.Slices.Len()%4)
	part, _ := whole.Cut(whole.Slices.Len() / 4)
	return strings.Fields(string(spec.Input.Render(For(spec).Chunk(start.Round, nil, sim.Work{Baseline: part}))))
}

func TestAPartOfTheBaselineHasItsShareOfThePrecisionAndASeedOfItsOwn(t *testing.T) {
	assert.Equal(t, []string{"item_db_source=local", "iterations=500", "rime=Hero", "seed=7", "seed=0"},
		firstQuarter(t, "rime=Hero\niterations=2000\nseed=7\n"))
	assert.Subset(t, firstQuarter(t, "rime=Hero\niterations=800\ntarget_error=0.01\n"), []string{"iterations=200", "target_error=0.02"})

	plot := firstQuarter(t, "rime=Hero\niterations=40\ndps_plot_stat=haste\ndps_plot_iterations=4000\ndps_plot_target_error=0.1\n")
	assert.Contains(t, plot, "iterations=25")
	assert.Equal(t, []string{"dps_plot_iterations=1000", "dps_plot_target_error=0.2"}, plot[len(plot)-2:])
}

func TestABaselineStaysWholeIfItsRunsWouldRepeatOrAnEarlierReleaseBeganIt(t *testing.T) {
	const hero = "rime=Hero\niterations=10000\n"
	spec := specOf(t, hero, sim.Options{})
	assert.True(t, spec.Baseline(10_000).Splittable())
	spec.Name = ""
	assert.False(t, spec.Baseline(10_000).Splittable())
	assert.False(t, specOf(t, hero+"deterministic=1\n", sim.Options{}).Baseline(10_000).Splittable())
}
