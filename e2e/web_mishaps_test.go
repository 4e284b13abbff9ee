package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

// visit is a tab on a cluster's page, which it reaches through a proxy.
type visit struct {
	tab
	cluster *harness.Cluster
	proxy   *faultyProxy
}

func (v visit) open(path string) {
	v.Helper()
	v.do(chromedp.Navigate(v.proxy.URL + path))
}

// submit submits a sim as another client would.
func (v visit) submit(id string, options sim.Options, input string) {
	v.Helper()
	_, err := v.cluster.API.Submit(v.Context(), api.Submission{ID: id, Options: options}, []byte(input))
	require.NoError(v, err)
}

func (v visit) cancel(id string) {
	v.Helper()
	_, err := v.cluster.API.Cancel(v.Context(), id)
	require.NoError(v, err)
}

func (v visit) pause(paused bool) {
	v.Helper()
	_, err := v.cluster.API.ChangeSetting(v.Context(), "paused", strconv.FormatBool(paused))
	require.NoError(v, err)
}

func TestTheWebPageCopesWithMishaps(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, devcluster.Config{Nodes: 1})
	proxy, ctx := startFaultyProxy(t, cluster.Addr()), browser.Open(t)
	// Each step starts with the queue paused, so that its sims stay as they are.
	run := func(name string, step func(visit)) {
		t.Run(name, func(t *testing.T) {
			v := visit{tab{t, ctx}, cluster, proxy}
			v.pause(true)
			defer proxy.restore()
			step(v)
		})
	}
	run("a mistake that SimC finds can be mended", mendMistake)
	run("a failed set leads to its line", mendFailedSet)
	run("an input that is too long to edit runs again as a file", repeatLongInput)
	run("a double click on Cancel only cancels", doubleClickCancel)
	run("polling outlasts a 500", outlastServerError)
	run("a tab follows a retry from elsewhere, and tells the time since", followRetry)
	run("the form lists a sim from a second tab", listFromSecondTab)
	run("notices are there for whoever opens the sim", keepNotices)
	run("a submission that hangs says so, and is not made twice", stopHangingSubmission)
	run("1e3 is a thousand", acceptExponent)
	run("the form remembers the tier and the user", rememberUser)
	run("the queue shows waits and shares", showShares)
	run("a race shows its verdict and all its winners", showWinners)
	run("an unknown error is not 0", showUnknownError)
	run("a shared report leads to its files", followSharedLinks)
	run("a bad shared link is readable", func(v visit) { v.checkBadLinks(proxy.URL, http.StatusNotFound) })
}

func mendMistake(v visit) {
	v.pause(false)
	v.submit("typo", sim.Options{Iterations: 30, Tier: "premium"}, "rime=Hero\nlevel=80\nactions=no_such_spell\n")
	v.open("/sims/typo")
	v.sees("#reason", `line 3: "actions=no_such_spell"`)
	require.Equal(v, "false", v.eval("retry.checkVisibility()"), "a retry would fail alike")
	v.look("rejected")
	v.click("#edit")
	v.sees("#mistake", "line 3")
	require.Equal(v, "actions=no_such_spell", v.selection())
	v.look("edit")
	v.set("#input", harness.Input(0))
	v.click("#run")
	v.sees("#state", "done")
	v.sees("#options", "30 iterations · premium")
}

func mendFailedSet(v visit) {
	v.pause(false)
	v.submit("bad-set", sim.Options{}, exact(1, "profileset.bad=actions=no_such_spell"))
	v.open("/sims/bad-set")
	v.click("#notices a")
	v.sees("#mistake", "bad")
	require.Equal(v, "profileset.bad=actions=no_such_spell", v.selection())
}

func repeatLongInput(v visit) {
	input := exact(1) + strings.Repeat("# "+strings.Repeat("x", 1000)+"\n", 2200)
	v.submit("long", sim.Options{}, input)
	v.cancel("long")
	v.open("/sims/long")
	v.click("#edit")
	v.sees("#chosen", "long-input.txt")
	v.set("#id", "long-again")
	v.click("#run")
	v.click("#cancel")
	v.sees("#state", "cancelled")
	require.Equal(v, input, download(v.T, v.proxy.URL+"/v1/sims/long-again/files/input.txt"))
}

func doubleClickCancel(v visit) {
	for _, width := range []int64{375, 1100} {
		id := fmt.Sprint("twice-", width)
		v.submit(id, sim.Options{}, exact(1))
		v.do(chromedp.EmulateViewport(width, 700))
		v.open("/sims/" + id)
		v.sees("#headline", "Number")
		centre := v.eval("(r => [r.x + r.width / 2, r.y + r.height / 2])(cancel.getBoundingClientRect())")
		v.click("#cancel")
		v.sees("#retry", "Retry")
		require.Equal(v, "null", v.eval("document.elementFromPoint("+centre+").closest('a, button')"), "what a second click would hit")
	}
}

func outlastServerError(v visit) {
	v.submit("shaky", sim.Options{}, exact(1))
	v.open("/queue")
	v.sees("#sims", "shaky")
	v.proxy.intercept("/v1/queue", serverError)
	v.sees("main", "status 500")
	v.proxy.restore()
	v.submit("later", sim.Options{}, exact(1))
	v.sees("#sims", "later")
	v.cancel("later")

	v.open("/sims/shaky")
	v.sees("#state", "queued")
	v.proxy.intercept("/v1/sims/shaky", serverError)
	v.sees("main", "status 500")
	v.proxy.restore()
	v.cancel("shaky")
	v.sees("#state", "cancelled")
	harness.Until(v, "the error is gone", func() bool { return !strings.Contains(v.eval("document.body.innerText"), "status 500") })
}

func followRetry(v visit) {
	v.submit("again", sim.Options{}, harness.Input(0, "iterations=20"))
	v.cancel("again")
	v.open("/sims/again")
	v.sees("#state", "cancelled")
	_, err := v.cluster.API.Retry(v.Context(), "again")
	require.NoError(v, err)
	v.pause(false)
	v.sees("#state", "done")
	v.sees("#standing", "after the retry")
	require.NotContains(v, v.eval("facts.innerText"), "Submitted", "the time of the retry is not that of the submission")
}

func listFromSecondTab(v visit) {
	v.open("/")
	ctx, closeTab := chromedp.NewContext(v.ctx)
	defer closeTab()
	second := visit{tab{v.T, ctx}, v.cluster, v.proxy}
	second.open("/")
	second.set("#input", exact(1))
	second.set("#id", "next-door")
	second.click("#run")
	v.sees("#recent", "next-door")
	v.cancel("next-door")
}

func keepNotices(v visit) {
	v.submit("noted", sim.Options{}, exact(1, "threads=8"))
	defer v.cancel("noted")
	v.open("/sims/noted")
	v.sees("#notices", "threads")
}

func stopHangingSubmission(v visit) {
	accepted := make(chan string, 1)
	v.proxy.intercept("POST /v1/sims", func(_ http.ResponseWriter, r *http.Request) {
		v.proxy.dispatcher.ServeHTTP(httptest.NewRecorder(), r)
		accepted <- r.URL.Query().Get("id")
		<-r.Context().Done()
	})
	v.open("/")
	v.set("#input", exact(1))
	v.click("#run")
	v.sees("#submission", "Sending")
	id := <-accepted
	defer v.cancel(id)
	v.look("sending")
	v.click("#stop")
	v.sees("#refusal", "may have been accepted")
	v.proxy.restore()
	v.click("#run")
	v.sees("h1", id)
}

func acceptExponent(v visit) {
	v.open("/")
	v.set("#input", exact(1))
	v.set("#iterations", "1e3")
	v.click("#run")
	v.sees("#options", "1,000 iterations")
	v.cancel(v.eval("id.innerText"))
}

func rememberUser(v visit) {
	v.open("/")
	v.sees("h1", "New sim")
	v.eval("document.querySelector('details').open = true")
	v.sees("#tier", "premium")
	v.set("#input", exact(1))
	v.set("#tier", "premium")
	v.set("#user", "Ann")
	v.eval("window.channel = new BroadcastChannel('evict'), channel.onmessage = () => {}")
	v.click("#run")
	v.sees("#options", "premium · Ann")
	v.cancel(v.eval("id.innerText"))
	// A message for a page drops it from the browser's cache, as time would, and Back has to load it again.
	v.eval("new BroadcastChannel('evict').postMessage('')")
	for _, way := range []struct{ by, kind string }{{"history.back()", "back_forward"}, {"location.assign('/?new')", "navigate"}} {
		v.eval("document.body.hidden = true, " + way.by) // so that the old page cannot pass for the new one
		v.sees("h1", "New sim")
		harness.Until(v, "the tiers have loaded", func() bool { return v.eval("tier.options.length") == "3" })
		require.Equal(v, "premium,Ann", v.eval("[tier.value, user.value]"), way.by)
		require.Equal(v, way.kind, v.eval("performance.getEntriesByType('navigation')[0].type"))
	}
}

func showShares(v visit) {
	v.submit("anns", sim.Options{User: "<b>Ann</b>"}, endless())
	defer v.cancel("anns")
	v.pause(false)
	v.cluster.Await(v, "anns", "runs", func(s api.Status) bool { return s.State == sim.Running })
	v.open("/queue")
	v.sees("#sims", "waited ")
	v.sees("#users", "100% of the pool")
	v.pause(true)
	v.submit("bens", sim.Options{User: "Ben", Tier: "premium"}, exact(1))
	defer v.cancel("bens")
	v.sees("#sims", "waiting for ")
	v.sees("#users li:first-child", "<b>Ann</b>")
	v.sees("#users li:last-child", "1 waiting")
	v.look("shares")
}

func showWinners(v visit) {
	v.pause(false)
	v.submit("race", sim.Options{Smart: true, Top: 3, TargetError: 0.3}, harness.Input(6))
	v.open("/sims/race")
	v.sees("#state", "done")
	verdict := v.cluster.Status(v, "race").Result.Verdict
	require.NotEmpty(v, verdict)
	v.sees("#headline", verdict)
	v.sees("#leaders", "winner")
	require.Equal(v, "1,2,3", v.eval("[...leaders.children].filter(e => e.innerText.includes('winner')).map(e => e.firstChild.innerText)"))
	v.look("winners")
}

func showUnknownError(v visit) {
	v.pause(false)
	v.submit("once", sim.Options{Iterations: 1}, harness.Input(2))
	v.open("/sims/once")
	v.sees("#state", "done")
	v.sees("#leaders", "error unknown")
	require.NotContains(v, v.eval("leaders.innerText"), "±0")
	require.Equal(v, "0", v.eval("leaders.querySelectorAll('.whisker').length"))
}

func followSharedLinks(v visit) {
	v.pause(false)
	v.submit("shared", sim.Options{}, exact(2))
	v.open("/sims/shared")
	v.click("#share")
	v.sees("#shared-note", "Anyone")
	v.checkReportLinks(v.eval("link.value"))
}
