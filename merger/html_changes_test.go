package merger_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/simc/input"
	"github.com/simfleet/simfleet/merger"
)

// topGear is written as Raidbots and the addon write: a set repeats the items that it does not change.
const topGear = `max_time=60
mage=Hero
potion=weak
talents=icy_flow:1/avalanche:1/cold_snap:1
# Old Hood (280)
head=,id=1,bonus_id=7/8
# Plain Band (280)
finger1=,id=2,enchant_id=10
# Keeper's Puzzle Box (290)
trinket1=,id=3
shoulders=pads,ilevel=200
actions=bolt
# Saved Loadout: Raid
# talents=CEkAxyz
enemy=Boss
profileset_metric=dps

### Combo 1
# Old Hood 280
profileset."Combo 1"+=head=,bonus_id=8/7,id=1
profileset."Combo 1"+=finger1=,id=2,enchant_id=11
# Sun Prism 298
profileset."Combo 1"+=trinket1=,id=4
profileset."Combo 1"+=talents=icy_flow:1/cold_snap:2/wrath_of_winter:1
profileset."Combo 1"+=potion=strong
profileset."Combo 2"+=talents=CEkAxyz
profileset."Combo 2"+=shoulder=pads,ilevel=210
profileset."Combo 20"+=talents+=/avalanche:0/glacier:1
profileset."Combo 20"+=actions+=/nova
profileset."Same"+=trinket1=,id=3
`

// serveInput serves a sim of the text, whose sets rank in their order.
func (p page) serveInput(text string, warnings ...string) {
	in, err := input.Read(strings.NewReader(text), input.Policy{Limits: input.DefaultLimits()})
	require.NoError(p, err)
	captions, err := input.Captions(strings.NewReader(text))
	require.NoError(p, err)
	sim := merger.Sim{Options: in.Lines, Base: in.BaseLines()}
	var sets []entry
	for i := range in.Len() {
		sim.Names, sets = append(sim.Names, in.Name(i)), append(sets, set(in.Name(i), float64(1200-10*i), 5))
	}
	m := merger.New(sim)
	m.Note(nil, warnings)
	require.NoError(p, m.Add(chunk(p, 1, synthetic(p, sets...), sim.Names...)))
	result, err := m.Finish()
	require.NoError(p, err)
	p.serveWith(result, merger.Page{Input: in, Captions: captions})
}

// changes has each change of a list as a line, with a sign before what comes or goes.
func (p page) changes(list string) []string {
	p.Helper()
	return evaluate[[]string](p, `[...document.querySelectorAll(%q)].map(dt =>
		[dt, ...dt.nextSibling.children].map(e => ({INS: "+", DEL: "-"}[e.tagName] ?? "") + e.textContent).join(" | "))`, list+" dt")
}

func testWhatToChange(run pageTest) {
	run("says what a set changes, by name", func(t *testing.T, p page) {
		p.serveInput(topGear)
		p.look("changes")
		best := []string{
			"Ring 1 | Plain Band (280) | enchant: 10 → 11",
			"Trinket 1 | +Sun Prism (298) | -Keeper's Puzzle Box (290)",
			"Talents | +Wrath of Winter | -Avalanche | Cold Snap: rank 1 → 2",
			"Potion | strong | was weak",
		}
		assert.Equal(t, best, p.changes("#best-changes"))
		assert.Equal(t, "Sun Prism (298) · Wrath of Winter · Ring 1 · Potion strong", p.text("#row-0 .gist"))
		for row, want := range map[string][]string{
			"#row-0": best,
			"#row-1": {"Shoulders | +Pads (210) | -Pads (200)", "Talents | +Loadout “Raid” | Copy for the game"},
			"#row-2": {"Talents | +Glacier | -Avalanche", "actions | +nova"},
			"#row-3": {},
		} {
			p.click(row)
			assert.Equal(t, want, p.changes("#set-changes"), row)
			assert.Equal(t, len(want) == 0, p.text("#set-changes-title") == "No change from the baseline", row)
		}
	})

	run("copies the input with a set applied", func(t *testing.T, p page) {
		p.serveInput(topGear)
		assert.Equal(t, `# With the set "Combo 1" applied
max_time=60
mage=Hero
potion=strong
talents=icy_flow:1/avalanche:1/cold_snap:1
# Old Hood (280)
head=,bonus_id=8/7,id=1
finger1=,id=2,enchant_id=11
# Sun Prism (298)
trinket1=,id=4
shoulders=pads,ilevel=200
actions=bolt
talents=icy_flow:1/cold_snap:2/wrath_of_winter:1
enemy=Boss
`, p.copied("#best-actions button"))
		p.click("#row-1")
		assert.Contains(t, p.copied("#set-actions button"), "actions=bolt\ntalents=CEkAxyz\nshoulder=pads,ilevel=210\nenemy=Boss\n")
		assert.Equal(t, "CEkAxyz", p.copied("#set-changes button"))
	})

	run("compares an actor with the baseline through its copies", func(t *testing.T, p page) {
		in, err := input.Read(strings.NewReader("mage=Hero potion=weak copy=Fast gear_haste_rating=9 copy=Other,Hero food=cake copy=Both,Fast potion=strong max_time=9"),
			input.Policy{Limits: input.DefaultLimits()})
		require.NoError(t, err)
		both := `{"name":"Both","collected_data":{"dps":{"count":100,"mean":1200.0,"std_dev":20.0,"mean_std_dev":2.0}}}`
		data := replaced(synthetic(t), `}}}],`, `}}},`+both+`],`)
		p.serveWith(merge(t, merger.Sim{}, chunk(t, 1, data)), merger.Page{Input: in})
		assert.Equal(t, "Both|Hero", p.text(listedNames))
		assert.Equal(t, []string{"Potion | strong | was weak", "Gear Haste Rating | 9"}, p.changes("#best-changes"))
	})

	run("keeps the input's text as text", func(t *testing.T, p page) {
		const text = "</script><b>x"
		p.serveInput("mage=Hero\n# " + text + " (100)\nprofileset.A=head=,id=1\nprofileset.A+=potion=" + text)
		assert.Equal(t, []string{"Head | +" + text + " (100)", "Potion | " + text}, p.changes("#best-changes"))
	})

	run("shows the options alone if the base is too large", func(t *testing.T, p page) {
		p.serveInput("mage=Hero\n" + strings.Repeat("actions+=/"+strings.Repeat("a", 1000)+"\n", 1100) + "profileset.A=potion=strong")
		assert.Equal(t, "potion=strong", p.text("#set-options, #best-changes, #best-actions, #set-changes-title"))
	})
}
