package sim

// Engine is a build of SimC that an operator has added to the cluster.
type Engine struct {
	// Name is what the build was called when the sim was submitted. Another build may have that name by now.
	Name string `json:"name"`
	// Hash identifies the build's files.
	Hash string `json:"hash"`
}

// Pinned reports whether e names a build.
func (e Engine) Pinned() bool { return e.Hash != "" }
