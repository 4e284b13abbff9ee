package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

func TestWithoutACLsOtherSitesCannotUseTheAPI(t *testing.T) {
	t.Parallel()
	s3, ports := testenv.S3(t), testenv.Ports(t, 2)
	shell := harness.Shell{Vars: []string{
		"NOMAD_ADDR=" + testenv.Nomad(t).Addr, "CONSUL_HTTP_ADDR=" + testenv.Consul(t).Addr,
		"AWS_ENDPOINT_URL=" + s3.Endpoint, "AWS_ACCESS_KEY_ID=" + s3.AccessKey, "AWS_SECRET_ACCESS_KEY=" + s3.SecretKey,
	}}
	refused(t, shell, "tenants need ACLs", "simfleet", "install", "--tenant", "alice=public")
	shell.Must(t, "simfleet", "install", "--allow-host", "sims.example", "--ports", fmt.Sprintf("%d,%d", ports[0], ports[1]))

	for _, port := range ports {
		cancel := func(headers ...string) int {
			code, _ := answerTo(t, http.DefaultClient, http.MethodPost, agents.URL(port)+"/v1/sims/none/cancel", headers...)
			return code
		}
		const reached = http.StatusNotFound
		assert.Equal(t, reached, cancel())
		assert.Equal(t, reached, cancel("Host", "sims.example", "Origin", "http://sims.example"))
		assert.Equal(t, http.StatusForbidden, cancel("Origin", "http://other.example"))
		assert.Equal(t, http.StatusForbidden, cancel("Sec-Fetch-Site", "cross-site"))
		assert.Equal(t, http.StatusForbidden, cancel("Host", "other.example", "Origin", "http://other.example"))
	}
}
