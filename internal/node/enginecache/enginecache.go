// Package enginecache keeps builds of SimC on a node, so that only the node's first
// chunk of each has to fetch it. Several workers may share one cache.
//
// A build's directory is named by its hash, and has a stamp beside it. The stamp is
// written last, once the files have been checked against the hash, and lists what the
// file system says about them. Hashing hundreds of megabytes for each chunk would cost
// more than a small sim does, so a build counts as sound while its stamp still matches.
package enginecache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sys/unix"

	"github.com/simfleet/simfleet/internal/simc/builds"
)

// DefaultMaxBytes holds at least two of the largest builds.
const DefaultMaxBytes = 2 * builds.MaxBytes

const (
	stampSuffix = ".stamp"
	lockFile    = "lock"
	lockPause   = 50 * time.Millisecond
	// maxBuilds bounds the cache however small its builds are.
	maxBuilds = 16
)

var hashPattern = regexp.MustCompile(`^[0-9a-f]{32}$`)

// Cache is a directory of builds. It touches no file there that is not named as one of its own.
type Cache struct {
	Dir string
	// MaxBytes bounds the builds together. Those that were used longest ago go first.
	MaxBytes int64
}

// Get returns the directory of a build. Unless the cache has a sound copy, it calls
// fetch, which must fill an empty directory and check the hash.
func (c Cache) Get(ctx context.Context, hash string, fetch func(dir string) error) (string, error) {
	if !hashPattern.MatchString(hash) {
		return "", fmt.Errorf("%q is not the hash of a build", hash)
	}
	dir := filepath.Join(c.Dir, hash)
	if use(dir) {
		return dir, nil
	}
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(c.Dir, lockFile))
	if _, err := lock.TryLockContext(ctx, lockPause); err != nil {
		return "", err
	}
	defer lock.Close()
	if use(dir) {
		return dir, nil // another worker has fetched it meanwhile
	}
	if err := errors.Join(remove(dir), c.evict(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", err
	}
	if err := fetch(dir); err != nil {
		return "", errors.Join(err, remove(dir))
	}
	stamp, _, err := describe(dir)
	if err == nil {
		err = os.WriteFile(dir+stampSuffix, []byte(stamp), 0o600)
	}
	return dir, errors.Join(err, c.evict(dir))
}

// DropIfDamaged hashes a build in full, which also finds damage that its stamp does not
// show, as from a power cut. It reports whether the next Get will fetch the build again.
func (c Cache) DropIfDamaged(hash string) bool {
	dir := filepath.Join(c.Dir, hash)
	if builds.Verify(dir, hash) == nil {
		return false
	}
	_ = os.Remove(dir + stampSuffix) // Get reports a cache that cannot be written
	return true
}

// use reports whether a build is sound, and notes the time of its use.
func use(dir string) bool {
	stored, storedErr := os.ReadFile(dir + stampSuffix)
	stamp, _, err := describe(dir)
	if storedErr != nil || err != nil || stamp != string(stored) {
		return false
	}
	_ = os.Chtimes(dir+stampSuffix, time.Time{}, time.Now()) // at worst the build is evicted too soon
	return true
}

// describe returns the stamp and the size of a build's directory. The stamp has each
// file's time of last change, which any write moves and no process can set back.
func describe(dir string) (stamp string, size int64, err error) {
	entries, err := os.ReadDir(dir)
	var text strings.Builder
	for _, entry := range entries {
		var stat unix.Stat_t
		if err := unix.Lstat(filepath.Join(dir, entry.Name()), &stat); err != nil {
			return "", 0, err
		}
		fmt.Fprintf(&text, "%q %d %d %o %d\n", entry.Name(), stat.Ino, stat.Size, stat.Mode, stat.Ctim.Nano())
		size += stat.Size
	}
	return text.String(), size, err
}

// evict removes what is half written, and the builds that do not fit beside keep. The
// caller must hold the lock. A SimC that is running does not notice the loss of its files.
func (c Cache) evict(keep string) error {
	type build struct {
		dir  string
		used time.Time
	}
	entries, err := os.ReadDir(c.Dir)
	var others []build
	for _, entry := range entries {
		dir := filepath.Join(c.Dir, entry.Name())
		if !hashPattern.MatchString(entry.Name()) || dir == keep {
			continue
		}
		if stamp, statErr := os.Stat(dir + stampSuffix); statErr == nil {
			others = append(others, build{dir, stamp.ModTime()})
		} else {
			err = errors.Join(err, remove(dir))
		}
	}
	slices.SortFunc(others, func(a, b build) int { return b.used.Compare(a.used) })
	_, total, _ := describe(keep) // it takes no room before it is fetched
	for i, other := range others {
		_, size, sizeErr := describe(other.dir)
		if total += size; sizeErr != nil || total > c.MaxBytes || i+1 >= maxBuilds {
			err = errors.Join(err, remove(other.dir))
		}
	}
	return err
}

// remove takes the stamp first, so that no worker trusts what is left.
func remove(dir string) error {
	if err := os.Remove(dir + stampSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(dir)
}
