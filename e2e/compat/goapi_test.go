package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

// movedInternals says where the release's internal packages and types are now.
// Some appear in public signatures. No other module can name them, so moving or
// renaming them breaks nobody, but apidiff would report it.
//
// Both sides are relative to internal/. An entry for a type takes precedence
// over the entry for its package.
var movedInternals = map[string]string{
	"agents":        "local/agents",
	"artifact":      "services/s3store",
	"bundle":        "node/bundle",
	"calendar":      "domain/calendar",
	"devcluster":    "local/devcluster",
	"fleet":         "services/nomadclient",
	"fleet.Fleet":   "services/nomadclient.Client",
	"ledger":        "services/consulstore",
	"ledger.Ledger": "services/consulstore.Store",
	"policy":        "commands/policy",
	"settings":      "domain/settings",
	"sim":           "domain/sim",
	"sim.Tally":     "domain/sim.Totals",
	"stats":         "domain/stats",
}

func TestTheReleasedGoAPIStillWorks(t *testing.T) {
	t.Parallel()
	report := apidiff.ModuleChanges(importable(t, releasedSource(t)), importable(t, testenv.Root(t)))
	for _, change := range report.Changes {
		if !change.Compatible && !onlyMovesInternals(change.Message) {
			t.Errorf("incompatible with release %s: %s", releaseCommit, change.Message)
		}
	}
}

func TestOnlyAMoveOfInternalTypesIsExcused(t *testing.T) {
	t.Parallel()
	for message, excused := range map[string]bool{
		"./p.F: changed from func(*~/sim.Record) to func(*~/domain/sim.Record)":         true,
		"./p.T.F: changed from *~/fleet.Fleet to *~/services/nomadclient.Client":        true,
		"./p.F: changed from func(*~/sim.Record) to func(*~/domain/sim.Record, int)":    false,
		"./p.F: changed from func(*~/sim.Record) to func(~/domain/sim.Record)":          false,
		"./p.F: changed from func(~/sim.Record) to func(~/domain/sim.Options)":          false,
		"./p.F: changed from func(~/sim.Record, int) to func(~/domain/sim.Record, any)": false,
		"./p.T: changed from T to T": false,
		"./p.F: removed":             false,
	} {
		assert.Equal(t, excused, onlyMovesInternals(strings.ReplaceAll(message, "~/", internalPrefix)), message)
	}
}

// importable loads the types of the packages in dir that another module can
// import. They come from the compiler's export data, which Go caches.
func importable(t *testing.T, dir string) *apidiff.Module {
	t.Helper()
	var paths []string
	for _, pkg := range load(t, dir, packages.NeedName|packages.NeedFiles, "./...") {
		internal := slices.Contains(strings.Split(pkg.PkgPath, "/"), "internal")
		if pkg.Name != "main" && !internal && len(pkg.GoFiles) > 0 {
			paths = append(paths, pkg.PkgPath)
		}
	}
	require.NotEmpty(t, paths)
	api := &apidiff.Module{Path: module}
	for _, pkg := range load(t, dir, packages.NeedName|packages.NeedTypes, paths...) {
		api.Packages = append(api.Packages, pkg.Types)
	}
	return api
}

func load(t *testing.T, dir string, mode packages.LoadMode, patterns ...string) []*packages.Package {
	t.Helper()
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: dir, Mode: mode}, patterns...)
	require.NoError(t, err)
	for _, pkg := range loaded {
		require.Empty(t, pkg.Errors, "loading %s from %s", pkg.ID, dir)
	}
	return loaded
}

const internalPrefix = module + "/internal/"

var (
	typeChange   = regexp.MustCompile(`^\S+: changed from (.+) to (.+)$`)
	internalType = regexp.MustCompile(regexp.QuoteMeta(internalPrefix) + `[\w/]+\.\w+`)
)

// onlyMovesInternals reports whether apidiff's message is about a change of
// type that movedInternals accounts for in full.
func onlyMovesInternals(message string) bool {
	match := typeChange.FindStringSubmatch(message)
	if match == nil {
		return false
	}
	before, after := match[1], match[2]
	return before != after && internalType.ReplaceAllStringFunc(before, currentName) == after
}

// currentName returns today's qualified name for an internal type of the release.
func currentName(qualified string) string {
	name := strings.TrimPrefix(qualified, internalPrefix)
	if moved, ok := movedInternals[name]; ok {
		return internalPrefix + moved
	}
	pkg, typeName, _ := strings.Cut(name, ".")
	if moved, ok := movedInternals[pkg]; ok {
		return internalPrefix + moved + "." + typeName
	}
	return qualified
}
