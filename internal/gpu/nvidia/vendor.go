package nvidia

import (
	"slices"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
)

// Vendor is NVIDIA, as a [gpu.Vendor].
type Vendor struct{}

// OwnsLibrary is [IsComputeLibrary].
func (Vendor) OwnsLibrary(name string) bool { return IsComputeLibrary(name) }

// UsesGPU tells whether a file holds GPU code, or is or links a compute library.
func (Vendor) UsesGPU(f *facts.File) bool {
	s := f.Summary()
	return s != nil && (s.GPUCode || s.StaticCUDA || IsComputeLibrary(s.Soname) || slices.ContainsFunc(s.Needed, IsComputeLibrary))
}

// Fit counts the fat binaries for which the driver would pick machine code, and those for which it would pick PTX.
func (Vendor) Fit(f *facts.File, target host.GPU) gpu.Fit {
	own, ok := target.(GPU)
	if !ok {
		return gpu.Fit{}
	}
	judged := FitOf(f.ELF(), own.SM)
	fit := gpu.Fit{Total: judged.Total}
	for _, picked := range judged.Picked {
		if picked.Kind == elfscan.PTX {
			fit.Portable += picked.Count
		} else {
			fit.Native += picked.Count
		}
	}
	return fit
}

// Plan says what the host's runtime adds to a container.
func (Vendor) Plan(img *facts.Image, c *host.Container, p *host.Profile) host.Plan {
	return newPlan(img, c, p)
}
