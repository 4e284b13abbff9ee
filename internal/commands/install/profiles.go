package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// profilesSearchDepth counts the binary's own directory and the two above it.
const profilesSearchDepth = 3

// Profiles returns the profiles/ directory that came with the given SimC, or ""
// if it has none. A release has it beside the binary, and a source tree one or
// two levels up.
func Profiles(simc string) string {
	path, err := exec.LookPath(simc)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return ""
	}
	for range profilesSearchDepth {
		path = filepath.Dir(path)
		if dir := filepath.Join(path, "profiles"); holdsProfiles(dir) {
			return dir
		}
	}
	return ""
}

// holdsProfiles reports whether dir contains .simc files. This guards against an
// unrelated directory of the same name, whose files every user's input could then
// include.
func holdsProfiles(dir string) bool {
	top, _ := fs.Glob(os.DirFS(dir), "*.simc")
	below, _ := fs.Glob(os.DirFS(dir), "*/*.simc")
	return len(top)+len(below) > 0
}
