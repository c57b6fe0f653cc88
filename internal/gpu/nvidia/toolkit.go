package nvidia

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/base/version"
	"github.com/imgcheck/imgcheck/internal/host"
)

// The ways in which NVIDIA's driver enters a container.
const (
	RuntimeNVIDIA    host.Runtime = "nvidia" // the hook or CDI, as the toolkit's version decides
	RuntimeHook      host.Runtime = "hook"
	RuntimeCDI       host.Runtime = "cdi"
	RuntimeGKE       host.Runtime = "gke"
	RuntimeApptainer host.Runtime = "apptainer"
)

// Mode returns the runtime with [RuntimeNVIDIA] resolved to the hook or CDI.
func Mode(p *host.Profile) host.Runtime {
	switch {
	case p.Runtime != RuntimeNVIDIA:
		return p.Runtime
	case p.Toolkit.Compare(toolkitDefaultsToCDI) >= 0:
		return RuntimeCDI
	}
	return RuntimeHook
}

// HookAssumed reports whether [Mode] is the hook only because the profile does not say.
func HookAssumed(p *host.Profile) bool {
	return p.Runtime == RuntimeNVIDIA && p.Toolkit.IsZero()
}

// ImpliedRuntime is [RuntimeNVIDIA] for a profile that names none and tells of a GPU or its driver.
func ImpliedRuntime(p *host.Profile) host.Runtime {
	tellsOfGPU := !p.Driver.IsZero() || len(p.GPUs) > 0 || !p.Toolkit.IsZero() || ListsDriver(p)
	if p.Runtime == "" && tellsOfGPU {
		return RuntimeNVIDIA
	}
	return p.Runtime
}

// ListsDriver reports whether libcuda is among the profile's libraries.
func ListsDriver(p *host.Profile) bool {
	return slices.ContainsFunc(p.Libraries, func(l host.Library) bool { return l.Soname == LibCUDA })
}

// LibCUDA is the soname of the CUDA driver's library.
const LibCUDA = "libcuda.so.1"

// Releases of the NVIDIA Container Toolkit that changed what a container gets, from its CHANGELOG.md and its sources at those tags.
var (
	toolkitDropsCompat      = version.New(1, 17, 4)
	toolkitAddsCompatHook   = version.New(1, 17, 5)
	toolkitRestoresCompat   = version.New(1, 17, 7)
	toolkitDefaultsToCDI    = version.New(1, 18, 0) // and copies the host's libX.so links, and always writes ld.so.cache
	toolkitKeepsSearchOrder = version.New(1, 18, 1) // and writes a missing ld.so.conf
	toolkitWritesMuslPath   = version.New(1, 18, 2)
	toolkitReadsCompatNote  = version.New(1, 20, 0)
)
