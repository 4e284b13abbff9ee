package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/local/agents"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// monitoringFile returns the path of a file that ships in nomad/monitoring.
func monitoringFile(t *testing.T, name string) string {
	return filepath.Join(testenv.Root(t), "nomad", "monitoring", name)
}

var (
	ruleWait   = regexp.MustCompile(`for: \w+`)
	ruleWindow = regexp.MustCompile(`\[\w+\]`)
)

// fastRules returns the shipped rules with only their durations changed: each waits
// for one second, and a window is a twentieth as long.
func fastRules(t *testing.T) string {
	rules := ruleWait.ReplaceAllString(read(t, monitoringFile(t, "alerts.yml")), "for: 1s")
	return ruleWindow.ReplaceAllStringFunc(rules, func(window string) string {
		length, err := model.ParseDuration(strings.Trim(window, "[]"))
		require.NoError(t, err)
		return "[" + (length / 20).String() + "]"
	})
}

const prometheusConfig = `
global: {scrape_interval: 500ms, evaluation_interval: 500ms}
rule_files: [alerts.yml]
scrape_configs:
  - job_name: simfleet
    static_configs: [{targets: [%s]}]
  - job_name: simfleet-tls
    scheme: https
    tls_config: {insecure_skip_verify: true}
    static_configs: [{targets: [%s]}]
`

// prometheus is a real server on loopback.
type prometheus struct{ url string }

// startPrometheus scrapes the replicas at some http URLs, and one with TLS at a host and port, until the test ends.
func startPrometheus(t *testing.T, replicas []string, tlsReplica string) prometheus {
	t.Helper()
	dir, port := t.TempDir(), testenv.Ports(t, 1)[0]
	config := fmt.Sprintf(prometheusConfig, strings.ReplaceAll(strings.Join(replicas, ", "), "http://", ""), tlsReplica)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yml"), []byte(fastRules(t)), 0o600))
	var log strings.Builder
	cmd := exec.Command(testenv.Tool(t, "prometheus"), "--log.level=warn", fmt.Sprint("--web.listen-address=127.0.0.1:", port))
	cmd.Dir, cmd.Stderr = dir, &log
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		if t.Failed() {
			t.Log(log.String())
		}
	})
	return prometheus{agents.URL(port)}
}

// askPrometheus returns the data that a route of its API answers.
func askPrometheus[T any](p prometheus, route string, parameters url.Values) (T, error) {
	var body struct {
		Data  T
		Error string
	}
	answer, err := http.Get(p.url + "/api/v1/" + route + "?" + parameters.Encode())
	if err != nil {
		return body.Data, err
	}
	defer answer.Body.Close()
	if err = json.NewDecoder(answer.Body).Decode(&body); body.Error != "" {
		err = errors.New(body.Error)
	}
	return body.Data, err
}

// queryResult has the labels of each series that a query gives.
type queryResult struct {
	Result []struct{ Metric model.Metric }
}

// until waits for a query to have a result, and returns the number of its series.
func (p prometheus) until(t *testing.T, query string) (series int) {
	t.Helper()
	harness.Until(t, query, func() bool {
		found, _ := askPrometheus[queryResult](p, "query", url.Values{"query": {query}})
		series = len(found.Result)
		return series > 0
	})
	return series
}

// awaitQuiet waits until an alert's rule has been evaluated anew, and is neither pending nor firing.
func (p prometheus) awaitQuiet(t *testing.T, alert string) {
	t.Helper()
	type rule struct {
		Name, State, Health string
		LastEvaluation      time.Time
	}
	began := time.Now()
	harness.Until(t, alert+" is quiet", func() bool {
		found, _ := askPrometheus[struct{ Groups []struct{ Rules []rule } }](p, "rules", nil)
		return len(found.Groups) == 1 && slices.ContainsFunc(found.Groups[0].Rules, func(r rule) bool {
			return r.Name == alert && r.Health == "ok" && r.State == "inactive" && r.LastEvaluation.After(began)
		})
	})
}
