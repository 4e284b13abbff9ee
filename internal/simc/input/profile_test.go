package input_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
)

func TestAProfileKnowsWhereItsActorsStart(t *testing.T) {
	for text, want := range map[string]input.Profile{
		"loa=paku mage=Hero level=80 covenant=kyrian enemy=Boss":        {Starts: []int{1, 4}},
		"enemy=Boss mage=Hero spec=frost profileset.A=level=1":          {Starts: []int{0, 1}, Main: 1},
		"mage=Old name=Hero covenant=kyrian copy=Twin":                  {Starts: []int{0, 3}},
		"mage=Hero mage=Other pet=wolf profileset_main_actor_index=1\n": {Starts: []int{0, 1, 2}, Main: 1},
	} {
		p := read(t, text).Profile([]string{"Hero"}, 1000)
		require.NotNil(t, p, text)
		want.Lines = p.Lines
		assert.Equal(t, want, *p, text)
	}
	assert.Nil(t, read(t, "mage=Hero level=80").Profile([]string{"Hero"}, 12), "a base over the limit")
}

func TestCaptionsComeFromTheCommentAboveAnOption(t *testing.T) {
	captions, err := input.Captions(strings.NewReader(strings.Join([]string{
		"# WoW 12.0.7, TOC 1200", "level=90",
		"# Saved Loadout: M+", "# talents=CEkA",
		"# Keeper's Box (298)\r", "trinket1=,id=1,bonus_id=2/3\r",
		"# Old Hood (250)", "# head=,id=4",
		"### Combo 22", "neck=,id=5",
		"# Prism 2000 298", `profileset."A=B"+=trinket2=,id=6`,
		"# Again 298", `profileset.C+=trinket1=,id=6`,
		"# Band 639 - Palace - Queen", `profileset."1/2/raid"+=finger1=band,id=7`,
		"# Apart (100)", "", "feet=,id=8",
		"# Long (100)", "legs=,id=9," + strings.Repeat("x", 10_000),
	}, "\n")))
	require.NoError(t, err)
	assert.Equal(t, []input.Caption{
		{Value: "CEkA", Name: "M+"},
		{Value: ",id=1,bonus_id=2/3", Name: "Keeper's Box", Level: "298"},
		{Value: ",id=4", Name: "Old Hood", Level: "250"},
		{Value: ",id=6", Name: "Prism 2000", Level: "298"},
		{Value: "band,id=7", Name: "Band", Level: "639"},
	}, captions)
}

func TestCaptionsAreBounded(t *testing.T) {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "# Hat (100)\nhead=,id=%01000d\n", i)
	}
	captions, err := input.Captions(strings.NewReader(text.String()))
	require.NoError(t, err)
	assert.InDelta(t, 512, len(captions), 12)
}
