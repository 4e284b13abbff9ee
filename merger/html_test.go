package merger_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/merger"
)

const (
	listedNames = "#list .name"
	chosenRow   = "#list [aria-selected=true]"
)

// smallRace has a set of every kind.
func smallRace(t testing.TB) *merger.Result {
	names := []string{"lucky", "winner", "tied", "poor", "behind", "broken"}
	first := chunk(t, 1, synthetic(t, set("lucky", 1210, 400), set("poor", 900, 50)), names...)
	second := chunk(t, 2, synthetic(t, set("winner", 1200, 5), set("tied", 1198, 10), set("behind", 1100, 5)), names...)
	second.Round = 2
	return mergeFailed(t, merger.Sim{
		ID: "gear", Names: names, TargetError: 0.4, Elapsed: 3 * time.Minute,
		Options:  optionsOf(func(set int) []string { return []string{fmt.Sprint("trinket1=icy_idol,id=", set), "potion=flask"} }),
		Race:     &merger.Race{Rounds: 2, Top: 1, Eliminated: []int{1, 0, 0, 1, 0, 0}},
		Warnings: []string{"html= was dropped"},
	}, []merger.FailedSet{{Name: "broken", Error: "No such item\nin slot trinket1"}}, first, second)
}

// pageTest runs a subtest in the browser that all of them share.
type pageTest func(name string, test func(*testing.T, page))

func TestThePage(t *testing.T) {
	browser.InEach(t, func(t *testing.T, tab browser.Tab) {
		run := func(name string, test func(*testing.T, page)) {
			t.Run(name, func(t *testing.T) {
				p := page{t, tab}
				p.resize(1280, 900)
				test(t, p)
			})
		}
		testTheRanking(run)
		testOddResults(run)
		testScenarios(run)
		testFindingASet(run)
		testWhatToChange(run)
		testTheCards(run)
	})
}

func testTheRanking(run pageTest) {
	run("shows a race", func(t *testing.T, p page) {
		p.serve(smallRace(t))
		p.look("race")
		assert.Equal(t, verdictOf(t, smallRace(t)), p.text("#verdict"))
		assert.Equal(t, "It reaches 1,200.0 ± 1.0 DPS. 1 sidegrade is as good, within the sim's error.", p.text("#best-note"))
		assert.Equal(t, "1,000.0|± 3.9 DPS", p.text("#baseline .answer > *"))
		assert.Equal(t, "winner|tied|behind|lucky|poor|broken", p.text(listedNames))
		assert.Equal(t, "+20.00%|+19.80%|+10.00%|+21.00%|−10.00%", p.text("#list .gain"))
		assert.Equal(t, "best|sidegrade|out after 1|out after 1|failed", p.text("#list .tag"))
		assert.Equal(t, "Of 6 sets, 3 ran to the end, 2 were dropped once unable to win and 1 failed. "+
			"Finding the best, with a target error of 0.4%, took 505 iterations in 2 rounds.", p.text("#race-note"))
		p.click("#race summary")
		assert.Equal(t, "1|5||2|3|202|2|3||0|3|303|All|5||2|3|505", p.text("#race td"))
		p.look("rounds")
		assert.Equal(t, "broken|No such item\nin slot trinket1", p.text("#failed li > *"))
		assert.Equal(t, "html= was dropped", p.text("#warnings li"))
		assert.Empty(t, p.texts("#stand-in"))
	})

	run("draws bars and whiskers to scale", func(t *testing.T, p page) {
		p.serve(smallRace(t))
		origin := p.box("#row-0 .origin").Left
		percent := (p.box("#row-0 .bar").Right - origin) / 20
		require.Greater(t, percent, 5.0)
		assert.InDelta(t, origin+10*percent, p.box("#row-2 .bar").Right, 1)
		loss, whisker := p.box("#row-4 .bar"), p.box("#row-4 .whisker")
		assert.InDeltaSlice(t, []float64{origin - 10*percent, origin}, []float64{loss.Left, loss.Right}, 1)
		assert.InDelta(t, origin-(10-1.04)*percent, whisker.Right, 1)
	})

	run("searches and filters", func(t *testing.T, p page) {
		p.serve(smallRace(t))
		for query, want := range map[string]string{"WIN": "winner", "icy idol id=3": "poor", "flask b": "behind|broken", ".*": "", "(": ""} {
			p.search(query)
			assert.Equal(t, want, p.text(listedNames), query)
		}
		p.search("nothing")
		assert.Equal(t, "No set matches", p.text("#count, #details"))
		p.search("")
		for filter, want := range map[string]string{"sidegrades": "winner|tied", "finishers": "winner|tied|behind", "upgrades": "winner|tied|behind|lucky"} {
			p.filter(filter)
			assert.Equal(t, want, p.text(listedNames), filter)
		}
		p.click("#race summary")
		p.click("#race button")
		assert.Equal(t, "2 of 6 sets|4|5", p.text("#count, #list .place"))
		assert.Contains(t, p.text("#set-note"), "dropped after round 1 of 2, with 101 iterations: it is close to the winner, but could at best have tied")
		p.click("#row-1")
		assert.Regexp(t, `at 25\.00% ± 0\.8\d% behind the winner, it could not catch up`, p.text("#set-note"))
		p.click("#failed .heading button")
		assert.Equal(t, "broken|trinket1=icy_idol,id=5\npotion=flask", p.text("#set-name, #set-options"))
		assert.Equal(t, "trinket1=icy_idol,id=5\npotion=flask", p.copied("#raw button"))
	})

	run("works by keyboard, and on a phone", func(t *testing.T, p page) {
		p.resize(360, 740)
		p.serve(smallRace(t))
		p.press("/", kb.Backspace) // chromedp types a key's character even if the page has taken the key
		p.press("tie")
		assert.Equal(t, "1 of 6 sets", p.text("#count"))
		p.search("")
		p.press(kb.Enter, kb.ArrowDown, kb.ArrowDown, kb.ArrowUp)
		assert.Equal(t, "tied", p.text(chosenRow+" .name"))
		assert.Equal(t, "row-1", evaluate[string](p, `document.activeElement.getAttribute("aria-activedescendant")`))
		assert.Empty(t, p.texts("#details"))
		p.press(kb.Enter)
		assert.Equal(t, "1,198.0 ± 2.0|+19.80% ± 0.51%|−0.17%|101", p.text("#set-facts dd"))
		browser.SavePicture(t, p.tab, "report-sheet-phone")
		p.press(kb.Tab, kb.Escape)
		assert.Empty(t, p.texts("#details"))
		assert.Equal(t, "list", evaluate[string](p, "document.activeElement.id"))
		p.click("#row-2")
		assert.Equal(t, "behind", p.text("#set-name"))
	})

	run("reaches every set of a list too tall for a browser", func(t *testing.T, p page) {
		p.open(save(t, written(t, manySets(t, 20_500, merger.FailedSet{Name: "Combo 7", Error: "bad"}).WriteHTML)))
		p.look("many")
		assert.Less(t, len(p.texts(listedNames)), 50)
		p.search("ring_07")
		assert.Equal(t, "205 of 20,500 sets|Combo 107", p.text("#count, #set-name"))
		p.search("")

		// Rows this tall make the list as long as that of 1.3 million sets.
		evaluate[bool](p, `(ranking.style.setProperty("--row", "2000px"), list.style.maxHeight = "5000px", dispatchEvent(new Event("resize")))`)
		for _, step := range []struct{ key, name string }{{kb.End, "Combo 7"}, {kb.ArrowUp, "Combo 20500"}, {kb.PageUp, "Combo 20499"}, {kb.Home, "Combo 1"}} {
			evaluate[bool](p, "!list.focus()")
			p.press(step.key)
			assert.Equal(t, step.name, p.text(chosenRow+" .name"))
			row, list := p.box(chosenRow), p.box("#list")
			assert.True(t, row.Top >= list.Top-1 && row.Bottom <= list.Bottom+1, "%s is at %v, outside %v", step.name, row, list)
		}
		evaluate[float64](p, "list.scrollTop = (list.scrollHeight - list.clientHeight) / 2")
		assert.Contains(t, p.texts(listedNames), "Combo 10250")
	})

	run("marks all winners", func(t *testing.T, p page) {
		p.serve(mergeSets(t, merger.Sim{TargetError: 0.1, Race: &merger.Race{Rounds: 1, Top: 3, Eliminated: []int{0, 0, 0, 1}}},
			set("a", 1200, 5), set("b", 1199, 5), set("c", 1100, 5), set("d", 1000, 5)))
		assert.Equal(t, "best|top 3|top 3|out after 1", p.text("#list .tag"))
		assert.Len(t, p.texts("#list .bar.leading"), 3)
	})
}

func verdictOf(t testing.TB, result *merger.Result) string {
	summary, err := result.Ranking(0)
	require.NoError(t, err)
	require.NotEmpty(t, summary.Verdict)
	return summary.Verdict
}

func testOddResults(run pageTest) {
	run("shows an unknown error as unknown", func(t *testing.T, p page) {
		once := set("once", 1100, 0)
		once.Iterations = 1
		p.serve(mergeSets(t, merger.Sim{}, once))
		assert.Equal(t, "1,100.0 (error unknown)|+10.00% (error unknown)|1", p.text("#set-facts dd"))
		assert.Empty(t, p.texts("#list :is(.whisker, .gain.good)"))
	})

	run("keeps users' text as text", func(t *testing.T, p page) {
		for _, text := range []string{`</script><img src=x onerror="throw 1">`, "<!--<script>", `&amp;{{.}}${7}'"\`, "Très " + strings.Repeat("long", 60)} {
			data := replaced(synthetic(t, set(text, 1100, 5)), `"Hero"`, fmt.Sprintf("%q", text))
			p.serve(mergeFailed(t, merger.Sim{
				ID: text, Names: []string{text, text + "!"}, Options: optionsOf(func(int) []string { return []string{text} }),
				Warnings: []string{text},
			}, []merger.FailedSet{{Name: text + "!", Error: text}}, chunk(t, 1, data, text)))
			for _, where := range []string{"h1", "#row-0 .name", ".reason", "#set-name", "#set-options", "#failed li p", "#warnings li"} {
				assert.Equal(t, text, p.text(where), where)
			}
			assert.Contains(t, p.text("footer"), text)
			assert.Contains(t, p.text("#verdict"), text)
		}
		p.look("long-names")

		c := chunk(t, 1, synthetic(t, set("s", 1100, 5)), "s")
		p.serve(merge(t, merger.Sim{Names: []string{"a\x00\x1b\u202e\xff火"}}, c))
		assert.Equal(t, `a\u0000\u001b\u202e`+"\ufffd火", p.text(listedNames))
	})

	run("survives being saved from the browser", func(t *testing.T, p page) {
		p.serve(smallRace(t))
		shown := p.text("main")
		p.open(save(t, "<!doctype html>"+evaluate[string](p, "document.documentElement.outerHTML")))
		assert.Equal(t, shown, p.text("main"))
		p.search("poor")
		assert.Equal(t, "poor", p.text(listedNames))
	})

	run("says when its file is cut off", func(t *testing.T, p page) {
		html := written(t, smallRace(t).WriteHTML)
		require.NoError(t, p.tab.Navigate(save(t, html[:strings.LastIndex(html, `"means"`)])))
		assert.Equal(t, "This file is incomplete. Fetch the report again.", p.text("body"))
	})

	run("draws a lower figure as a gain where lower is better", func(t *testing.T, p page) {
		p.serve(mergeSets(t, merger.Sim{Metric: "time"}, set("slow", 330, 1), set("fast", 270, 1)))
		assert.Equal(t, "fast|270.000|+10.00%|slow|330.000|−10.00%", p.text("#list :is(.name, .mean, .gain)"))
		assert.Contains(t, p.text("#about"), "lower is better")
		assert.Greater(t, p.box("#row-0 .bar").Right, p.box("#row-1 .bar").Right)
	})

	run("draws means if the baseline is unknown", func(t *testing.T, p page) {
		p.serve(mergeSets(t, merger.Sim{Metric: "dtps"}, set("a", 70, 10), set("b", 35, 10)))
		p.look("no-gains")
		assert.Equal(t, "b|35.000|a|70.000", p.text("#list :is(.name, .mean, .gain)"))
		assert.Contains(t, p.text("#baseline"), "SimC reports no dtps")
		short, long := p.box("#row-0 .bar"), p.box("#row-1 .bar")
		assert.InDelta(t, 2, (long.Right-long.Left)/(short.Right-short.Left), 0.02)
	})

	run("says when the best set is no clear answer", func(t *testing.T, p page) {
		p.serve(mergeSets(t, merger.Sim{}, set("a", 1001, 20), set("b", 1000, 20)))
		assert.Contains(t, p.text("#verdict"), "Keep what you have")
		p.serve(mergeSets(t, merger.Sim{}, set("a", 1101, 20), set("b", 1100, 20)))
		assert.Contains(t, p.text("#best-note"), "Its lead over the second set is within the error.")
		p.serve(mergeSets(t, merger.Sim{}, set("a", 900, 20)))
		assert.Contains(t, p.text("#verdict"), "Keep what you have")
		assert.Empty(t, p.texts("#best-note, #list .good"))
	})

	run("lists the sets when all have failed", func(t *testing.T, p page) {
		p.serve(mergeFailed(t, merger.Sim{Names: []string{"a"}}, []merger.FailedSet{{Name: "a", Error: "bad"}}, chunk(t, 1, synthetic(t))))
		assert.Equal(t, "a|bad", p.text("#best, #list :is(.name, .reason)"))
	})

	run("shows the baseline of a sim without sets, and names the stand-in", func(t *testing.T, p page) {
		p.serve(merge(t, merger.Sim{ID: "quick"}, chunk(t, 1, replaced(synthetic(t), "1120-01", "stand-in"))))
		p.look("baseline")
		assert.Equal(t, "1,000.0", p.text("#baseline-mean"))
		assert.Equal(t, "Lowest|900.0|Mean|1,000.0|Highest|1,100.0|Standard deviation|20.0", p.text("#breakdown dl > *"))
		assert.Empty(t, p.texts("#best, #ranking, #race, #failed, #warnings"))
		assert.Contains(t, p.text("#stand-in"), "These numbers are not real.")
	})
}
