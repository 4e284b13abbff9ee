package input_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/domain/choice"
	"github.com/simfleet/simfleet/internal/simc/input"
)

const searchInput = `mage=Hero
head=cap,id=9
choice_cost.icy_flow.on=points:2/tier3:1
choice.head.Crown=head=crown,id=1
choice.icy_flow.on=talents+=/icy_flow:1
choice.head."M+ v1.2+"+=head=old
choice.head.Hood=head=replaced
choice.head.Hood=head=hood,id=2
choice.head.Hood+=enchant_haste_rating=20
choice.head.Hood+=iterations=5
choice_limit.points=14
choice_limit.tier3=1
choice_start=talents=
enemy=Boss
profileset_metric=dps
`

func readSearch(text string) (*input.Input, error) {
	return input.Read(strings.NewReader(text), input.Policy{})
}

func TestChoicesBecomeASpaceAndSurviveStorage(t *testing.T) {
	in, err := readSearch(searchInput)
	require.NoError(t, err)
	assert.Contains(t, in.Notices()[0], "iterations")
	var flat bytes.Buffer
	_, err = in.WriteTo(&flat)
	require.NoError(t, err)
	stored, err := input.ReadStored(&flat)
	require.NoError(t, err)
	require.Equal(t, in.Space(), stored.Space())

	space := stored.Space()
	assert.Equal(t, "8", space.Count().String())
	assert.Len(t, slices.Collect(space.All()), 8)
	assert.Equal(t, "head.M+ v1.2+, icy_flow", space.Describe(choice.Combination{2, 1}))
	assert.Equal(t, []choice.Cost{{Limit: 0, Amount: 2}, {Limit: 1, Amount: 1}}, space.Groups[1].Costs(1))

	sets := stored.WithCombinations([]choice.Combination{nil, {3, 1}})
	text := string(sets.Render(input.Chunk{Pieces: []input.Piece{{Set: 1, Precision: input.Precision{Iterations: 9}}}}))
	assert.NotContains(t, text, "choice")
	assert.Contains(t, strings.ReplaceAll(text, `profileset."Combination 1"+=`, ""), "talents=\ntalents+=/icy_flow:1\nhead=hood,id=2\nenchant_haste_rating=20\niterations=9\n")

	var best, worn strings.Builder
	require.NoError(t, sets.WriteApplied(&best, 1, []string{"Hero"}))
	assert.Equal(t, "mage=Hero\nhead=cap,id=9\ntalents=\ntalents+=/icy_flow:1\nhead=hood,id=2\nenchant_haste_rating=20\nenemy=Boss\n", best.String())
	require.NoError(t, sets.WriteApplied(&worn, 0, []string{"Hero"}))
	assert.Equal(t, "mage=Hero\nhead=cap,id=9\nenemy=Boss\n", worn.String())
}

func TestChoicesThatTheFirstReleaseStoredStayInTheBase(t *testing.T) {
	in, err := input.ReadStored(strings.NewReader("mage=Hero\nchoice.a.b=c=d\nprofileset.\"x\"+=level=1\n"))
	require.NoError(t, err)
	assert.Nil(t, in.Space())
	assert.Len(t, in.Base(), 2)
}

func TestABadSearchIsRefusedWithItsLine(t *testing.T) {
	var manyGroups strings.Builder
	for i := range 128 {
		fmt.Fprintf(&manyGroups, "choice.g%d.on=level=1\n", i)
	}
	for text, want := range map[string]struct {
		line  int
		cause string
	}{
		"choice_cost.hed.Crown=points:1":           {4, `group "hed"`},
		"choice_cost.head.Crwn=points:1":           {4, `choice "Crwn"`},
		"choice_cost.head.Crown=points":            {4, "is not a cost"},
		"choice_cost.head.Crown=points:1.5":        {4, "is not a cost"},
		"choice_cost.head.Crown=pts:1":             {4, "which is not set"},
		"choice_cost.head.Crown=points:4":          {4, "no combination could take it"},
		"choice_cost.head.Crown=points:1/points:1": {4, "twice"},
		"choice_limit.points=-1":                   {4, `cannot be "-1"`},
		"choice.head=head=x":                       {4, "both a group and a choice"},
		"profileset.x=level=1":                     {4, "both sets and choices"},
		"choice.head.Hood=save=x":                  {4, "writes files"},
		"choice.head.Hood=choice.a.b=level=1":      {4, "inside a choice"},
		"deterministic=1":                          {2, "deterministic=1"},
		manyGroups.String():                        {131, "128 groups"},
	} {
		_, err := readSearch("mage=Hero\nchoice.head.Crown=head=crown\nchoice_limit.points=3\n" + text)
		var refusal *input.Error
		require.ErrorAs(t, err, &refusal, text)
		assert.Equal(t, want.line, refusal.Line, text)
		assert.Contains(t, refusal.Cause, want.cause)
	}
}
