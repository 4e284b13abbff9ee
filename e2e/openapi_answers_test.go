package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/dispatcher/task"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/local/devcluster"
	"github.com/simfleet/simfleet/internal/services/consulstore"
)

// contract makes requests, and holds each with its answer against the file.
type contract struct {
	*testing.T
	router routers.Router
	site   string
	header http.Header
	// served has the operations that have answered 200.
	served map[string]bool
}

func newContract(t *testing.T, site string) contract {
	t.Helper()
	doc, _ := description(t)
	router, err := legacy.NewRouter(doc)
	require.NoError(t, err)
	return contract{T: t, router: router, site: site, served: map[string]bool{}}
}

// with returns a contract whose requests carry a header.
func (c contract) with(name, value string) contract {
	c.header = http.Header{http.CanonicalHeaderKey(name): {value}}
	return c
}

// expect sends "METHOD /path", and returns the body of an answer with the code.
func (c contract) expect(code int, request, body string) string {
	c.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequestWithContext(c.Context(), method, c.site+path, strings.NewReader(body))
	require.NoError(c, err)
	maps.Copy(req.Header, c.header)
	req.Host = c.header.Get("Host")
	route, values, err := c.router.FindRoute(req)
	require.NoError(c, err, request)
	if described := route.Operation.RequestBody; described != nil && body != "" {
		for contentType := range described.Value.Content {
			req.Header.Set("Content-Type", contentType)
		}
	}
	asked := &openapi3filter.RequestValidationInput{Request: req, PathParams: values, Route: route, Options: &openapi3filter.Options{
		AuthenticationFunc: openapi3filter.NoopAuthenticationFunc, IncludeResponseStatus: true,
	}}
	if code == http.StatusOK {
		require.NoError(c, openapi3filter.ValidateRequest(c.Context(), asked), request)
		c.served[route.Method+" "+route.Path] = true
	}
	answer, err := http.DefaultClient.Do(req)
	require.NoError(c, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(c, err)
	require.Equal(c, code, answer.StatusCode, "%s: %s", request, text)
	if route.Operation.Responses.Status(code) == nil {
		require.Contains(c, []int{401, 403, 500, 503}, code, "%s: the default response does not stand for this code", request)
	}
	require.NoError(c, openapi3filter.ValidateResponse(c.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: asked, Status: code, Header: answer.Header, Body: io.NopCloser(bytes.NewReader(text)), Options: asked.Options,
	}), request)
	return string(text)
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func TestOpenAPIFitsTheAnswers(t *testing.T) {
	t.Parallel()
	cluster := harness.Start(t, devcluster.Config{Nodes: 1})
	c := newContract(t, cluster.Addrs()[0])
	doc, text := description(t)
	require.Equal(t, text, c.expect(200, "GET /v1/openapi.yaml", ""))
	for _, path := range []string{"/", "/queue", "/sims/any", "/history", "/compare", "/usage", "/assets/sim.js", "/assets/page.css", "/assets/icon.svg", "/metrics", "/v1/health", "/v1/webhook-key"} {
		c.expect(200, "GET "+path, "")
		c.with("Host", "other.example").expect(403, "GET "+path, "")
	}
	c.expect(404, "GET /assets/none.js", "")

	t.Log("engines")
	c.tryEngines()

	t.Log("settings")
	c.expect(200, "PUT /v1/settings", "max_input_mb = 1\npaused = true\n")
	c.expect(200, "PUT /v1/settings/tier.public.max_sims_per_user", "1")
	c.expect(200, "GET /v1/settings", "")
	for _, request := range []string{"PUT /v1/settings", "PUT /v1/settings/paused"} {
		c.expect(422, request, "maybe")
		c.expect(400, request, strings.Repeat("#", 65<<10))
	}

	t.Log("refusals of an input, and of an unknown sim")
	for _, request := range []string{"POST /v1/sims", "POST /v1/uploads"} {
		c.expect(422, request, "save=gear.simc")
		c.expect(413, request, strings.Repeat("#", 1<<20+1))
	}
	c.expect(400, "POST /v1/sims?top=many", exact(1))
	require.Contains(t, c.expect(400, "POST /v1/sims?top=2", exact(1)), "top only applies to a smart sim")
	c.expect(400, "POST /v1/sims?top_gear=true&lock=hat", addonExport(t))
	c.expect(422, "POST /v1/sims?top_gear=true", exact(1))
	c.expect(422, "POST /v1/gear", addonExport(t)+addonExport(t))
	require.Contains(t, c.expect(200, "POST /v1/gear", addonExport(t)), "Iron Crown (276)")
	for _, operation := range operations(doc) {
		if strings.Contains(operation, "/v1/sims/{id}") {
			c.expect(404, strings.NewReplacer("{id}", "none", "{other}", "none", "{chunk}", "1", "{name}", "input.txt").Replace(operation), "")
		}
	}

	t.Log("a sim that waits, runs, is cancelled and is retried")
	key := decoded[api.Upload](t, c.expect(200, "POST /v1/uploads", endless()+"threads=4\n")).Key
	require.Contains(t, c.expect(200, "POST /v1/sims?id=long&chunk_size=2&user=ann&input="+key, ""), `"notices"`)
	c.expect(409, "POST /v1/sims?id=long", exact(1))
	c.expect(429, "POST /v1/sims?user=ann", exact(1))
	c.expect(400, "GET /v1/sims/long?wait=soon", "")
	c.expect(409, "GET /v1/sims/long/files/data.json", "")
	c.expect(409, "POST /v1/sims/long/share", "")
	c.expect(409, "DELETE /v1/sims/long", "")
	look := func() {
		for _, path := range []string{"sims", "queue", "queue/users", "sims/long?wait=1ms", "sims/long/notices", "sims/long/leaders", "sims/long/tail", "sims/long/log"} {
			c.expect(200, "GET /v1/"+path, "")
		}
	}
	cluster.Await(t, "long", "has a place", func(s api.Status) bool { return s.QueuePosition > 0 })
	look()
	c.expect(200, "PUT /v1/settings/paused", "false")
	cluster.Await(t, "long", "has results", func(s api.Status) bool { return s.ChunksDone > 0 && len(s.Attempts) > 0 })
	look()

	stored, _, err := cluster.KV.Get(consulstore.SimsPrefix+"long", nil)
	require.NoError(t, err)
	record, err := sim.DecodeRecord(stored.Value)
	require.NoError(t, err)
	attempt := sim.Attempt{Sim: "long", Chunk: record.LastChunk, Number: 1}
	report, progress := "POST /v1/attempts/"+attempt.String()+"/progress", `{"baseline":0,"sets":0,"seconds":0,"renew":true}`
	c.with("Authorization", "Bearer "+task.Token(record.Secret, attempt)).expect(200, report, progress)
	c.expect(403, report, progress)
	c.expect(400, report, "{")

	c.expect(200, "POST /v1/sims/long/cancel", "")
	c.expect(409, "GET /v1/sims/long/leaders", "")
	c.expect(200, "POST /v1/sims/long/retry", "")
	c.expect(200, "POST /v1/sims/long/cancel", "")

	t.Log("a smart sim that is done, with a failed set")
	c.expect(200, "POST /v1/sims?id=race&smart=true&top=2&target_error=1&iterations=500&tier=premium", harness.Input(8, "profileset.bad=standin_fault=segv"))
	done, err := cluster.API.Wait(t.Context(), "race", time.Second, nil)
	require.NoError(t, err)
	require.Equal(t, sim.Done, done.State, done.Reason)
	require.Len(t, decoded[api.Status](t, c.expect(200, "GET /v1/sims/race", "")).Result.Failed, 1)
	c.expect(409, "POST /v1/sims/race/retry", "")
	c.expect(200, "GET /v1/sims/race/diff/race?limit=3&tolerance=0.5", "")
	c.expect(200, "GET /v1/sims/race/diff/long", "")
	c.expect(400, "GET /v1/sims/race/diff/race?limit=0", "")
	shared := strings.TrimSuffix(decoded[api.Share](t, c.expect(200, "POST /v1/sims/race/share", "")).Path, "index.html")
	c.expect(404, "GET /v1/shared/race/wrong/index.html", "")
	for _, name := range api.ResultFiles() {
		c.expect(200, "GET "+shared+name, "")
		c.expect(200, "GET /v1/sims/race/files/"+name, "")
	}
	for _, name := range api.ChunkFiles() {
		c.expect(200, fmt.Sprintf("GET /v1/sims/long/chunks/%d/%s", record.Journal.Entries[0].Chunk, name), "")
	}
	require.Contains(t, c.expect(200, "GET /v1/usage?user=ann", ""), `"node_seconds"`)
	c.expect(400, "GET /v1/usage?since=yesterday", "")
	require.Contains(t, c.expect(200, "GET /v1/sims?state=ended&since=2020-01-01T00:00:00Z", ""), `"winner"`)
	c.expect(400, "GET /v1/sims?state=finished", "")
	c.expect(200, "DELETE /v1/sims/race/share", "")
	c.expect(200, "DELETE /v1/sims/race", "")
	require.ElementsMatch(t, operations(doc), slices.Collect(maps.Keys(c.served)), "each operation is tried")

	cluster.Outage(t, cluster.S3, func() { c.expect(503, "GET /v1/sims/race", "") })
}
