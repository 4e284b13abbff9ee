package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// These are steps of TestDiffAndThePagesOfDailyUse, and use the sims of submitPairs.

// lists waits until the history shows just those sims.
func (v visit) lists(ids ...string) {
	v.Helper()
	want := strings.Join(ids, ",")
	harness.Until(v, "the history lists "+want, func() bool { return v.eval("[...sims.querySelectorAll('a')].map(a => a.innerText)") == want })
}

func compareFromHistory(v visit) {
	v.open("/sims/after")
	v.sees("#label-text", "<i>after")
	v.click("#compare")
	v.sees("#picked", "to compare with after")
	v.set("#label", "BEF")
	v.click("#filter")
	v.lists("before")
	v.sees("#sims", "Best: ")
	v.click("#sims input")
	v.look("history")
	v.click("#compare")
	v.sees("#headline", "B's baseline is worse")
	v.sees("#notes", "stand-in")
	v.sees("#sets .worse", hostileSet[:13])
	v.sees("#sets", "was Set 2")
	v.sees("#edits ins", "gear_intellect=500")
	v.look("compare")
	v.click("#swap")
	v.sees("#headline", "B's baseline is better")

	v.open("/compare?a=search&b=reordered")
	v.sees("#baseline", "in pack")
	v.open("/compare?a=before&b=search")
	v.sees("#headline", "cannot be compared")
	v.sees("#edits", "3 sets removed")
}

func pageThroughHistory(v visit) {
	// The first pages are empty, as when a filter passes over many sims, and each of the others has one sim.
	v.proxy.intercept("GET /v1/sims", func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if skipped := query.Get("skipped"); query.Get("after") == "" && len(skipped) < 5 {
			query.Set("skipped", skipped+"x")
			w.Header().Set("Link", fmt.Sprintf(`</v1/sims?%s>; rel="next"`, query.Encode()))
			fmt.Fprint(w, "[]")
			return
		}
		query.Set("limit", "1")
		r.URL.RawQuery = query.Encode()
		v.proxy.dispatcher.ServeHTTP(w, r)
	})
	// The last day counts whole, by the browser's clock.
	day := v.eval(fmt.Sprintf("new Date(%q).toLocaleDateString('sv')", v.cluster.Status(v, "reordered").Submitted.Format(time.RFC3339)))
	v.open("/history?state=done&until=" + day)
	v.sees("#sims-note", "The newest 3 sims")
	v.click("#older")
	v.lists("reordered", "search", "weak-party", "party", "after", "before")
	v.proxy.restore()
	v.open("/history?until=2001-01-01")
	v.sees("#sims-note", "No sims were found")
}

func chooseEngine(v visit) {
	_, err := v.cluster.API.ChangeSetting(v.Context(), "reuse", "true")
	require.NoError(v, err)
	v.open("/")
	v.sees("#reuse-note", "An operator can add one")
	require.Equal(v, "false,false,true", v.eval("[engine.checkVisibility(), reuse.checked, reuse.disabled]"))

	v.cluster.Must(v, "simfleet", "engine", "add", "nightly", testenv.Binary(v, "simc-standin"))
	submit := func(id string, untick bool) {
		v.open("/")
		v.sees("#reuse-note", "Choose one below")
		v.set("#engine", "nightly")
		require.Equal(v, "true", v.eval("reuse.checked"), "the cluster's default")
		if untick {
			v.click("#reuse")
		}
		v.set("#input", harness.Input(1, "iterations=50"))
		v.set("#label", "nightly check")
		v.set("#id", id)
		v.click("#run")
		v.sees("#state", "done")
	}
	submit("reusing", false)
	v.sees("#facts", "nightly")
	v.sees("#facts", "Reused")
	v.sees("#facts", "Node-seconds")
	require.Equal(v, "false", v.eval("earlier.checkVisibility()"))
	submit("reusing", false)
	v.sees("#earlier", "on the engine nightly")
	v.look("earlier")
	submit("afresh", true)
	require.False(v, v.cluster.Status(v, "afresh").Options.Reuse)

	v.click("#edit")
	v.sees("#source", "afresh")
	require.Equal(v, "nightly,nightly check", v.eval("[engine.value, label.value]"))
	v.look("engines")
}

func revokeAndDelete(v visit) {
	v.open("/sims/party")
	v.click("#share")
	v.sees("#shared-note", "Anyone")
	link := v.eval("link.value")
	require.Contains(v, download(v.T, link), "<html")
	v.click("#revoke")
	v.sees("#removal-note", "no longer work")
	require.Contains(v, download(v.T, link), "leads to no report")

	v.click("#delete")
	v.click("#keep")
	v.click("#delete")
	v.look("delete")
	require.Equal(v, "party", v.cluster.Status(v, "party").ID)
	v.click("#confirm-delete")
	v.sees("#deleted", "party is deleted")
	_, err := v.cluster.API.Status(v.Context(), "party", 0)
	require.True(v, api.HasCode(err, http.StatusNotFound), err)
}

func spendBudget(v visit) {
	_, err := v.cluster.API.ChangeSetting(v.Context(), "tier.public.daily_node_seconds", "1")
	require.NoError(v, err)
	// Each of these chunks takes a second.
	v.submit("spender", sim.Options{User: "<b>Ann</b>", ChunkSize: 1}, endless())
	defer v.cancel("spender")
	harness.Until(v, "the budget is spent", func() bool {
		report, err := v.cluster.API.Usage(v.Context(), api.UsageQuery{User: "<b>Ann</b>"})
		return err == nil && len(report.Budgets) > 0 && report.Budgets[0].UsedNodeSeconds > 1
	})
	v.open("/usage")
	v.sees("#budgets .spent", "<b>Ann</b>")
	v.sees("#days", "anonymous")
	v.look("usage")
	v.set("#since", "2001-01-01")
	v.click("#filter")
	v.sees("#refusal", "at most")

	v.open("/")
	v.set("#input", exact(1))
	v.set("#user", "<b>Ann</b>")
	v.click("#run")
	v.sees("#refusal", "renews")
}
