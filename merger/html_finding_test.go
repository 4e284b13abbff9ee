package merger_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/merger"
)

func testFindingASet(run pageTest) {
	run("finds an exact name first, and items by their names", func(t *testing.T, p page) {
		p.serveInput(topGear + "profileset.\"Mage’s pick\"=trinket2=algethar_puzzle\nprofileset.Combo=level=2")
		for query, want := range map[string]string{
			"Combo 2": "Combo 2|Combo 20", "combo": "Combo|Combo 1|Combo 2|Combo 20", "sun prism": "Combo 1", "raid": "Combo 2",
			"Keeper's": "Same", "keeper’s box": "Same", "keepers": "Same", "Mage's pick": "Mage’s pick", "Algeth'ar Puzzle": "Mage’s pick",
		} {
			p.search(query)
			assert.Equal(t, want, p.text(listedNames), query)
		}
	})

	run("leads from a warning to its sets", func(t *testing.T, p page) {
		p.serveInput("mage=Hero profileset.Fine=level=1 profileset.Typo=hast=1 profileset.Other=crt=1",
			"Profileset 'Fine': a remark", "Warning: Unknown option 'hast' with value '1', ignoring", "Warning: Unknown option 'crt' with value '1', ignoring")
		for i, want := range []string{"Fine", "Other", "Typo"} {
			p.click(fmt.Sprintf("#warnings li:nth-child(%d) button", i+1))
			assert.Equal(t, want+"|"+want, p.text(listedNames+", #set-name"))
		}
		p.serve(smallRace(t))
		p.click("#failed li button")
		assert.Equal(t, "broken", p.text(listedNames))
	})

	run("shows the end of a long name", func(t *testing.T, p page) {
		long := strings.Repeat("Bandolier of Twisted Blades / ", 5)
		p.serve(mergeSets(t, merger.Sim{}, set(long+"rank 1", 1100, 5), set(long+"rank 2", 1050, 5)))
		for _, width := range []int{1280, 360} {
			p.resize(width, 740)
			assert.Regexp(t, `rank 1\|.*rank 2$`, p.text("#list .tail"))
			tail, name := p.box("#row-0 .tail"), p.box("#row-0 .name")
			assert.True(t, tail.Left > name.Left+50 && tail.Right <= name.Right+1, "the end at %v is outside the name at %v", tail, name)
		}
	})

	run("links to its files, and after Back lists what its filter says", func(t *testing.T, p page) {
		url := save(t, written(t, func(w io.Writer) error { return smallRace(t).WritePage(w, merger.Page{Files: []string{"simc.html"}}) }))
		beside := filepath.Join(filepath.Dir(strings.TrimPrefix(url, "file://")), "simc.html")
		require.NoError(t, os.WriteFile(beside, []byte("<!doctype html><title>SimC</title>"), 0o644))
		arrive := func(condition string) {
			require.Eventually(t, func() bool {
				answer, _ := p.tab.Evaluate(condition + ` && document.readyState === "complete"`) // It fails while a page is loading.
				return string(answer) == "true"
			}, time.Minute, 20*time.Millisecond, condition)
		}
		p.open(url)
		p.filter("failed")
		p.search("bro")
		p.click("#files a")
		arrive(`document.title === "SimC"`)
		_, _ = p.tab.Evaluate("!history.back()") // The page may be gone before it answers.
		arrive(`document.title.includes("report")`)
		// A browser may keep the page as it was, or load it anew.
		assert.Contains(t, []string{"failed bro 1 of 6 sets", "all  6 sets"}, evaluate[string](p, "[filter.value, search.value, count.textContent].join(' ')"))
	})

	run("keeps the chosen row clear of the details on a phone", func(t *testing.T, p page) {
		p.resize(360, 740)
		p.serve(manySets(t, 30))
		isClear := func() {
			row := p.box(chosenRow)
			assert.True(t, row.Top >= -1 && row.Bottom <= p.box("#details").Top+1, "the row at %v is covered by %v", row, p.box("#details"))
		}
		evaluate[bool](p, `!document.querySelector("#row-4").scrollIntoView({block: "end"})`)
		p.clickInPlace("#row-4")
		require.Equal(t, "Combo 5", p.text("#set-name"))
		isClear()
		for _, key := range []string{kb.ArrowDown, kb.End, kb.Home} {
			p.press(key)
			isClear()
		}
	})
}
