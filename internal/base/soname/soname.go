// Package soname takes the file names of shared libraries apart.
package soname

import (
	"regexp"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

// Stem returns a library's name without its version: "libcuda.so" for "libcuda.so.1". Any other name is its own stem.
func Stem(name string) string {
	if before, _, versioned := strings.Cut(name, ".so."); versioned {
		return before + ".so"
	}
	return name
}

// decoration is what auditwheel and Python add to a library's name.
var decoration = regexp.MustCompile(`(-[0-9a-f]{8})+$|\.(abi3|cpython-.*|pypy.*|alt)$`)

// Library returns "cublasLt" for "libcublasLt.so.11" and for "libcublasLt-17d45838.so.11".
func Library(name string) string {
	name = strings.TrimSuffix(Stem(name), ".so")
	if strings.ContainsAny(name, "-.") {
		name = decoration.ReplaceAllString(name, "")
	}
	return strings.TrimPrefix(name, "lib")
}

// Version returns 11.2 for "libnvrtc.so.11.2", or the zero version.
func Version(name string) version.Version {
	_, suffix, _ := strings.Cut(name, ".so.")
	return version.Leading(suffix)
}
