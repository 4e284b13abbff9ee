package s3store

import "strings"

// BuildsPrefix starts the keys of all builds of SimC.
const BuildsPrefix = "engines/"

// Build is the hash of a build of SimC, and names its objects.
type Build string

// BuildOf returns the build that a key below BuildsPrefix belongs to.
func BuildOf(key string) Build {
	hash, _, _ := strings.Cut(strings.TrimPrefix(key, BuildsPrefix), "/")
	return Build(hash)
}

// Program holds what a node needs: the program and its libraries.
func (b Build) Program() string { return BuildsPrefix + string(b) + "/program.tar.gz" }

// Profiles holds the bundled profiles, if the build has any.
func (b Build) Profiles() string { return BuildsPrefix + string(b) + "/profiles.zip" }
