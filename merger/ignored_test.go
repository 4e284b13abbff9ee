package merger_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

func TestAWarningAboutAnUnknownOptionNamesItsSets(t *testing.T) {
	sets := [][]string{
		{"level=80", "head=hat,id=1", "actions=use_item,name=hat"},
		{"hast=1"}, {"hast=2"}, {"hast=3"}, {"level=70", "hast=4"},
		{`head="red hat,idd=1/2"`},
		{"actions+=/frost_bolt,name=x/cold_snap"},
		{"raid_events=/adds,id=3"},
	}
	sim := merger.Sim{
		Options: optionsOf(func(set int) []string { return sets[set] }),
		Base:    optionsOf(func(int) []string { return []string{"level=60", "rime=Hero"} })(0),
	}
	var results []entry
	for i := range sets {
		sim.Names, results = append(sim.Names, fmt.Sprint(i)), append(results, set(fmt.Sprint(i), float64(100-i), 1))
	}
	const aboveTheActor = "Warning: Unknown option 'level' with value '60', ignoring"
	m := merger.New(sim)
	m.Note(nil, []string{
		aboveTheActor,
		"Warning: Unknown option 'hast' with value '1', ignoring",
		"Warning: Unknown item option 'idd' with value '1/2' for 'Hero' slot 'head', ignoring",
		"Player 'Hero' Action 'frost_bolt' unknown option 'name' with value 'x', ignoring.",
		"Warning: Unknown raid event 'adds' option 'id' with value '3', ignoring",
	})
	require.NoError(t, m.Add(chunk(t, 1, synthetic(t, results...), sim.Names...)))
	result, err := m.Finish()
	require.NoError(t, err)

	summary := result.Summary(len(sets))
	assert.Equal(t, []string{
		aboveTheActor,
		`The sets "1", "2", "3" and 1 more ran without the option "hast", which SimC does not know.`,
		`The set "7" ran without the option "id", which SimC does not know.`,
		`The set "5" ran without the option "idd", which SimC does not know.`,
		`The set "6" ran without the option "name", which SimC does not know.`,
	}, summary.Warnings)
	require.Len(t, summary.Top, len(sets))
	for i, row := range summary.Top {
		assert.Equal(t, i > 0, row.OptionIgnored, row.Name)
	}
}
