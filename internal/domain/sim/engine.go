package sim

import (
	"fmt"
	"regexp"
)

// Engine is a build of SimC that an operator has added to the cluster.
type Engine struct {
	// Name is what the build was called when the sim was submitted. Another build may have that name by now.
	Name string `json:"name"`
	// Hash identifies the build's files.
	Hash     string   `json:"hash"`
	Platform Platform `json:"platform,omitempty"`
	// Trial marks the sim that decides whether the build is added. Its failures never count against a node.
	Trial bool `json:"trial,omitempty"`
}

// Pinned reports whether e names a build.
func (e Engine) Pinned() bool { return e.Hash != "" }

var engineNamePattern = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9][A-Za-z0-9._-]{0,%d}$`, maxEngineBytes-1))

// CheckEngineName reports why an engine cannot have that name.
func CheckEngineName(name string) error {
	if !engineNamePattern.MatchString(name) {
		return fmt.Errorf("the engine name %q must be 1 to %d letters, digits, dots, dashes or underscores, and start with a letter or digit", name, maxEngineBytes)
	}
	return nil
}

// Platform is an operating system and a CPU architecture as Go and Nomad name them, such
// as "linux/amd64". It is empty if it is unknown or does not matter.
type Platform string

// NewPlatform joins the two parts. It is empty unless both are known.
func NewPlatform(os, arch string) Platform {
	if os == "" || arch == "" {
		return ""
	}
	return Platform(os + "/" + arch)
}

// RunsOn reports whether a build for p may be given to a node.
func (p Platform) RunsOn(node Platform) bool { return p == "" || node == "" || p == node }
