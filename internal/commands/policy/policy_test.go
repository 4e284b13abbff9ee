package policy_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/commands/policy"
	"github.com/simfleet/simfleet/policies"
)

func TestTheShippedPoliciesAreFaultless(t *testing.T) {
	queries := map[string][]string{}
	files, err := fs.Glob(policies.FS, "*.hcl")
	require.NoError(t, err)
	for _, file := range files {
		text, err := policies.FS.ReadFile(file)
		require.NoError(t, err)
		found, diags := policy.Parse(text, file)
		require.Empty(t, diags)
		require.Len(t, found, 1)
		queries[file] = found[0].Queries
	}
	require.Equal(t, map[string][]string{
		"queue.hcl": {"queue"}, "calendar.hcl": {"calendar"}, "both.hcl": {"queue", "calendar"}, "gce-mig.hcl": {"queue", "calendar"},
	}, queries)
}

const good = `scaling "pool" {
  enabled = true
  max = 10
  policy {
    cooldown = "5s"
    check "queue" {
      source = "simfleet"
      query = "queue"
      strategy "pass-through" {}
    }
    target "simfleet" {
      provider = "aws"
      groups = "spot"
    }
  }
}
`

func TestMistakesNameTheirLine(t *testing.T) {
	const fails, warns = hcl.DiagError, hcl.DiagWarning
	for _, c := range []struct {
		old, edit string
		severity  hcl.DiagnosticSeverity
		line      int
		summary   string
	}{
		{good, "# nothing", fails, 1, "No policy"},
		{good, good + good, fails, 17, "Duplicate policy"},
		{good, "\xff\xfes\x00", fails, 1, "Not UTF-8"},
		{good, "scaling \"pool\" {\nenabled = true\nmax = 1\n}", fails, 1, "Missing policy block"},
		{good[strings.Index(good, "    target"):], "}\n}\n", fails, 4, "Missing target block"},
		{"enabled = true", "", fails, 1, "Not enabled"},
		{"max = 10", "max = 10\nmin = 11", fails, 4, "Invalid min"},
		{"max = 10", "max = 10\nmin = 2", warns, 4, "An empty pool stays below min"},
		{"max = 10", "max = 10\ntype = \"clutser\"", fails, 4, "Invalid type"},
		{"cooldown", "cooldwon", fails, 5, "Unsupported argument"},
		{`"5s"`, `"0s"`, fails, 5, "Zero cooldown"},
		{`"5s"`, `"5"`, fails, 5, "Invalid cooldown"},
		{`"5s"`, `"10m"`, warns, 5, "Long cooldown"},
		{`cooldown = "5s"`, "", warns, 4, "The default cooldown is 5 minutes"},
		{`source = "simfleet"`, "", fails, 6, "Missing source"},
		{`source = "simfleet"`, `source = "prometheus"`, warns, 7, "Another APM"},
		{`query = "queue"`, `query = "backlog"`, fails, 8, "Unknown query"},
		{`query = "queue"`, `query = "calendar"`, warns, 1, "No nodes between events"},
		{`query = "queue"`, "query = \"queue\"\ngroup = \"g\"", fails, 9, "Grouped check"},
		{"pass-through", "target-value", fails, 9, "Wrong strategy"},
		{`strategy "pass-through" {}`, "", fails, 1, "Invalid policy"},
		{`"aws"`, `"azure"`, fails, 12, "Invalid target"},
		{`"spot"`, `""`, fails, 13, "Invalid target"},
		{`"spot"`, "\"spot\"\ndry_run = true", fails, 14, "Invalid target"},
		{`"spot"`, "\"spot\"\nscale_in_delay = 30", fails, 14, "Invalid target"},
		{`"spot"`, "\"spot\"\ndry-run = true", warns, 14, "Dry run"},
		{`"spot"`, "\"spot\"\ndry-run = \"yes\"", fails, 14, "Invalid dry-run"},
	} {
		t.Run(c.summary, func(t *testing.T) {
			_, diags := policy.Parse([]byte(strings.Replace(good, c.old, c.edit, 1)), "pool.hcl")
			require.Len(t, diags, 1)
			require.Equal(t, c.summary, diags[0].Summary)
			require.Equal(t, c.severity, diags[0].Severity)
			require.Equal(t, c.line, diags[0].Subject.Start.Line)
		})
	}
}

func TestTheFormsThatTheAgentReads(t *testing.T) {
	for file, text := range map[string]string{
		"windows.hcl": "\uFEFF" + strings.ReplaceAll(good, "\n", "\r\n"),
		"pool.json": `{"scaling": {"pool": {"enabled": true, "max": 10, "policy": {"cooldown": "5s",
			"check": {"queue": {"source": "simfleet", "query": "queue", "strategy": {"pass-through": {}}}},
			"target": {"simfleet": {"provider": "aws", "groups": "spot"}}}}}}`,
	} {
		found, diags := policy.Parse([]byte(text), file)
		require.Empty(t, diags, file)
		require.Equal(t, []string{"queue"}, found[0].Queries)
	}
}
