package e2e

import (
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/simc/builds"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// tryEngines is the engines' part of TestOpenAPIFitsTheAnswers. It leaves the cluster without any.
func (c contract) tryEngines() {
	c.Helper()
	build, err := builds.Find(testenv.Binary(c.T, "simc-standin"))
	require.NoError(c, err)
	var archive strings.Builder
	require.NoError(c, build.Pack(&archive, nil))

	c.expect(400, "PUT /v1/engines/nightly?timeout=never", "")
	c.expect(422, "PUT /v1/engines/nightly", "no archive")
	c.expect(404, "GET /v1/engines/nightly/addition", "")
	addition := decoded[api.Addition](c.T, c.expect(200, "PUT /v1/engines/nightly?default=true", archive.String()))
	for addition.State == api.AdditionTrying {
		addition = decoded[api.Addition](c.T, c.expect(200, "GET /v1/engines/nightly/addition?wait=10s", ""))
	}
	require.Equal(c, api.AdditionAdded, addition.State, addition.Reason)
	c.expect(200, "GET /v1/sims/"+addition.Trial, "")
	require.Contains(c, c.expect(200, "GET /v1/engines", ""), `"default":"nightly"`)
	c.expect(409, "DELETE /v1/engines/nightly", "")
	c.expect(404, "PUT /v1/default-engine", "other")
	c.expect(200, "PUT /v1/default-engine", "")
	require.JSONEq(c, `{"engines":[]}`, c.expect(200, "DELETE /v1/engines/nightly", ""))
	c.expect(404, "DELETE /v1/engines/nightly", "")
}
