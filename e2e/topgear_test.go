package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func addonExport(t *testing.T) string { return read(t, testenv.Root(t), "examples", "export.simc") }

func TestTopGear(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 2})
	export := addonExport(t)

	t.Run("through the CLI and Nomad", func(t *testing.T) {
		file, dir := harness.File(t, export), t.TempDir()
		out := c.Exec(t, "simfleet", "run", file, "--id", "gear", "--top-gear", "--lock", "rings", "--top", "2", "--target-error", "0.3", "--out", dir)
		require.Zero(t, out.Code, out.Stderr)
		t.Log(out.Stderr, out.Stdout)
		require.Contains(t, out.Stderr, "Sim gear has 5 choices in 4 groups.")
		require.Contains(t, out.Stdout, "This is the best of all 24 combinations.")
		require.Equal(t, export, read(t, dir, api.InputTXT))
		status := c.Status(t, "gear")
		require.Equal(t, 2, status.Options.Top)
		require.NotEmpty(t, status.Result.Search.Best)
		bare := harness.Whole(t, read(t, dir, api.BestSimc), "iterations=2000").Sim.Players[0].CollectedData.DPS.Mean
		mean, err := bare.Float64()
		require.NoError(t, err)
		require.InEpsilon(t, status.Result.Top[0].Mean, mean, 0.01, "best.simc is the winner")

		t.Log("the same request in other words is the same sim, and another lock is not")
		c.Must(t, "simfleet", "submit", file, "--id", "gear", "--top-gear", "--lock", "finger2,finger1", "--smart", "--top", "2", "--target-error", "0.3")
		require.Contains(t, c.Exec(t, "simfleet", "submit", file, "--id", "gear", "--top-gear", "--top", "2", "--target-error", "0.3").Stderr, "exists")

		job := c.Dispatch(t, "", "input="+c.Must(t, "simfleet", "upload", file), "top_gear=true", "lock=finger,main_hand", "leave_out=M+,Iron Crown (276)",
			"no_enchant_copy=true", "target_error=1")
		done, err := c.API.Wait(t.Context(), job, time.Second, nil)
		require.NoError(t, err)
		require.Equal(t, sim.Done, done.State, done.Reason)
		require.Equal(t, "3", done.Result.Search.Possible, "the worn hood, the same without its enchant, and the weekly reward")
	})

	t.Run("on the page", func(t *testing.T) {
		b := tab{t, browser.Open(t)}
		const hostile = "<b>Iron</b> Crown (276)"
		export := strings.ReplaceAll(export, "Iron Crown (276)", hostile)
		b.do(chromedp.Navigate(c.Addrs()[0]))
		b.click("#top-gear")
		b.sees("#gear-note", "No bag items")
		b.upload(gzippedUTF16(t, export))
		b.sees("#gear-groups", hostile)
		b.sees("#gear-note", "7 of 7 items")
		b.click(".offer[value='M+']")
		b.click(".keep[value='main_hand']")
		b.sees("#gear-note", "5 of 7 items")
		b.set("#target-error", "0.5")
		b.look("top-gear")
		b.click("#run")
		b.sees("#options", "Top Gear · 6 choices in 2 groups · search, 1 winner · 0.5% error")
		b.sees("#scope", "This is the best of all 12 combinations.")
		id := b.eval("id.innerText")
		search := c.Status(t, id).Result.Search
		require.Equal(t, strings.Join(search.Best, ","), b.eval("[...best.children].map(e => e.innerText)"))
		b.sees("#runners-up", "measured")
		b.sees("#swaps", "measured")
		require.Contains(t, b.saves("#save-best", id+"-best.simc"), "Mira")
		b.look("search")

		b.click("#edit")
		b.sees("#gear-note", "5 of 7 items")
		require.Equal(t, export, b.eval("input.value"))
		require.Equal(t, "M+,main_hand", b.eval("[...document.querySelectorAll('.offer:not(:checked), .keep:checked')].map(e => e.value).sort()"))
	})
}
