package e2e

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
)

// checkReportLinks follows the links from the report at an address to the sim's other files, inside its sandbox.
func (b tab) checkReportLinks(report string) {
	b.Helper()
	linkTo := func(name string) string { return fmt.Sprintf("#files a[href=%q]", name) }
	b.do(chromedp.Navigate(report))
	b.click(linkTo(api.SimcHTML))
	b.sees("#simfleet-label", "SimC's own report")
	require.Equal(b, "null", b.eval("origin"), "SimC's report is in a sandbox too")

	b.do(chromedp.Navigate(report))
	for _, name := range []string{api.DataJSON, api.RankingCSV} {
		require.Equal(b, download(b.T, strings.TrimSuffix(report, api.IndexHTML)+name), b.saves(linkTo(name), name))
	}
	b.click(linkTo(api.InputTXT))
	b.sees("body > pre", "rime=Hero")
}

// checkBadLinks opens a shared link with a wrong key, and one that is cut short. The second fits no route, so its
// status code depends on whether ACLs are on.
func (b tab) checkBadLinks(site string, cutShort int64) {
	b.Helper()
	for path, code := range map[string]int64{"/v1/shared/gear/wrong/index.html": http.StatusNotFound, "/v1/shared/gear/4f": cutShort} {
		answer, err := chromedp.Run(b.ctx, chromedp.NavigateResponse(site+path))
		require.NoError(b, err)
		require.Equal(b, code, answer.Status, path)
		b.sees("h1", "This link leads to no report")
		require.NotEmpty(b, decoded[api.Error](b.T, download(b.T, site+path)).Message, "a program still gets JSON")
	}
	b.look("bad-link")
}
