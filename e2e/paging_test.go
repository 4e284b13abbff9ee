package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
)

var nextLink = regexp.MustCompile(`^<(.*)>; rel="next"$`)

func TestALongQueueIsListedWholeOrInPages(t *testing.T) {
	t.Parallel()
	const sims = 105
	c := harness.Start(t, devcluster.Config{})
	var ids []string
	for i := range sims {
		ids = append(ids, fmt.Sprintf("sim-%03d", sims-i))
		_, err := c.API.Submit(t.Context(), api.Submission{ID: ids[i]}, []byte(harness.Input(1)))
		require.NoError(t, err)
	}
	list := func(path string) (ids []string, next, total string) {
		response, err := http.Get(c.Addr() + path)
		require.NoError(t, err)
		defer response.Body.Close()
		var page []api.Status
		require.NoError(t, json.NewDecoder(response.Body).Decode(&page))
		for _, status := range page {
			ids = append(ids, status.ID)
		}
		return ids, nextLink.ReplaceAllString(response.Header.Get("Link"), "$1"), response.Header.Get("Simfleet-Total")
	}

	t.Run("the page turns", func(t *testing.T) {
		b := tab{t, browser.Open(t)}
		b.do(chromedp.Navigate(c.Addr() + "/queue"))
		b.sees("#sims-note", "100 of 105")
		b.click("#newer")
		b.sees("#sims", ids[sims-1])
		b.sees("#sims-note", "5 of 105")
		b.look("queue-page-2")
		b.click("#older")
		b.sees("#sims", ids[0])
	})

	whole, next, _ := list("/v1/sims")
	require.Equal(t, ids, whole)
	require.Empty(t, next)
	first, next, total := list("/v1/sims?limit=60")
	require.Equal(t, ids[:60], first)
	require.Equal(t, "105", total)

	t.Log("sims that end between two pages make the second skip nothing")
	for _, id := range []string{ids[0], ids[59]} {
		_, err := c.API.Cancel(t.Context(), id)
		require.NoError(t, err)
	}
	second, next, _ := list(next)
	require.Equal(t, ids[60:], second)
	require.Empty(t, next)
}
