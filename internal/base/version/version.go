// Package version says which build of Rehearse this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker in a released binary.
var release string

// String returns the release, or what the Go toolchain recorded of the commit.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(release, info.Main.Version, "(devel)")
	}
	return cmp.Or(release, "(devel)")
}
