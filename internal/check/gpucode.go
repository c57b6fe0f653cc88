package check

import (
	"slices"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/report"
)

// commonArchitectures are shown beside those of the hosts: one or two of each generation since Pascal.
var commonArchitectures = []nvidia.SM{61, 70, 75, 80, 86, 89, 90, 100, 120}

// gpuCode says how each file with GPU code suits the hosts' GPUs and the common ones. NVIDIA's own come last.
func gpuCode(img *facts.Image, profiles []*host.Profile) []report.GPULibrary {
	architectures, hosts := slices.Clone(commonArchitectures), map[nvidia.SM][]string{}
	for _, profile := range profiles {
		for _, gpu := range nvidia.GPUsOf(profile) {
			if gpu.SM != 0 && !slices.Contains(hosts[gpu.SM], profile.Name) {
				architectures, hosts[gpu.SM] = append(architectures, gpu.SM), append(hosts[gpu.SM], profile.Name)
			}
		}
	}
	slices.Sort(architectures)
	architectures = slices.Compact(architectures)

	libraries := map[bool][]report.GPULibrary{}
	seen := map[*elfscan.Object]bool{} // hard links share their facts
	for file := range img.Tree.All() {
		if !file.IsELF() || !file.Summary().GPUCode || seen[file.ELF()] {
			continue
		}
		seen[file.ELF()] = true
		library := report.GPULibrary{Path: file.Path, Platform: img.Platform}
		library.NVIDIA = slices.ContainsFunc(nvidia.Identify(img, file), func(c nvidia.Component) bool { return !c.Static && c.Library.Role == nvidia.NVIDIA })
		for _, sm := range architectures {
			fit := nvidia.Vendor{}.Fit(file, nvidia.GPU{SM: sm})
			library.Fits = append(library.Fits, report.GPUFit{Architecture: sm.String(), Hosts: hosts[sm], Total: fit.Total, SASS: fit.Native, PTX: fit.Portable})
		}
		if slices.ContainsFunc(library.Fits, func(f report.GPUFit) bool { return f.Total > 0 }) {
			libraries[library.NVIDIA] = append(libraries[library.NVIDIA], library)
		}
	}
	return append(libraries[false], libraries[true]...)
}
