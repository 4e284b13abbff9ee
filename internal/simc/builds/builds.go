// Package builds is the form in which a build of SimC travels: from an operator's
// folder to the dispatcher (pack.go), from there to S3 (receive.go), and from S3 to a
// node (unpack.go).
//
// A build is its program, the shared libraries beside that, and the bundled profiles.
// Nodes get a flat archive of the first two. In place of the profiles it has a file with
// their hash, so that a node can check what it has against the hash of the whole build.
package builds

import (
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
)

// The names in a build's archives.
const (
	// Program is SimC itself, whatever its file was called.
	Program      = "simc"
	profilesDir  = "profiles"
	profilesHash = "profiles.hash"
	// trialInput is no part of the build. It comes with it because it may include the build's profiles.
	trialInput = "trial.simc"
)

// The limits of a build. Sizes are unpacked.
const (
	MaxBytes         = 1 << 30
	maxEntries       = 20_000
	maxLibraries     = 100
	maxProfilesBytes = 128 << 20
	maxTrialBytes    = 1 << 20
	maxPathBytes     = 255
)

// hashBytes is how much of a SHA-256 makes a build's hash.
const hashBytes = 16

var libraryName = regexp.MustCompile(`^[\w+-][\w.+-]*\.(so(\.[\w.]+)?|dylib)$`)

// IsLibrary reports whether a file beside the program is a shared library.
func IsLibrary(name string) bool { return libraryName.MatchString(name) }

// manifest has the SHA-256 of each file by its name.
type manifest map[string][]byte

// copy copies a file's content, and enters it.
func (m manifest) copy(name string, to io.Writer, from io.Reader) error {
	sum := sha256.New()
	_, err := io.Copy(io.MultiWriter(to, sum), from)
	m[name] = sum.Sum(nil)
	return err
}

// hash depends only on the files' names and contents, so the same build has the same hash however it was packed.
func (m manifest) hash() string {
	sum := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(m)) {
		fmt.Fprintf(sum, "%x %q\n", m[name], name)
	}
	return hex.EncodeToString(sum.Sum(nil)[:hashBytes])
}

// compress favours speed, because someone waits while hundreds of megabytes go through.
func compress(w io.Writer) *gzip.Writer {
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // fails only for an unknown level
	return packed
}

// TrialIterations is enough to show that an engine works.
const TrialIterations = 10

// TrialInputs are tried in order until one runs, because each engine knows the
// classes of one game only: World of Warcraft, then Fellowship. They name no
// items, talents or level, so that they outlive any one patch: the default level is the highest.
func TrialInputs() [][]byte {
	return [][]byte{
		[]byte("mage=Doctor\nrace=human\nspec=frost\nload_default_talents=1\ngear_intellect=5000\nmax_time=30\n"),
		[]byte("rime=Doctor\ngear_intellect=1000\nactions=frost_bolt\nmax_time=30\n"),
	}
}
