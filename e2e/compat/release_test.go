// Package compat tests that what worked with the last release still works: Go
// programs that import it, scripts that call it, and clusters that are only
// partly upgraded. That its stored data opens is tested in e2e/formats_test.go.
package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/simfleet/simfleet/internal/testsupport/testenv"
)

const (
	module        = "github.com/simfleet/simfleet"
	releaseCommit = "7dd00db"
)

// version is one version of simfleet: its source tree, and the program built from it.
type version struct{ source, binary string }

// current returns the version in the working tree.
func current(t *testing.T) version {
	t.Helper()
	return version{source: testenv.Root(t), binary: testenv.Binary(t, "simfleet")}
}

// released returns the version of releaseCommit. It is built once, and kept under bin/.
func released(t *testing.T) version {
	t.Helper()
	source := releasedSource(t)
	binary := cached(t, "simfleet", func(path string) error {
		return runIn(source, "go", "build", "-buildvcs=false", "-o", path, ".")
	})
	return version{source: source, binary: binary}
}

// releasedSource returns a directory with the files of releaseCommit.
func releasedSource(t *testing.T) string {
	t.Helper()
	return cached(t, "src", func(path string) error {
		archive := path + ".tar"
		if err := runIn(testenv.Root(t), "git", "archive", "--output", archive, releaseCommit); err != nil {
			return fmt.Errorf("this test needs commit %s; in a shallow clone, run `git fetch --unshallow`: %w", releaseCommit, err)
		}
		if err := os.Mkdir(path, 0o755); err != nil {
			return err
		}
		return runIn(path, "tar", "-xf", archive)
	})
}

// cacheLock keeps parallel tests from creating the same cache entry twice.
var cacheLock sync.Mutex

// cached returns the path of a file or directory in the release's cache, and
// calls create if it is missing. create writes to a scratch path that is then
// renamed, so an interrupted run leaves no partial entry.
func cached(t *testing.T, name string, create func(path string) error) string {
	t.Helper()
	cacheLock.Lock()
	defer cacheLock.Unlock()

	dir := filepath.Join(testenv.Root(t), "bin", "release-"+releaseCommit)
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		require.NoError(t, err)
		return path
	}
	require.NoError(t, os.MkdirAll(dir, 0o755))
	scratch, err := os.MkdirTemp(dir, ".partial-")
	require.NoError(t, err)
	defer func() { require.NoError(t, os.RemoveAll(scratch)) }()
	require.NoError(t, create(filepath.Join(scratch, name)))
	require.NoError(t, os.Rename(filepath.Join(scratch, name), path))
	return path
}

// runIn runs a program in dir. Its output is part of any error.
func runIn(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, out)
	}
	return nil
}
