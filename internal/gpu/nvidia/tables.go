// Package nvidia knows NVIDIA's software: which driver a toolkit needs, which
// code runs on which GPU, and which version a library file is.
//
// The facts are embedded tables in the data folder, each row with its sources.
// A function that is asked about something newer than the tables says that it
// does not know.
package nvidia

import (
	"bytes"
	"embed"
	"fmt"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

//go:embed data/*.yaml
var data embed.FS

// table returns a function that decodes an embedded table on first use.
func table[T any](name string) func() T {
	return sync.OnceValue(func() (rows T) {
		text, err := data.ReadFile("data/" + name)
		if err == nil {
			decoder := yaml.NewDecoder(bytes.NewReader(text))
			decoder.KnownFields(true)
			err = decoder.Decode(&rows)
		}
		if err != nil {
			panic(fmt.Sprintf("embedded table %s: %v", name, err))
		}
		return rows
	})
}

// A Release is one CUDA version. See data/releases.yaml.
type Release struct {
	CUDA, Driver, Floor, PTX version.Version
	SMs                      [2]SM
	Zstd                     bool
	Sources                  []string
}

// An Architecture is one compute capability. See data/architectures.yaml.
type Architecture struct {
	SM          SM
	Generation  string
	CUDA        version.Version
	First, Last int
	Family      SM
	Tegra       bool
	Sources     []string
}

var (
	releases      = table[[]Release]("releases.yaml")
	architectures = table[[]Architecture]("architectures.yaml")
)

// Releases returns the known CUDA versions, oldest first.
func Releases() []Release { return slices.Clone(releases()) }

// Architectures returns the known GPU architectures, oldest first.
func Architectures() []Architecture { return slices.Clone(architectures()) }

// ArchitectureOf looks a compute capability up.
func ArchitectureOf(sm SM) (Architecture, bool) {
	for _, a := range architectures() {
		if a.SM == sm {
			return a, true
		}
	}
	return Architecture{}, false
}

// ReleaseOf looks a toolkit up by its first two numbers.
func ReleaseOf(toolkit version.Version) (Release, bool) {
	for _, r := range releases() {
		if r.CUDA.Major() == toolkit.Major() && r.CUDA.Minor() == toolkit.Minor() {
			return r, true
		}
	}
	return Release{}, false
}

// ToolkitsFor returns the first and last toolkit that build for a GPU. The last
// is zero if the newest does.
func ToolkitsFor(gpu SM) (first, last version.Version) {
	architecture, _ := ArchitectureOf(gpu)
	for _, r := range releases() {
		if r.SMs[0] > gpu {
			return architecture.CUDA, last
		}
		last = r.CUDA
	}
	return architecture.CUDA, version.Version{}
}
