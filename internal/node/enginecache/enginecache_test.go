package enginecache

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// countingCache has builds of ten bytes, and counts how often one is fetched.
type countingCache struct {
	Cache
	fetches atomic.Int32
}

func (c *countingCache) get(t *testing.T, digit string) string {
	dir, err := c.Get(t.Context(), strings.Repeat(digit, 32), func(dir string) error {
		c.fetches.Add(1)
		return os.WriteFile(filepath.Join(dir, "simc"), []byte("0123456789"), 0o755)
	})
	assert.NoError(t, err)
	return dir
}

func TestWorkersThatShareACacheFetchABuildOnce(t *testing.T) {
	c := &countingCache{Cache: Cache{Dir: filepath.Join(t.TempDir(), "new"), MaxBytes: 100}}
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() { assert.FileExists(t, filepath.Join(c.get(t, "a"), "simc")) })
	}
	workers.Wait()
	assert.EqualValues(t, 1, c.fetches.Load())
}

func TestABuildThatWasChangedOrHalfWrittenIsFetchedAgain(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"cut short":       func(dir string) error { return os.Truncate(filepath.Join(dir, "simc"), 1) },
		"missing":         func(dir string) error { return os.Remove(filepath.Join(dir, "simc")) },
		"a library added": func(dir string) error { return os.WriteFile(filepath.Join(dir, "libc.so.6"), nil, 0o644) },
		"no stamp":        func(dir string) error { return os.Remove(dir + stampSuffix) },
	} {
		c := &countingCache{Cache: Cache{Dir: t.TempDir(), MaxBytes: 100}}
		require.NoError(t, damage(c.get(t, "a")))
		_, size, err := describe(c.get(t, "a"))
		require.NoError(t, err)
		assert.EqualValues(t, 10, size, name)
		assert.EqualValues(t, 2, c.fetches.Load(), name)
	}
}

func TestAFailedFetchLeavesNothing(t *testing.T) {
	c, hash, broken := Cache{Dir: t.TempDir()}, strings.Repeat("a", 32), errors.New("broken off")
	_, err := c.Get(t.Context(), hash, func(string) error { return broken })
	require.ErrorIs(t, err, broken)
	assert.NoDirExists(t, filepath.Join(c.Dir, hash))
}

func TestTheBuildThatWasUsedLongestAgoMakesRoom(t *testing.T) {
	c := &countingCache{Cache: Cache{Dir: t.TempDir(), MaxBytes: 25}}
	foreign := filepath.Join(c.Dir, "lost+found")
	require.NoError(t, os.Mkdir(foreign, 0o755))
	first, second := c.get(t, "a"), c.get(t, "b")
	require.NoError(t, os.Chtimes(first+stampSuffix, time.Time{}, time.Now().Add(-2*time.Hour)))
	require.NoError(t, os.Chtimes(second+stampSuffix, time.Time{}, time.Now().Add(-time.Hour)))
	c.get(t, "a")
	for _, kept := range []string{c.get(t, "c"), first, foreign} {
		assert.DirExists(t, kept)
	}
	assert.NoDirExists(t, second)
}
