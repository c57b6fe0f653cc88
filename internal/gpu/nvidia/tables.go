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
	CUDA, Driver, Floor, PTX Version
	SMs                      [2]SM
	Zstd                     bool
	Sources                  []string
}

// An Architecture is one compute capability. See data/architectures.yaml.
type Architecture struct {
	SM          SM
	Generation  string
	CUDA        Version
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
func ReleaseOf(toolkit Version) (Release, bool) {
	for _, r := range releases() {
		if r.CUDA.Major() == toolkit.Major() && r.CUDA.Minor() == toolkit.Minor() {
			return r, true
		}
	}
	return Release{}, false
}

// CUDAForDriver returns the highest CUDA and PTX versions that a driver
// supports. For a branch newer than the tables, known is false and the
// versions are the newest in the tables: the driver supports at least those.
// For one older than the tables they are zero.
func CUDAForDriver(driver Version) (cuda, ptx Version, known bool) {
	all := releases()
	for _, r := range slices.Backward(all) {
		if r.Driver.Major() <= driver.Major() {
			return r.CUDA, r.PTX, driver.Major() <= all[len(all)-1].Driver.Major()
		}
	}
	return Version{}, Version{}, false
}

// LowestDriver returns the lowest driver that runs a toolkit's runtime, with
// minor-version compatibility, and the toolkit's own driver, from which on all
// of it works. A toolkit of which only the major version is given counts as
// the first of that major. Test a driver with [Version.Before].
func LowestDriver(toolkit Version) (floor, full Version, known bool) {
	r, known := ReleaseOf(toolkit)
	if r.Floor.IsZero() {
		return r.Driver, r.Driver, known
	}
	return r.Floor, r.Driver, known
}

// DriverRange returns the first and last driver branch that know a GPU. Zero
// means no bound.
func DriverRange(sm SM) (first, last int, known bool) {
	a, known := ArchitectureOf(sm)
	return a.First, a.Last, known
}

// ToolkitsFor returns the first and last toolkit that build for a GPU. The last
// is zero if the newest does.
func ToolkitsFor(gpu SM) (first, last Version) {
	architecture, _ := ArchitectureOf(gpu)
	for _, r := range releases() {
		if r.SMs[0] > gpu {
			return architecture.CUDA, last
		}
		last = r.CUDA
	}
	return architecture.CUDA, Version{}
}

// ReleaseForPTX returns the first release whose driver compiles a PTX version.
func ReleaseForPTX(ptx Version) (Release, bool) {
	for _, r := range releases() {
		if r.PTX.Compare(ptx) >= 0 {
			return r, true
		}
	}
	return Release{}, false
}

// ZstdDriver returns the lowest driver that unpacks GPU code compressed with
// zstd.
func ZstdDriver() Version {
	return releases()[slices.IndexFunc(releases(), func(r Release) bool { return r.Zstd })].Driver
}
