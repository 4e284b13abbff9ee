package apm_test

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	sdkapm "github.com/hashicorp/nomad-autoscaler/plugins/apm"
	"github.com/hashicorp/nomad-autoscaler/sdk"
	nomadconfig "github.com/hashicorp/nomad-autoscaler/sdk/helper/nomad"
	nomad "github.com/hashicorp/nomad/api"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/autoscaler-plugin/apm"
	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// TestMain trusts the certificate that all of httptest's servers share. A process reads the variable only once.
func TestMain(m *testing.M) {
	server := httptest.NewTLSServer(nil)
	server.Close()
	if err := os.Setenv(api.CAVariable, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))); err != nil {
		panic(err)
	}
	m.Run()
}

// replicaJob registers the dispatcher's service at a port on which the test listens.
const replicaJob = `job "replica" {
	namespace = "simfleet"
	update { max_parallel = 0 }
	group "replica" {
		network {
			port "api" { static = %s }
		}
		service {
			provider = "nomad"
			name     = "simfleet"
			address  = "127.0.0.1"
			port     = "api"
			tags     = ["https"]
		}
		task "wait" {
			driver = "raw_exec"
			config {
				command = "/bin/sleep"
				args    = ["600"]
			}
		}
	}
}`

func TestWithoutAnAddressTheDispatcherIsFoundUnderACLsAndTLS(t *testing.T) {
	t.Parallel()
	c := harness.StartSecured(t)
	c.Admin.Must(t, "nomad", "namespace", "apply", "simfleet")
	c.Admin.Must(t, "nomad", "acl", "policy", "apply", "autoscaler", filepath.Join(testenv.Root(t), "nomad", "acl", "autoscaler.hcl"))
	token := harness.Secret(t, c.Admin.Must(t, "nomad", "acl", "token", "create", "-policy", "autoscaler"))
	link := harness.NewLink(t, strings.Replace(c.Admin.Getenv("NOMAD_ADDR"), "https:", "http:", 1))

	var log strings.Builder
	start := func(namespace, address string) sdkapm.APM {
		env := c.Stranger.Getenv
		config := map[string]string{"address": address}
		nomadconfig.MergeMapWithAgentConfig(config, &nomad.Config{
			Address: strings.Replace(link.URL, "http:", "https:", 1), SecretID: token, Namespace: namespace,
			TLSConfig: &nomad.TLSConfig{CACert: env("NOMAD_CACERT"), ClientCert: env("NOMAD_CLIENT_CERT"), ClientKey: env("NOMAD_CLIENT_KEY")},
		})
		plugin := apm.New(hclog.New(&hclog.LoggerOptions{Output: &log}))
		require.NoError(t, plugin.SetConfig(config))
		return plugin
	}
	demand := func(plugin sdkapm.APM) string {
		metrics, err := plugin.Query("queue", sdk.TimeRange{To: time.Now()})
		require.NoError(t, err)
		return fmt.Sprint(metrics[0].Value)
	}
	runReplica := func(nodes int) *httptest.Server {
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_ = json.NewEncoder(w).Encode(api.Queue{Time: time.Now(), NodesNeeded: nodes})
		}))
		t.Cleanup(server.Close)
		addr, err := url.Parse(server.URL)
		require.NoError(t, err)
		job := filepath.Join(t.TempDir(), "replica.hcl")
		require.NoError(t, os.WriteFile(job, fmt.Appendf(nil, replicaJob, addr.Port()), 0o600))
		c.Admin.Must(t, "nomad", "job", "run", "-detach", job)
		return server
	}

	require.Equal(t, "NaN", demand(start("", "")))
	require.Contains(t, log.String(), "NOMAD_NAMESPACE=simfleet")
	plugin := start("simfleet", "")
	require.Equal(t, "NaN", demand(plugin))
	require.Contains(t, log.String(), "simfleet install")

	first := runReplica(3)
	harness.Until(t, "the replica is found", func() bool { return demand(plugin) == "3" })
	first.Close()
	runReplica(5)
	harness.Until(t, "it is found at its new address", func() bool { return demand(plugin) == "5" })
	require.Equal(t, "7", demand(start("simfleet", dispatcher(t, 7, 0))), "a configured address comes first")

	defer link.Cut()()
	require.Equal(t, "5", demand(plugin), "the last known replica answers without Nomad")
}
