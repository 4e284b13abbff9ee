package intake

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/settings"
	"github.com/simfleet/simfleet/internal/domain/sim"
)

const twoSets = "profileset.a=gear_haste_rating=1\nprofileset.b=gear_haste_rating=2\n"

func draftSmart(t *testing.T, text string, cfg settings.Settings) (*sim.Record, *Accepted, string) {
	t.Helper()
	a, err := New(nil, nil).Read(t.Context(), strings.NewReader("rime=Hero\nlevel=80\n"+text), cfg)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, a.Close()) })
	r, notices := Draft("id", sim.Options{Smart: true}.WithDefaults(), a, cfg, time.Now())
	return r, a, strings.Join(notices, "\n")
}

func TestTheBaselineStartsBesideTheRace(t *testing.T) {
	cfg := settings.Default()
	r, _, notices := draftSmart(t, twoSets, cfg)
	assert.Empty(t, notices)
	assert.False(t, r.Round.Last)
	require.Len(t, r.Todo, 2)
	assert.Equal(t, []sim.Work{{Baseline: r.Todo[0].Baseline}, {Span: sim.Span{Hi: 2}}}, r.Todo)

	cfg.Rollout = 0
	whole, _, _ := draftSmart(t, twoSets, cfg)
	assert.True(t, whole.Input.Whole)
	full := &sim.Baseline{Units: float64(sim.ExpectedIterations(1_000_000, whole.Options.TargetError) + sim.StartCost)}
	assert.Equal(t, []sim.Work{{Baseline: full, Span: sim.Span{Hi: 2}}}, whole.Todo)
}

func TestADeterministicSimRacesWhateverTheStages(t *testing.T) {
	cfg := settings.Default()
	cfg.Stages = []float64{1, 0.2}
	staged, _, _ := draftSmart(t, twoSets, cfg)
	assert.Equal(t, 1.0, staged.Round.TargetError)
	r, _, _ := draftSmart(t, twoSets+"deterministic=1\n", cfg)
	assert.Zero(t, r.Round.TargetError)
	assert.Equal(t, []sim.Work{{Span: sim.Span{Hi: 2}}}, r.Todo)
}

func TestASmartSimSaysWhereItDeparts(t *testing.T) {
	for want, c := range map[string]struct {
		text  string
		plain bool
	}{
		"has no sets":           {"", true},
		"profileset_controller": {twoSets + "profileset_controller=min_player_stat,stat=haste,amount=1\n", true},
		"no deaths":             {twoSets + "profileset_metric=deaths\n", true},
		"own iterations":        {twoSets + "profileset.b+=iterations=5\n", false},
		"baseline's error":      {twoSets + "profileset_metric=dtps\ncalculate_scale_factors=1\n", false},
	} {
		r, _, notices := draftSmart(t, c.text, settings.Default())
		assert.Contains(t, notices, want)
		assert.Equal(t, c.plain, r.Round.Beyond == 0, "only a race expects later rounds: %s", want)
	}
}

func TestARetryKeepsTheRoundUnlessNoSetHasWorked(t *testing.T) {
	first, a, _ := draftSmart(t, twoSets, settings.Default())
	ended := first.Clone()
	ended.State, ended.Todo, ended.Tally = sim.Failed, nil, sim.Totals{Bad: 2}
	later := ended.Submitted.Add(time.Hour)
	again := Revive(ended, a.Input, later)
	assert.Equal(t, later, again.Submitted)
	assert.Equal(t, first.Round, again.Round)
	assert.Equal(t, first.Todo, again.Todo)

	ended.Tally.Proven, ended.Round = true, sim.Round{Number: 3, Plan: "hash"}
	assert.Equal(t, ended.Round, Revive(ended, a.Input, later).Round)
}

func TestTheRolloutTakesItsShareOfIDsAndOnlyGrows(t *testing.T) {
	in := 0
	for i := range 2000 {
		id := "sim-" + strconv.Itoa(i)
		require.False(t, rolledOut(id, 0))
		require.True(t, rolledOut(id, 100))
		if rolledOut(id, 25) {
			in++
			require.True(t, rolledOut(id, 26))
		}
	}
	assert.InDelta(t, 500, in, 60)
}
