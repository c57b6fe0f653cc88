// Package host describes a machine that an image is meant for, and the container that it would start there.
//
// [Start] adds to an image's files what the runtime of a [Profile] would add. Judging the result is left to the rules,
// and making profiles from files and machines to the packages hostfile, hostimport and hostcapture.
package host

import (
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
)

// Profile is what is known of a host. A field at its zero value was left out, and is not checked.
type Profile struct {
	Name     string
	Arch     string // as GOARCH spells it
	Kernel   string // dotted numbers only
	CPULevel int    // x86-64 microarchitecture level, 1 to 4
	PageSize int64

	Driver  nvidia.Version // a whole version, or a branch alone
	GPUs    []GPU
	Runtime Runtime
	Toolkit nvidia.Version // of the NVIDIA Container Toolkit

	Env       map[string]string
	Libraries []Library
	// LibrariesComplete says that the host has no driver library beside Libraries.
	// Otherwise it is taken to have the usual ones too.
	LibrariesComplete bool
}

// Library is a shared library that the host puts into the container.
type Library struct {
	Soname  string   `json:"soname"`
	Path    string   `json:"path,omitempty"`   // on the host
	Symbols []string `json:"symbols,omitzero"` // name or name@VERSION; nil when they are unknown
}

// Runtime is the way in which the driver enters a container.
// The empty Runtime is unknown: the driver's libraries then count as provided.
type Runtime string

// The runtimes.
const (
	RuntimeNVIDIA    Runtime = "nvidia" // the hook or CDI, as the toolkit's version decides
	RuntimeHook      Runtime = "hook"
	RuntimeCDI       Runtime = "cdi"
	RuntimeGKE       Runtime = "gke"
	RuntimeApptainer Runtime = "apptainer"
	RuntimeNone      Runtime = "none"
)

const anyName = "any"

// Any returns the profile to use when no host was given.
func Any() *Profile { return &Profile{Name: anyName} }

// IsAny reports whether the profile says nothing at all about a host.
func (p *Profile) IsAny() bool {
	return p.Name == anyName && p.Arch == "" && p.Kernel == "" && p.CPULevel == 0 && p.PageSize == 0 &&
		p.Mode() == "" && len(p.Env) == 0 && len(p.Libraries) == 0
}

// HasGPU reports whether containers on this host are known to be given a GPU. Its model may be unknown.
func (p *Profile) HasGPU() bool {
	mode := p.Mode()
	return mode != "" && mode != RuntimeNone
}

// Platform returns the image platform that the host runs, or "" when it is unknown.
func (p *Profile) Platform() string {
	if p.Arch == "" {
		return ""
	}
	return "linux/" + p.Arch
}

// Mode returns the runtime with its default filled in, and [RuntimeNVIDIA] resolved to the hook or CDI.
func (p *Profile) Mode() Runtime {
	switch runtime := p.RuntimeOrDefault(); {
	case runtime != RuntimeNVIDIA:
		return runtime
	case p.Toolkit.Compare(toolkitDefaultsToCDI) >= 0:
		return RuntimeCDI
	}
	return RuntimeHook
}

// HookAssumed reports whether [Profile.Mode] is the hook only because the profile does not say.
func (p *Profile) HookAssumed() bool {
	return p.RuntimeOrDefault() == RuntimeNVIDIA && p.Toolkit.IsZero()
}

// RuntimeOrDefault is [RuntimeNVIDIA] for a profile that names none and tells of a GPU or its driver.
func (p *Profile) RuntimeOrDefault() Runtime {
	if p.Runtime == "" && (!p.Driver.IsZero() || len(p.GPUs) > 0 || !p.Toolkit.IsZero() || p.ListsDriver()) {
		return RuntimeNVIDIA
	}
	return p.Runtime
}

// ListsDriver reports whether libcuda is among the profile's libraries.
func (p *Profile) ListsDriver() bool {
	for _, library := range p.Libraries {
		if library.Soname == LibCUDA {
			return true
		}
	}
	return false
}

// LibCUDA is the soname of the CUDA driver's library.
const LibCUDA = "libcuda.so.1"

// Releases of the NVIDIA Container Toolkit that changed what a container gets, from its CHANGELOG.md and its sources at those tags.
var (
	toolkitDropsCompat      = nvidia.NewVersion(1, 17, 4)
	toolkitAddsCompatHook   = nvidia.NewVersion(1, 17, 5)
	toolkitRestoresCompat   = nvidia.NewVersion(1, 17, 7)
	toolkitDefaultsToCDI    = nvidia.NewVersion(1, 18, 0) // and copies the host's libX.so links, and always writes ld.so.cache
	toolkitKeepsSearchOrder = nvidia.NewVersion(1, 18, 1) // and writes a missing ld.so.conf
	toolkitWritesMuslPath   = nvidia.NewVersion(1, 18, 2)
	toolkitReadsCompatNote  = nvidia.NewVersion(1, 20, 0)
)

// NotChecked says, in sentences for a report, what cannot be judged because the profile leaves it out.
func (p *Profile) NotChecked() []string {
	if p.IsAny() {
		return []string{"no host was given, so the driver's libraries count as provided, and the GPU, driver, kernel, CPU level " +
			"and page size were not checked (use --host FILE, or --gpu NAME --driver VERSION)"}
	}
	var missing []string
	add := func(leftOut bool, key string) {
		if leftOut {
			missing = append(missing, key)
		}
	}
	add(p.Arch == "", "arch")
	add(p.Kernel == "", "kernel")
	add(p.CPULevel == 0 && (p.Arch == "" || p.Arch == "amd64"), "cpu_level")
	add(p.PageSize == 0 && p.Arch != "amd64", "page_size") // x86-64 has only one
	add(p.Mode() != RuntimeNone && p.Driver.IsZero(), "driver")
	add(p.Mode() != RuntimeNone && len(p.GPUs) == 0, "gpus")
	var sentences []string
	if len(missing) > 0 {
		sentences = append(sentences, "what the host profile leaves out: "+strings.Join(missing, ", "))
	}
	if p.Mode() == "" {
		sentences = append(sentences, `the host profile names no driver, so the driver's libraries count as provided (say "runtime: none" for a host without a GPU)`)
	}
	return sentences
}
