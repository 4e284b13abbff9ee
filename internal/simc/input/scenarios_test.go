package input_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
)

const scenarioInput = `mage=Hero
scenario_weight.boss=2.5
scenario.boss=max_time=10
scenario.boss=desired_targets=1
scenario."M+ v1.2+"+=desired_targets=5
scenario."M+ v1.2+"+=max_time=60
scenario.own=
scenario_weight.own=0
enemy=Boss
desired_targets=2
profileset.a=head=crown,id=1
`

func TestScenariosGoIntoEachRunAndSurviveStorage(t *testing.T) {
	accepted := read(t, scenarioInput)
	var text bytes.Buffer
	_, err := accepted.WriteTo(&text)
	require.NoError(t, err)
	stored, err := input.ReadStored(&text)
	require.NoError(t, err)
	ten := input.Precision{Iterations: 10}
	for _, in := range []*input.Input{accepted, stored} {
		assert.Equal(t, []input.Scenario{{Name: "boss", Weight: 2.5}, {Name: "M+ v1.2+", Weight: 1}, {Name: "own"}}, in.Scenarios())
		assert.Equal(t, []string{"mage=Hero", "enemy=Boss", "desired_targets=2"}, pairs(in.Base()))
		// Below the enemy, the base's desired_targets would override the scenario's.
		assert.Equal(t, `item_db_source=local
iterations=1
target_error=0
desired_targets=2
mage=Hero
enemy=Boss
profileset."a"+=desired_targets=5
profileset."a"+=max_time=60
profileset."a"+=head=crown,id=1
profileset."a"+=iterations=10
profileset."a"+=target_error=0
profileset."simfleet#2"+=desired_targets=1
profileset."simfleet#2"+=iterations=10
profileset."simfleet#2"+=target_error=0
`, string(in.Render(input.Chunk{Pieces: []input.Piece{{Scenario: 1, Precision: ten}, {Set: input.Unchanged, Precision: ten}}})))
	}
}

func TestAnInputThatAReleaseStoredHasNoScenarios(t *testing.T) {
	in, err := input.ReadStored(strings.NewReader("mage=Hero\nscenario.boss=desired_targets=1\n"))
	require.NoError(t, err)
	assert.Nil(t, in.Scenarios())
}

func TestBadScenariosAreRefusedWithTheirLine(t *testing.T) {
	const sets, actors = "profileset.a=level=1\n", "single_actor_batch=1\ncopy=Other\n"
	tooMany := ""
	for i := range 8 {
		tooMany += fmt.Sprintf("scenario.%d=\n", i)
	}
	for _, c := range []struct {
		rest, cause string
		line        int
	}{
		{"scenario_weight.bos=2\n" + sets, `scenario "bos", which the input does not have`, 3},
		{"scenario_weight.boss=-1\n" + sets, `cannot be "-1"`, 3},
		{"scenario_weight.boss=NaN\n" + sets, `cannot be "NaN"`, 3},
		{"scenario_weight.boss=3x\n" + sets, `cannot be "3x"`, 3},
		{"scenario_weight.boss=0\n" + sets, "every scenario has the weight 0", 3},
		{"scenario.=max_time=1\n" + sets, "needs a scenario's name", 3},
		{tooMany + sets, "limit of 8 scenarios", 10},
		{"scenario.boss+=raid_events=" + strings.Repeat("x", 128<<10) + "\n" + sets, "limit of 128 KiB", 3},
		{"scenario.boss+=enemy=Add\n" + sets, "can add no actor or enemy", 3},
		{"scenario.boss+=iterations=5\n" + sets, "about the whole sim", 3},
		{"scenario.boss+=save=file\n" + sets, "is not allowed", 3},
		{"scenario.boss+=talents=x\n" + actors, "an option of an actor", 3},
		{"", "the input has none of those", 2},
		{"copy=Other\n", "the input has none of those", 2},
		{"deterministic=1\n" + sets, "deterministic=1", 2},
		{"calculate_scale_factors=1\n" + sets, "stat weights", 2},
		{"profileset_controller=x\n" + sets, "profileset_controller", 2},
		{"profileset_metric=deaths\n" + sets, "deaths", 2},
		{"log=1\n" + actors, "log=1", 2},
	} {
		refused := refusal(t, "mage=Hero\nscenario.boss=max_time=40\n"+c.rest, input.Policy{})
		assert.Contains(t, refused.Cause, c.cause)
		assert.Equal(t, c.line, refused.Line, c.cause)
	}
}
