// Package version says which release of simfleet a program is.
package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// release is set by the linker, in `make dist`.
var release string

// String returns the version, with the platform and the compiler. Unless the
// linker gave one, it is the one that Go derives from the module or the commit.
func String() string {
	name := release
	if info, ok := debug.ReadBuildInfo(); ok && name == "" {
		name = info.Main.Version
	}
	return fmt.Sprintf("%s %s/%s %s", name, runtime.GOOS, runtime.GOARCH, runtime.Version())
}
