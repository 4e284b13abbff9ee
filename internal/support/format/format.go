// Package format checks the version that stored and transmitted data carries.
//
// Records, S3 documents, tickets and bundles each have a version of their own,
// declared beside their type. A change to what only dispatchers read therefore
// leaves the workers alone. docs/formats.md says when to raise a version.
package format

import "fmt"

// Check returns an error unless version is between 1 and latest, the newest
// version that this release can read.
func Check(version, latest int) error {
	if version < 1 || version > latest {
		return fmt.Errorf("it has format version %d and this release reads up to version %d: upgrade simfleet", version, latest)
	}
	return nil
}
