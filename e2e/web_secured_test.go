package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/testsupport/browser"
	"github.com/simfleet/simfleet/internal/testsupport/cloudtest"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestTheWebPageAndOpenAPIWithACLs(t *testing.T) {
	t.Parallel()
	cluster, cloud, ports := harness.StartSecured(t), cloudtest.NewEC2(t), testenv.Ports(t, 2)
	create := func(tool string, args ...string) string {
		return harness.Secret(t, cluster.Admin.Must(t, tool, append([]string{"acl", "token", "create"}, args...)...))
	}
	cluster.Admin.Must(t, "consul", "acl", "policy", "create", "-name", "dispatcher",
		"-rules", "@"+filepath.Join(testenv.Root(t), "nomad", "consul", "dispatcher-policy.hcl"))
	cluster.Admin.With("CONSUL_HTTP_TOKEN="+create("consul", "-policy-name", "dispatcher")).Must(t, "simfleet", "install",
		"--tenant", "alice=premium", "--tenant", "bob=public", "--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]),
		"--slot-network", "slot", "--threads", "1", "--simc", testenv.Binary(t, "simc-standin"),
		"--cloud", "aws", "--metadata-addr", cloud.MetadataAddr, "--autoscaling-endpoint", cloud.AutoScalingAddr)
	site, token := fmt.Sprintf("http://127.0.0.1:%d", ports[0]), create("nomad", "-policy", "simfleet-user-alice")

	t.Log("the page asks for a token until it has a good one")
	b, input := tab{t, browser.Open(t)}, exact(3)
	b.do(chromedp.Navigate(site))
	b.sees("#sign-in", "Nomad token")
	b.set("#token", "00000000-0000-0000-0000-000000000000")
	b.click("#sign-in button")
	b.sees("#token-refusal", "token")
	b.look("sign-in")
	b.set("#token", token)
	b.click("#sign-in button")
	b.sees("#reuse-note", "Needs an engine")
	b.set("#input", input)
	b.set("#id", "gear")
	b.click("#run")
	b.sees("h1", "alice.gear")
	b.sees("#options", "premium · alice")

	t.Log("files and the report open, and the token is in no address")
	require.Equal(t, input, b.saves("[id='input.txt']", "alice.gear-input.txt"))
	b.click("#share")
	b.sees("#shared", "Anyone who has this link")
	b.look("shared")
	link := b.eval("link.value")
	require.NotContains(t, link, token)
	require.Equal(t, link, b.openReport("Set 3"))
	require.Equal(t, "SecurityError", b.eval("(() => { try { return sessionStorage.token } catch (e) { return e.name } })()"))

	t.Log("the report's links need no token, and a bad link is explained")
	b.checkReportLinks(link)
	b.checkBadLinks(site, http.StatusUnauthorized)
	b.do(chromedp.Navigate(site + "/v1/sims/alice.gear/files/index.html"))
	b.sees("h1", "This report is private")

	t.Log("a sim can be edited and run again, and the queue shows a tenant no other user")
	stranger := newContract(t, site)
	bob := stranger.with("X-Nomad-Token", create("nomad", "-policy", "simfleet-user-bob"))
	operator := stranger.with("X-Nomad-Token", create("nomad", "-policy", "simfleet-operator"))
	operator.expect(200, "PUT /v1/settings/paused", "true")
	bob.expect(200, "POST /v1/sims?id=secret", input)
	b.do(chromedp.Navigate(site + "/sims/gear"))
	b.click("#edit")
	b.sees("#source", "alice.gear")
	require.Equal(t, input, b.eval("input.value"))
	b.set("#user", "alice")
	b.click("#run")
	b.sees("#state", "queued")
	b.click("nav a[href='/queue']")
	b.sees("#users", "alice")
	require.NotContains(t, b.eval("document.body.innerText"), "bob")
	for caller, users := range map[*contract]int{&operator: 2, &bob: 1} {
		require.Equal(t, users, decoded[api.QueueUsers](t, caller.expect(200, "GET /v1/queue/users", "")).Total)
	}
	bob.expect(404, "GET /v1/sims/alice.gear/notices", "")

	t.Log("a tenant can compare only its own sims, on either side, and an operator any")
	for _, sims := range []string{"secret/diff/alice.gear", "alice.gear/diff/secret", "alice.gear/diff/alice.gear", "secret/diff/gear"} {
		require.Contains(t, bob.expect(404, "GET /v1/sims/"+sims, ""), "there is no sim")
	}
	bob.expect(200, "GET /v1/sims/secret/diff/bob.secret", "")
	operator.expect(200, "GET /v1/sims/alice.gear/diff/bob.secret", "")
	b.do(chromedp.Navigate(site + "/compare?a=gear&b=bob.secret"))
	b.sees("#refusal", `there is no sim "bob.secret"`)
	for view, list := range map[string]string{"/history": "#sims", "/usage": "#users"} {
		b.do(chromedp.Navigate(site + view))
		b.sees(list, "alice")
		require.NotContains(t, b.eval("document.body.innerText"), "bob", view)
	}

	t.Log("the owner's own link to the report outlasts a revocation")
	b.do(chromedp.Navigate(site + "/sims/gear"))
	b.click("#revoke")
	b.sees("#removal-note", "no longer work")
	stranger.expect(404, "GET "+strings.TrimPrefix(link, site), "")
	link = b.openReport("Set 3")

	t.Log("signing out forgets the token")
	b.do(chromedp.Navigate(site + "/sims/gear"))
	b.sees("#state", "done")
	b.click("#sign-out")
	b.sees("#sign-in", "Nomad token")
	require.Equal(t, "0", b.eval("sessionStorage.length + localStorage.length"))

	t.Log("the OpenAPI file says which routes need a token")
	doc, _ := description(t)
	example := strings.NewReplacer("/v1/shared/{id}/{key}/{name}", strings.TrimPrefix(link, site), "/assets/{name}", "/assets/sim.js",
		"{id}", "gear", "{chunk}", "1", "{name}", "input.txt", "{key}", "paused")
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			switch request := method + " " + example.Replace(path); {
			case operation.Security == nil:
				stranger.expect(http.StatusUnauthorized, request, "")
			case len(*operation.Security) == 0:
				stranger.expect(http.StatusOK, request, "")
			}
		}
	}
	stranger.with("Authorization", "Bearer "+token).expect(200, "GET /v1/sims/gear", "")
	alice := stranger.with("X-Nomad-Token", token)
	alice.expect(200, "GET /v1/sims/alice.gear", "")
	alice.expect(403, "POST /v1/sims?user=bob", input)
	alice.expect(403, "PUT /v1/settings/paused", "true")
}
