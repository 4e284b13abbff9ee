package e2e

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/e2e/harness"
	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// captured returns the distinct texts that a pattern's group matches.
func captured(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func TestEachAlertHasARunbookAndTests(t *testing.T) {
	t.Parallel()
	var shell harness.Shell
	shell.Must(t, "promtool", "test", "rules", monitoringFile(t, "alerts_test.yml"))
	shell.Must(t, "promtool", "check", "config", "--syntax-only", monitoringFile(t, "prometheus.yml"))

	rules, cases := read(t, monitoringFile(t, "alerts.yml")), read(t, monitoringFile(t, "alerts_test.yml"))
	alerts := captured(`- alert: (\w+)`, rules)
	require.NotEmpty(t, alerts)
	assert.Equal(t, alerts, captured(`(?m)^## (Simfleet\w+)$`, read(t, testenv.Root(t), "docs", "runbooks.md")), "the runbooks")
	assert.Equal(t, alerts, captured(`alertname: (\w+)\s+eval_time: \w+\s+exp_alerts: \[\]`, cases), "the cases in which an alert is quiet")
	assert.Equal(t, alerts, captured(`alertname: (\w+)\s+eval_time: \w+\s+exp_alerts:\n`, cases), "the cases in which it fires")
	var caused []string
	for _, fault := range alertFaults {
		caused = append(caused, fault.alert)
	}
	assert.ElementsMatch(t, alerts, caused, "the faults on a real cluster")
	for _, rule := range strings.Split(rules, "- alert: ")[1:] {
		name, _, _ := strings.Cut(rule, "\n")
		assert.Contains(t, rule, "/docs/runbooks.md#"+strings.ToLower(name)+"\n")
	}
}

// checkDashboard holds the dashboard and the rules against all that Prometheus has scraped since a time.
func checkDashboard(t *testing.T, p prometheus, since time.Time) {
	text := read(t, monitoringFile(t, "dashboard.json"))
	scraped, err := askPrometheus[[]string](p, "label/__name__/values", nil)
	require.NoError(t, err)
	for _, name := range captured(`\b((?:simfleet|process)_\w+)`, text+read(t, monitoringFile(t, "alerts.yml"))) {
		assert.True(t, slices.Contains(scraped, name), "no scrape had %s", name)
	}

	var dashboard struct {
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		assert.Equal(t, panel.Type == "row", len(panel.Targets) == 0, panel.Title)
		for _, target := range panel.Targets {
			query := strings.ReplaceAll(target.Expr, "$__rate_interval", "1m")
			found, err := askPrometheus[queryResult](p, "query_range", url.Values{
				"query": {query}, "start": {since.Format(time.RFC3339Nano)}, "end": {time.Now().Format(time.RFC3339Nano)}, "step": {"250ms"},
			})
			require.NoError(t, err, query)
			require.NotEmpty(t, found.Result, "the panel %q would be empty: %s", panel.Title, query)
			for _, label := range captured(`\{\{(\w+)\}\}`, target.LegendFormat) {
				assert.Contains(t, found.Result[0].Metric, model.LabelName(label), "the legend of %q", panel.Title)
			}
		}
	}
}
