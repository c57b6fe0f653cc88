// Package host describes a machine that an image is meant for, and the container that it would start there.
//
// A [Container] is an image under a [Deployment], on the host of a [Profile]. What a GPU's runtime adds to it is left to
// package gpu, and making profiles from files and machines to the packages profile and discover.
package host

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/version"
)

// Profile is what is known of a host. A field at its zero value was left out, and is not checked.
type Profile struct {
	Name     string
	Arch     string // as GOARCH spells it
	Kernel   string // dotted numbers only
	CPULevel int    // x86-64 microarchitecture level, 1 to 4
	PageSize int64

	Driver  version.Version // a whole version, or a branch alone
	GPUs    []GPU
	Runtime Runtime
	Toolkit version.Version // of the vendor's container toolkit

	Env       map[string]string
	Libraries []Library
	// LibrariesComplete says that the host has no driver library beside Libraries.
	// Otherwise it is taken to have the usual ones too.
	LibrariesComplete bool
}

// A GPU is a model of GPU. Each vendor has a type of its own, which can be compared and is written as a profile spells it.
type GPU interface {
	fmt.Stringer
	json.Marshaler
	Model() string  // as it was spelled
	Target() string // what its code is compiled for, such as "sm_75"
	Slug() string   // a short name that is the same for every variant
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

// RuntimeNone is that of a host without a GPU. The vendors name the others.
const RuntimeNone Runtime = "none"

const anyName = "any"

// Any returns the profile to use when no host was given.
func Any() *Profile { return &Profile{Name: anyName} }

// IsAny reports whether the profile says nothing at all about a host.
func (p *Profile) IsAny() bool {
	return p.Name == anyName && p.Arch == "" && p.Kernel == "" && p.CPULevel == 0 && p.PageSize == 0 &&
		p.Runtime == "" && len(p.Env) == 0 && len(p.Libraries) == 0
}

// HasGPU reports whether containers on this host are known to be given a GPU. Its model may be unknown.
func (p *Profile) HasGPU() bool {
	return p.Runtime != "" && p.Runtime != RuntimeNone
}

// Platform returns the image platform that the host runs, or "" when it is unknown.
func (p *Profile) Platform() string {
	if p.Arch == "" {
		return ""
	}
	return "linux/" + p.Arch
}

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
	add(p.Runtime != RuntimeNone && p.Driver.IsZero(), "driver")
	add(p.Runtime != RuntimeNone && len(p.GPUs) == 0, "gpus")
	var sentences []string
	if len(missing) > 0 {
		sentences = append(sentences, "what the host profile leaves out: "+strings.Join(missing, ", "))
	}
	if p.Runtime == "" {
		sentences = append(sentences, `the host profile names no driver, so the driver's libraries count as provided (say "runtime: none" for a host without a GPU)`)
	}
	return sentences
}
