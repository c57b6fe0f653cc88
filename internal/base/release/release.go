// Package release says which imgcheck this is.
package release

import (
	"runtime/debug"
	"strings"
)

// version is set by the linker in release builds.
var version string

// String returns the version without a leading "v": the release's, or else the one that the go command
// recorded, or else "devel".
func String() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
