package process

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	weights  = "calculate_scale_factors=1\nscale_only=int\n"
	noLocale = "standin_fault=no_locale\n"
)

func runWithLimits(t *testing.T, input string, html, combatLog int) Result {
	t.Helper()
	s := spec(t, input)
	s.HTMLLimit, s.CombatLogLimit = html, combatLog
	r, err := Run(t.Context(), s)
	require.NoError(t, err)
	return r
}

func TestTheHTMLReportIsKeptOnlyIfAskedForAndWithinItsLimit(t *testing.T) {
	for _, c := range []struct {
		limit   int
		kept    bool
		problem string
	}{{0, false, ""}, {1 << 20, true, ""}, {100, false, "it has more than 100 bytes"}} {
		r := runWithLimits(t, hero+weights, c.limit, 0)
		assert.Equal(t, Finished, r.Ending)
		assert.Equal(t, c.kept, strings.Contains(string(r.HTML), "</html>"))
		assert.Equal(t, c.problem, r.NoHTML)
		assert.Equal(t, 1, strings.Count(string(r.Log), "\nScale Factors:\n"))
	}
}

func TestAnAbortInTheHTMLReportCostsNothingElse(t *testing.T) {
	r := runWithLimits(t, hero+weights+threeSets+noLocale, 1<<20, 0)
	assert.Equal(t, Finished, r.Ending)
	assert.Zero(t, r.ExitCode)
	assert.Len(t, r.Warnings, 1, "only the stand-in's notice")
	assert.True(t, json.Valid(r.Report))
	assert.Contains(t, string(r.Log), "\nScale Factors:\n")
	assert.Nil(t, r.HTML)
	assert.Contains(t, r.NoHTML, "en_US.UTF-8")
}

func TestAnAbortInTheHTMLReportHidesNoOtherFailure(t *testing.T) {
	r := runWithLimits(t, hero+threeSets+noLocale+"profileset.b+=actions=no_such_spell\n", 1<<20, 0)
	assert.Equal(t, Rejected, r.Ending)
	assert.Equal(t, "b", r.Named)
	assert.NotContains(t, r.Message, "locale")

	assert.Equal(t, Crashed, runWithLimits(t, hero+"standin_fault=segv\n", 1<<20, 0).Ending)
}

// The dispatcher tries a report without details only after a run that has finished.
func TestAnAbortInTheHTMLReportIsExcusedAfterACutOffReportToo(t *testing.T) {
	s := spec(t, hero)
	s.HTMLLimit, s.Binary = 1<<20, filepath.Join(t.TempDir(), "simc")
	script := "#!/bin/sh\nprintf '{\"sim\":' >" + reportFile + "\n: >" + htmlFile + "\nexit 134\n"
	require.NoError(t, os.WriteFile(s.Binary, []byte(script), 0o755))
	r, err := Run(t.Context(), s)
	require.NoError(t, err)
	assert.Equal(t, Finished, r.Ending)
	assert.Equal(t, `{"sim":`, string(r.Report))
}

func TestTheCombatLogIsTakenOutOfTheLogAndCutAtALine(t *testing.T) {
	const input = hero + "deterministic=1\nlog=1\n"
	whole := runWithLimits(t, input, 0, 1<<20)
	assert.Contains(t, string(whole.CombatLog), "demises")
	assert.Zero(t, whole.CombatLogCut)
	assert.NotContains(t, string(whole.Log), "performs")
	assert.Contains(t, string(whole.Log), "DPS Ranking")

	cut := runWithLimits(t, input, 0, 1000)
	assert.InDelta(t, 950, len(cut.CombatLog), 50)
	assert.Equal(t, whole.CombatLog[:len(cut.CombatLog)], cut.CombatLog)
	assert.True(t, strings.HasSuffix(string(cut.CombatLog), "\n"))
	assert.EqualValues(t, len(whole.CombatLog)-len(cut.CombatLog), cut.CombatLogCut)
}
