package compat

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// surfaceFile lists the names that users' scripts and configuration may rely
// on, one to a line, each after its kind: "flag simfleet run --out VALUE".
const surfaceFile = "testdata/compat/surface.txt"

var recordSurface = flag.Bool("record-surface", false, "add the working tree's names to "+surfaceFile)

func TestEveryRecordedNameStillExists(t *testing.T) {
	names := surface(t, current(t))
	if *recordSurface {
		all := slices.Compact(slices.Sorted(slices.Values(append(recordedSurface(t), names...))))
		require.NoError(t, os.WriteFile(filepath.Join(testenv.Root(t), surfaceFile), []byte(strings.Join(all, "\n")+"\n"), 0o644))
	}
	t.Parallel() // Only now, so that the other test reads a finished recording.
	for _, name := range recordedSurface(t) {
		if !slices.Contains(names, name) {
			t.Errorf("simfleet no longer has: %s", name)
		}
	}
}

// Without this test, deleting a line from the list would silence the one above.
func TestTheRecordedListHasEveryReleasedName(t *testing.T) {
	t.Parallel()
	recorded := recordedSurface(t)
	for _, name := range surface(t, released(t)) {
		if !slices.Contains(recorded, name) {
			t.Errorf("%s may only grow, and lacks: %s", surfaceFile, name)
		}
	}
}

func recordedSurface(t *testing.T) []string {
	t.Helper()
	text := readFile(t, filepath.Join(testenv.Root(t), surfaceFile))
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

// surface lists a version's names in the form of surfaceFile. It calls none of
// the version's Go code, so it does not depend on how that code is arranged.
func surface(t *testing.T, v version) []string {
	t.Helper()
	c := startCluster(t, v)
	var all []string
	for kind, names := range map[string][]string{
		"commands":              commandsAndFlags(t, v),
		"jobspec variables":     jobspecVariables(t, v),
		"environment variables": environmentVariables(t, v),
		"meta keys":             metaKeys(t, c),
		"settings":              settingNames(t, c),
		"metrics":               metricNames(t, c),
		"routes":                routes(t, c),
	} {
		require.NotEmpty(t, names, "found no %s", kind)
		all = append(all, names...)
	}
	return all
}
