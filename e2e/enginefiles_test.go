package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

func TestSimCsOwnFilesComeBack(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	// run returns the directory of the result files, and the sim's warnings.
	run := func(t *testing.T, id, input string, flags ...string) (dir, warnings string) {
		dir = t.TempDir()
		c.Must(t, "simfleet", append([]string{"run", harness.File(t, input), "--id", id, "--out", dir}, flags...)...)
		return dir, strings.Join(c.Status(t, id).Result.Warnings, "\n")
	}
	get := func(t *testing.T, path string) *http.Response {
		response, err := http.Get(c.Addr() + "/v1/sims/" + path)
		require.NoError(t, err)
		return response
	}

	t.Run("the HTML report of the largest piece, labelled and sandboxed", func(t *testing.T) {
		dir, _ := run(t, "split", harness.Input(0, "iterations=20000", "standin_iteration_time=0.2ms"))
		pieces, largest := c.Status(t, "split").ChunksDone, 0
		require.Greater(t, pieces, 1)
		for chunk := 1; chunk <= pieces; chunk++ {
			response := get(t, fmt.Sprintf("split/chunks/%d/report.json", chunk))
			var report harness.Report
			if json.NewDecoder(response.Body).Decode(&report) == nil && len(report.Sim.Players) > 0 {
				largest = max(largest, report.Sim.Players[0].CollectedData.DPS.Count+1)
			}
			require.NoError(t, response.Body.Close())
		}
		page := read(t, dir, api.SimcHTML)
		assert.Contains(t, page, "the largest of this sim's")
		assert.Contains(t, page, "with "+humanize.Comma(int64(largest))+" iterations")
		assert.Contains(t, page, fmt.Sprintf("Iterations    = %d\n", largest))

		response := get(t, "split/files/simc.html")
		defer response.Body.Close()
		assert.Equal(t, "sandbox allow-scripts", response.Header.Get("Content-Security-Policy"))
	})

	t.Run("the report links to the sim's files, and names items as the input's comments do", func(t *testing.T) {
		dir, _ := run(t, "named", harness.Input(0, "iterations=20", "# Sun Prism (298)", "profileset.Prism=trinket1=,id=4"))
		page := read(t, dir, api.IndexHTML)
		assert.Contains(t, page, `"name":"Sun Prism"`)
		for _, name := range append(api.ResultFiles(), api.OptionalFiles()...) {
			_, err := os.Stat(filepath.Join(dir, name))
			assert.Equal(t, err == nil && name != api.IndexHTML, strings.Contains(page, `<a href="`+name+`">`), name)
		}
		assert.Contains(t, read(t, dir, api.RankingCSV), "\n1,Prism,finished,winner,dps,")
	})

	t.Run("independent actors have one too", func(t *testing.T) {
		dir, _ := run(t, "actors", harness.Input(0, "iterations=20", "single_actor_batch=1", "copy=B", "copy=C"), "--chunk-size", "2")
		assert.Contains(t, read(t, dir, api.SimcHTML), "2 pieces that has one: chunk 1, with 20 iterations")
	})

	t.Run("an abort in the HTML report costs only that file", func(t *testing.T) {
		trace := harness.NewTrace(t)
		dir, warnings := run(t, "abort", harness.Input(2, "iterations=20", "standin_fault=no_locale", trace.Option()), "--chunk-size", "2")
		assert.NoFileExists(t, filepath.Join(dir, api.SimcHTML))
		assert.Contains(t, warnings, "there is no simc.html: SimC needs the locale en_US.UTF-8")
		assert.Contains(t, read(t, dir, api.OutputTXT), "Baseline Performance")
		assert.Len(t, trace.Runs(t), c.Status(t, "abort").ChunksDone, "nothing ran again")
	})

	t.Run("log=1 is one iteration, whatever the options say", func(t *testing.T) {
		for id, flags := range map[string][]string{"fixed": {"--iterations", "5000"}, "smart": {"--smart"}} {
			dir, _ := run(t, id, harness.Input(0, "log=1", "iterations=100000", "deterministic=1"), flags...)
			assert.Contains(t, read(t, dir, api.CombatLog), "Hero demises")
			assert.NotContains(t, read(t, dir, api.OutputTXT), "performs")
			assert.Contains(t, read(t, dir, api.OutputTXT), "(1 iteration, so its error is unknown)")
			assert.Equal(t, 1, harness.ReadReport(t, filepath.Join(dir, api.DataJSON)).Sim.Players[0].CollectedData.DPS.Count)
		}
	})

	t.Run("the page and a shared link give both files", func(t *testing.T) {
		run(t, "page", harness.Input(0, "iterations=20"))
		run(t, "logged", harness.Input(0, "log=1"))
		b := tab{t, browser.Open(t)}
		b.do(chromedp.Navigate(c.Addr() + "/sims/page"))
		b.look("simc-report")
		b.click("#simc-report")
		b.sees("#simfleet-label", "with 20 iterations")
		assert.Equal(t, "null", b.eval("origin"), "the sandbox gives it no origin")

		b.do(chromedp.Navigate(c.Addr() + "/sims/logged"))
		assert.Contains(t, b.saves("[id='combat.log']", "logged-combat.log"), "performs")
		assert.Equal(t, "false", b.eval("document.getElementById('simc-report').checkVisibility()"))

		for _, shared := range []struct{ id, name, text string }{{"page", api.SimcHTML, "SimC's own report"}, {"logged", api.CombatLog, "performs"}} {
			link, err := c.API.Share(t.Context(), shared.id)
			require.NoError(t, err)
			b.do(chromedp.Navigate(strings.TrimSuffix(link, api.IndexHTML) + shared.name))
			b.sees("body", shared.text)
		}
	})

	t.Run("a long combat log is cut, with a notice", func(t *testing.T) {
		dir, warnings := run(t, "long", harness.Input(0, "log=1", "max_time=200000", "vary_combat_length=0"))
		assert.InDelta(t, 16<<20-100, len(read(t, dir, api.CombatLog)), 100)
		assert.Contains(t, warnings, "combat.log has only the first 16 MiB")
	})

	t.Run("log=1 does not spoil a ranking", func(t *testing.T) {
		dir, warnings := run(t, "sets", harness.Input(2, "log=1", "iterations=20"))
		assert.NoFileExists(t, filepath.Join(dir, api.CombatLog))
		assert.Contains(t, warnings, `dropped the option "log"`)
		assert.Equal(t, 19, harness.ReadReport(t, filepath.Join(dir, api.DataJSON)).Sim.Players[0].CollectedData.DPS.Count)
	})
}
