package merger_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

// withFight gives the synthetic report a fight, abilities, buffs and a timeline.
func withFight(data []byte) []byte {
	data = replaced(data, `"options":{`, `"options":{"fight_style":"HecticAddCleave","max_time":300.0,"vary_combat_length":0.2,"desired_targets":3,`)
	return replaced(data, `"collected_data":{`, `"stats":[{"name":"frost_bolt","type":"damage","compound_amount":25,"num_executes":{"mean":9}},`+
		`{"name":"mend","type":"heal","compound_amount":99}],"stats_pets":{"wolf":[{"name":"bite","type":"damage","compound_amount":75}]},`+
		`"buffs":[{"name":"unused"},{"name":"<b>","uptime":50,"start_count":2}],`+
		`"collected_data":{"compound_dmg":{"mean":100},"timeline_dmg":{"data":[0,1000,500]},"hps":{"mean":40.0,"mean_std_dev":1.0},`)
}

func testTheCards(run pageTest) {
	run("shows the fight, the abilities and the buffs", func(t *testing.T, p page) {
		further := set("a", 1100, 5)
		further.Additional = []figures{{Metric: "Fight Length", Mean: 299}}
		result := merge(t, merger.Sim{Names: []string{"a"}}, chunk(t, 1, withFight(synthetic(t, further)), "a"))
		p.serveWith(result, merger.Page{Submitted: time.Date(2026, 7, 15, 12, 0, 0, 0, time.UTC)})
		p.look("fight")
		assert.Regexp(t, `^HecticAddCleave, 300 s ± 20%, 3 targets\|40.000 ± 1.960\|1120-01 git aaa\|1\d Jul 2026`, p.text("#context dd"))
		assert.Contains(t, p.text("#set-facts > *"), "Fight Length|299.000 (error unknown)")
		assert.Equal(t, "Bite (Wolf)|75.0%|0.0|Frost Bolt|25.0%|9.0|<b>|50.0%|2.0", p.text("#breakdown td:not(.gauge)"))
		const buffs = "#breakdown section:nth-child(2) "
		bar, whole := p.box(buffs+".bar"), p.box(buffs+".plot")
		assert.InDelta(t, (whole.Left+whole.Right)/2, bar.Right, 1)
		assert.Equal(t, "M0,100L50,0L100,50", evaluate[string](p, `document.querySelector("#breakdown .line").getAttribute("d")`))
	})

	run("shows stat weights as bars, and plots as charts", func(t *testing.T, p page) {
		const name = "<img src=x>"
		p.serve(merge(t, merger.Sim{}, rewritten(t, recordedPieces(t)[0], "Example", name)))
		p.look("details")
		assert.Equal(t, []string{"Stat weights of " + name, "Plot of " + name + " over Haste", "Plot of " + name + " over Crit, Haste"}, p.texts(":is(#weights, #plots) h2"))
		assert.Regexp(t, `Int\|\d\.\d{3}\|±\d\.\d{3}\|1\.00`, p.text("#weights td:not(.gauge)"))
		bar, whisker := p.box("#weights .bar"), p.box("#weights .whisker")
		assert.InDelta(t, bar.Right, (whisker.Left+whisker.Right)/2, 1.5)
		assert.Contains(t, p.copied("#weights button"), "Intellect=1.00")
		assert.Equal(t, "Haste added|Points moved from Haste to Crit", p.text("#plots .graph p"))
		assert.Regexp(t, `^M0,46\.\d+L50,50L100,43\.\d+$`, evaluate[string](p, `document.querySelector("#plots .line").getAttribute("d")`), "the middle point is the lowest")
	})

	run("ranks the actors beside the sets", func(t *testing.T, p page) {
		twin := `{"name":"Twin","collected_data":{"dps":{"count":100,"mean":2000.0,"std_dev":20.0,"mean_std_dev":2.0}}}`
		data := replaced(synthetic(t, set("a", 1100, 5)), `}}}],`, `}}},`+twin+`],`)
		p.serve(merge(t, merger.Sim{Names: []string{"a"}}, chunk(t, 1, data, "a")))
		p.look("actors")
		assert.Regexp(t, `^Twin\|2,000.0 ± \d.\d\|\+100.00%\|Hero\|`, p.text("#actors td:not(.gauge)"))
	})
}

func TestAnActorTooLargeForItsBreakdownStillHasAResult(t *testing.T) {
	for _, timeline := range []string{strings.Repeat("1,", 300_000) + "1", `"no number"`} {
		result := merge(t, merger.Sim{}, chunk(t, 1, replaced(withFight(synthetic(t)), "0,1000,500", timeline)))
		html := written(t, result.WriteHTML)
		assert.Contains(t, html, `"fight_style":"HecticAddCleave"`)
		assert.Contains(t, html, `"abilities":[]`)
	}
}

func TestRankingCSVSaysHowFarEachRowCanBeTrusted(t *testing.T) {
	table := func(result *merger.Result) [][]string {
		rows, err := csv.NewReader(strings.NewReader(written(t, result.WriteRankingCSV))).ReadAll()
		require.NoError(t, err)
		return rows
	}
	var shown []string
	rows := table(smallRace(t))
	for _, row := range rows {
		shown = append(shown, strings.Join([]string{row[0], row[1], row[2], row[3], row[5], row[7], row[9], row[10], row[11]}, ","))
	}
	assert.Equal(t, []string{
		"rank,name,state,mark,mean,gain_percent,iterations,last_round,note",
		",Hero,baseline,,1000,,101,,",
		"1,winner,finished,winner,1200,20,101,2,",
		"2,tied,finished,sidegrade,1198,19.8,101,2,",
		"3,behind,finished,,1100,10,101,2,",
		"4,lucky,eliminated,,1210,21,101,1,",
		"5,poor,eliminated,,900,-10,101,1,",
		",broken,failed,,,,,,No such item\nin slot trinket1",
	}, shown)
	assert.InDelta(t, 0.99, decode[float64](t, rows[2][6]), 0.02)
	assert.InDelta(t, 0.48, decode[float64](t, rows[2][8]), 0.02)

	once := set("=1+1", 1100, 0)
	once.Iterations = 1
	assert.Equal(t, []string{"1", "'=1+1", "finished", "winner", "dps", "1100", "", "10", "", "1", "", ""}, table(mergeSets(t, merger.Sim{}, once))[2])
	assert.False(t, merge(t, merger.Sim{}, chunk(t, 1, synthetic(t))).HasRanking())
}
