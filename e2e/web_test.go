package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

// gzippedUTF16 survives only a page that sends a file's bytes as they are.
func gzippedUTF16(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Writer(w), text)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func download(t *testing.T, url string) string {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	require.NoError(t, err)
	answer, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	require.NoError(t, err)
	return string(body)
}

func TestTheWebPage(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, devcluster.Config{Nodes: 1})
	b := tab{t, browser.Open(t)}
	term, leader := c.AwaitLeader(t)
	site := c.Addrs()[slices.IndexFunc(c.Addrs(), func(addr string) bool { return addr != term.Addr })]
	change := func(key, value string) {
		_, err := c.API.ChangeSetting(t.Context(), key, value)
		require.NoError(t, err)
	}

	t.Log("a refusal selects its line")
	b.do(chromedp.Navigate(site))
	b.set("#input", "rime=Hero\nlevel=80\nsave=<b>gear</b>\n")
	b.click("#run")
	b.sees("#refusal", "line 3")
	require.Equal(t, "save=<b>gear</b>", b.selection())
	b.click("summary")

	t.Log("a file is refused while it is still being sent")
	change("max_input_mb", "1")
	b.upload(strings.Repeat("#", 32<<20))
	b.click("#run")
	b.sees("#refusal", "limit of 1 MB")
	b.click("#unchoose")

	// The last set hangs the first time, so the sim waits for the test however slow that is.
	change("stall_timeout", "1h")
	change("chunk_duration", "10m")
	hung := filepath.Join(t.TempDir(), "hung")
	hostile := []string{"</script><script>alert(1)</script>", "<svg/onload>&amp;{{.}}${7*7}'", "Très " + strings.Repeat("long", 40)}
	input := exact(9, "standin_iteration_time=2ms", "threads=8")
	for i, name := range hostile {
		input += fmt.Sprintf("profileset.\"%s\"=gear_haste_rating=%d\n", name, 200-20*i)
	}
	input += "profileset.slow=standin_fault=hang\nprofileset.slow+=standin_fault_once=" + hung + "\n"

	t.Log("a pasted sim waits, moves, and has leaders")
	change("paused", "true")
	b.set("#input", input)
	b.set("#id", "pasted")
	b.set("#chunk-size", "4")
	b.click("#run")
	b.sees("#headline", "Number 1 in the queue")
	b.sees("#note", "paused")
	b.sees("#notices", "threads")
	require.Equal(t, "0", b.eval("progress.value"))
	change("paused", "false")
	b.sees("#ranking-note", "of 12 sets")
	b.sees("#facts", "12 of 13")
	b.sees("#chunks", "spot-1")
	b.sees("#log", "Simulating")
	require.Equal(t, "true", b.eval("progress.value > 0.5 && progress.value < 1"))
	shownFirst := "[...document.querySelectorAll('.set .name')].slice(0, 3).map(e => e.innerText).join('\\n')"
	require.Equal(t, strings.Join(hostile, "\n"), b.eval(shownFirst))
	b.look("running")

	t.Log("a file is a second sim, which is in the queue and can be cancelled")
	b.click("nav a[href='/']")
	b.sees("h1", "New sim")
	b.sees("#recent", "pasted")
	b.click("summary")
	b.sees("#tier", "premium")
	b.set("#tier", "premium")
	b.upload(gzippedUTF16(t, endless()))
	b.click("#smart")
	b.set("#top", "3")
	b.look("submit")
	b.click("#run")
	b.sees("#options", "2,000 sets · smart, 3 winners · 0.05% error · premium")
	second := b.eval("id.innerText")
	b.click("nav a[href='/queue']")
	b.sees("#pool", "1 of 1")
	b.sees("#sims", second)
	b.look("queue")
	b.click("a[href='/sims/" + second + "']")
	b.click("#cancel")
	b.sees("#state", "cancelled")
	require.Equal(t, sim.Cancelled, c.Status(t, second).State)

	t.Log("the first has its own address, and outlasts its leader")
	b.do(chromedp.Navigate(site + "/sims/pasted"))
	b.sees("#leaders", hostile[0])
	harness.Until(t, "the last set hangs", func() bool { _, err := os.Stat(hung); return err == nil })
	require.True(t, leader.Signal(syscall.SIGTERM))
	c.AwaitTerm(t, term)
	b.click("#cancel")
	b.sees("#state", "cancelled")
	b.look("cancelled")
	b.click("#retry")
	b.sees("#state", "done")
	b.sees("#ranking-note", "of 13 sets")
	require.Equal(t, strings.Join(hostile, "\n"), b.eval(shownFirst))

	t.Log("its files and its report open")
	b.look("done")
	files := c.Status(t, "pasted").Result.Files
	require.Subset(t, files, append(api.ResultFiles(), api.SimcHTML))
	require.Equal(t, strings.Join(files, ","), b.eval("[...files.children].map(e => e.innerText)"))
	require.Equal(t, input, b.saves("[id='input.txt']", "pasted-input.txt"))
	require.Contains(t, b.saves("#whole-log", "pasted-log.txt"), "==> chunk 1 on spot-1")
	require.Equal(t, site+"/v1/sims/pasted/files/index.html", b.openReport(hostile[0]))

	t.Log("a sim without sets shows its stat weights and its plot, and has their files")
	scaled := harness.Input(0, "iterations=200", "calculate_scale_factors=1", "scale_only=int,haste", "dps_plot_stat=haste", "dps_plot_points=2")
	dir := t.TempDir()
	printed := c.Must(t, "simfleet", "run", "--id", "scaled", harness.File(t, scaled), "--out", dir)
	require.Regexp(t, `(?s)Stat weights of Hero.*relative to Int.*\( Pawn: v1: "Hero": .*Plot of Hero over Haste`, printed)
	b.do(chromedp.Navigate(site + "/sims/scaled"))
	b.sees("#tables section", "Intellect=1.00")
	b.sees("#tables section", "Plot of Hero over Haste")
	b.look("weights")
	for _, name := range []string{api.WeightsCSV, api.PlotCSV} {
		require.Contains(t, read(t, dir, name), "\nHero,")
		require.Equal(t, read(t, dir, name), b.saves("[id='"+name+"']", "scaled-"+name))
	}
	b.click("#share")
	b.sees("#shared-note", "Anyone")
	b.do(chromedp.Navigate(b.eval("link.value")))
	require.Equal(t, read(t, dir, api.WeightsCSV), download(t, b.eval("new URL('weights.csv', location).href")))

	b.do(chromedp.Navigate(site + "/sims/unknown"))
	b.sees("#refusal", `there is no sim "unknown"`)
}
