package nvidia

import (
	"path"
	"slices"
	"strconv"
	"sync"

	"github.com/imgcheck/imgcheck/internal/base/soname"
	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// CompatFolder is where NVIDIA's runtime looks for forward-compatibility libraries.
const CompatFolder = "/usr/local/cuda/compat"

// compatFolder returns the real path of the image's compat folder if the host's runtime puts it first, or else "".
// It follows src/cli/compat_mode.c of libnvidia-container and cmd/nvidia-cdi-hook/cudacompat of the toolkit.
// No release of either looks at the GPU's brand.
func compatFolder(tree *facts.Tree, p *host.Profile) string {
	var files []*facts.File
	for _, f := range tree.ReadDir(CompatFolder) {
		if f.IsELF() && soname.Stem(f.Name()) == soname.Stem(LibCUDA) && !DriverVersionInName(f.Name()).IsZero() {
			files = append(files, f)
		}
	}
	ambiguous := Mode(p) == RuntimeCDI && len(files) > 1
	if p.Driver.IsZero() || ambiguous || !enablesCompat(p) {
		return ""
	}
	for _, f := range files {
		library := InspectDriverLibrary(f)
		switchedOn := library.Version.Major() > p.Driver.Major()
		if Mode(p) == RuntimeCDI && !p.Toolkit.Before(toolkitReadsCompatNote) && library.Branches != nil {
			switchedOn = slices.Contains(library.Branches, p.Driver.Major()) && p.Driver.Before(library.Version)
		}
		if switchedOn {
			return path.Dir(f.Path)
		}
	}
	return ""
}

// enablesCompat reports whether the host's toolkit ever switches a compat folder on. An unknown release counts as the latest.
func enablesCompat(p *host.Profile) bool {
	switch {
	case Mode(p) == RuntimeCDI:
		return !p.Toolkit.Before(toolkitAddsCompatHook)
	case p.Toolkit.Before(toolkitDropsCompat) || !p.Toolkit.Before(toolkitRestoresCompat):
		// The oldest releases mount the libraries beside the host's, where ldconfig prefers the higher version: the same outcome.
		return true
	}
	return p.Runtime == RuntimeNVIDIA && !p.Toolkit.Before(toolkitAddsCompatHook) // not when the hook is called directly
}

var compatTable = sync.OnceValue(func() [][]string { return csvTable("compat.csv") })

// HighestCompat returns the last CUDA release whose compat package is known to support a driver's branch,
// and whether later ones are known not to. It is zero when none is known to.
func HighestCompat(driver version.Version) (release version.Version, final bool) {
	for _, row := range compatTable() {
		if row[0] == strconv.Itoa(driver.Major()) {
			release, _ = version.Parse(row[1])
			return release, row[2] == "yes"
		}
	}
	return version.Version{}, false
}
