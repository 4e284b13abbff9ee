package cli

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/api"
	"github.com/simfleet/simfleet/internal/domain/ranking"
	"github.com/simfleet/simfleet/internal/domain/sim"
	"github.com/simfleet/simfleet/internal/simc/standin"
)

// runForOutcome runs a command with --json, and checks what holds for every outcome.
func runForOutcome(t *testing.T, args ...string) (o outcome, stderr string) {
	t.Helper()
	code, stdout, stderr := run(t, append(args, "--json")...)
	require.NoError(t, json.Unmarshal([]byte(stdout), &o), "%v: %s", args, stdout)
	assert.Contains(t, stdout, "\n  \"stand_in\": ")
	assert.Equal(t, code, o.ExitCode)
	return o, stderr
}

func smallInput(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "gear.simc")
	require.NoError(t, os.WriteFile(path, []byte("rime=Hero\nlevel=80\n"), 0o644))
	return path
}

func TestBadUsageHasAnOutcome(t *testing.T) {
	for _, line := range []string{
		"wait", "wait gear --timeout soon", "wait gear --timeout -1s", "wait gear --what",
		"run /no/such/file", "run gear.simc --dev --addr here", "run gear.simc --nodes 2",
	} {
		o, stderr := runForOutcome(t, strings.Fields(line)...)
		assert.Equal(t, outcome{Outcome: "refused", ExitCode: exitUsage, Error: o.Error}, o, line)
		assert.Contains(t, stderr, "simfleet: "+o.Error)
	}
}

func TestTheTimeoutCoversADispatcherThatDoesNotAnswer(t *testing.T) {
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer silent.Close()
	for _, args := range [][]string{{"wait", "gear"}, {"run", smallInput(t)}} {
		o, _ := runForOutcome(t, append(args, "--addr", silent.URL, "--timeout", "200ms")...)
		assert.Equal(t, "timed_out", o.Outcome)
		assert.Equal(t, exitTimedOut, o.ExitCode)
		assert.Nil(t, o.Status)
	}
}

func TestATimeoutOnAThrowawayClusterPromisesNoSim(t *testing.T) {
	err := adjustHintForDev(hintedError{exitError{exitTimedOut, errTimedOut}, followAgainHint("gear")}, "")
	assert.Equal(t, exitTimedOut, exitCode(err))
	assert.NotContains(t, err.Error(), "simfleet wait")
}

func TestAFailedSubmissionDoesNotQuoteItsWebhook(t *testing.T) {
	broken := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer broken.Close()
	_, err := api.NewClient(0, broken.URL).Submit(t.Context(), api.Submission{Options: sim.Options{Webhook: "https://ci.example.com/s3cret"}}, nil)
	require.ErrorContains(t, err, "/v1/sims")
	assert.NotContains(t, err.Error(), "s3cret")
}

// The server stands for a dispatcher of the first release, whose results have no stand_in.
func TestTheStandInIsToldInAnEarlierReleasesResult(t *testing.T) {
	for name, c := range map[string]struct {
		warning, report string
		standIn         bool
	}{
		"by its warning":      {warning: standin.Notice, standIn: true},
		"by its report":       {warning: "... and 3 more", report: `{"version":"stand-in","sim":{}}`, standIn: true},
		"real, many warnings": {warning: "... and 3 more", report: `{"version":"1120-01","sim":{}}`},
		"real":                {warning: "Unknown option"},
	} {
		old := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if strings.Contains(r.URL.Path, "/files/") {
				_, _ = io.WriteString(w, c.report)
				return
			}
			_ = json.NewEncoder(w).Encode(api.Status{ID: "gear", State: sim.Done, Result: &ranking.Summary{Warnings: []string{c.warning}}})
		}))
		o, _ := runForOutcome(t, "wait", "gear", "--addr", old.URL, "--no-stand-in")
		old.Close()
		assert.Equal(t, &c.standIn, o.StandIn, name)
		assert.Equal(t, c.standIn, o.ExitCode == exitFailed, name)
		assert.Equal(t, c.standIn, o.Result == nil, name)
	}
}
