package rules

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
)

var gpuArch = Rule{
	ID:      "gpu-arch",
	Summary: "no kernel image is available, or a library refuses the GPU",
	Explanation: `A file has no GPU code that the host's GPU can run, so its first kernel fails with "no kernel image is available for execution on the device". Machine code for sm_XY runs on the same major version, from minor Y up. PTX runs on any later GPU. Code with the suffix a runs on that architecture only, and code with the suffix f on its family.

That is an error in the application's own code and in a framework's core library, and a warning in other packages, whose kernels may serve a feature that is not used. Code for only some of the kernels is a warning in the first two.

NVIDIA's libraries choose among their kernels at run time, so they are judged by version. TensorRT refuses any GPU that is not on its list ("Unsupported SM"), cuDNN dropped Maxwell, Pascal and Volta in 9.11, and each toolkit builds for a range of GPUs.

Rebuild for the GPU, or install a release that supports it.`,
	check: checkGPUArch,
}

func checkGPUArch(p *pass) {
	for _, gpu := range p.host.GPUs {
		if _, known := nvidia.ArchitectureOf(gpu.SM); !known && len(p.gpuUses()) > 0 {
			p.notChecked("whether the GPU code runs on %s, which imgcheck's tables do not have", gpu.SM)
		}
	}
	for _, gpu := range p.knownGPUs() {
		// Where a framework was built for other GPUs, the libraries that came with it are the same fault.
		var framework string
		var libraries []func()
		for _, u := range p.gpuUses() {
			s := u.On(gpu.SM)
			switch s.Outcome {
			case nvidia.Suits:
			case nvidia.Unjudged:
				p.notChecked("whether %s runs on %s: %s", u.Component, gpu.SM, whyUnjudged(u.Component))
			case nvidia.NoCode, nvidia.Partial, nvidia.Unpromised:
				if d, ok := missingKernels(p, u, s, gpu); ok {
					p.report(u.use, d)
					if u.Library.Role == nvidia.Core && s.Fails() {
						framework = d.cause
					}
				}
			default:
				libraries = append(libraries, func() {
					d := unsupportedGPU(u, s, gpu)
					if s.Support.Product != tensorRT {
						d.cause = cmp.Or(framework, d.cause)
					}
					p.report(u.use, d)
				})
			}
		}
		for _, report := range libraries {
			report()
		}
	}
}

const tensorRT = "TensorRT"

func whyUnjudged(c nvidia.Component) string {
	if c.Library.Role == nvidia.NVIDIA {
		return "imgcheck's tables do not have that release"
	}
	return "its GPU code is of a kind that imgcheck cannot judge"
}

func missingKernels(p *pass, u gpuUse, s nvidia.Suitability, gpu host.GPU) (draft, bool) {
	essential := p.hasEssentialKernels(u.File)
	d := draft{severity: Warning, subject: gpu.SM.String(), cause: p.buildOf(u.File) + " " + gpu.SM.String(), fix: kernelFix(p, u, gpu.SM)}
	switch {
	case s.Outcome == nvidia.NoCode:
		d.message = fmt.Sprintf("%s has no code for %s; it has %s", u.File.Name(), gpu, registeredCode(u.File.ELF()))
		if essential {
			d.severity = Error
		}
	case !essential:
		return d, false // packages commonly hold some kernels for the newest GPUs alone
	case s.Outcome == nvidia.Partial:
		d.message = fmt.Sprintf("%d of its %d fat binaries have no code for %s, so their kernels fail if used",
			s.Fit.Total-s.Fit.Usable, s.Fit.Total, gpu)
		d.cause += " in part"
	default:
		d.message = fmt.Sprintf("%s has %s, which NVIDIA does not promise to run on %s: Tegra GPUs are outside binary compatibility",
			u.File.Name(), registeredCode(u.File.ELF()), gpu)
	}
	return d, true
}

// registeredCode lists the architectures of the fat binaries that are judged.
func registeredCode(object *elfscan.Object) string {
	sass, ptx := nvidia.Targets(object, nvidia.IsJudged)
	return strings.Join(append(sass, ptx...), ", ")
}

func kernelFix(p *pass, u gpuUse, gpu nvidia.SM) string {
	toolkits := "CUDA " + releaseRange(nvidia.ToolkitsFor(gpu))
	if p.isApplication(u.File) {
		return fmt.Sprintf("rebuild it with %s and nvcc -gencode arch=compute_%d,code=%s (CMake: -DCMAKE_CUDA_ARCHITECTURES=%[2]d; PyTorch extensions: TORCH_CUDA_ARCH_LIST=%[4]s)",
			toolkits, int(gpu), gpu, gpu.Capability())
	}
	return fmt.Sprintf("install a build of %s that includes %s (one for %s), or build it from source for that GPU",
		p.builder(u.Component), gpu, toolkits)
}

func releaseRange(first, last nvidia.Version) string {
	switch {
	case last.IsZero():
		return first.String() + " or later"
	case first == last:
		return first.String()
	}
	return first.String() + " to " + last.String()
}

func unsupportedGPU(u gpuUse, s nvidia.Suitability, gpu host.GPU) draft {
	d := draft{subject: gpu.SM.String(), cause: "CUDA libraries " + gpu.SM.String()}
	if !s.Certain {
		d.severity = Warning
	}
	d.fix = "use NVIDIA's libraries for CUDA " + releaseRange(nvidia.ToolkitsFor(gpu.SM))
	switch s.Outcome {
	case nvidia.Dropped:
		d.message = fmt.Sprintf("%s is built with CUDA %d, which supports %s and later, not %s", u.Component, s.Toolkit.CUDA.Major(), s.Toolkit.SMs[0], gpu)
	case nvidia.Unaware:
		d.message = fmt.Sprintf("%s is built with CUDA %s, which knows GPUs up to %s; on %s it can only run what the driver compiles from PTX, which is slow and may not cover every call",
			u.Component, s.Toolkit.CUDA, s.Toolkit.SMs[1], gpu)
	default:
		verb, supported := "does not", s.Support.Oldest.String()+" and later"
		if !s.Certain {
			verb = "may not"
		}
		if s.Support.Newest != 0 {
			supported = s.Support.Oldest.String() + " to " + s.Support.Newest.String()
		}
		d.cause = s.Support.Product + " " + d.subject
		d.message = fmt.Sprintf("%s %s support %s; it supports %s", u.Component, verb, gpu, supported)
		d.fix = fmt.Sprintf("use a release of %s that lists this GPU, or another GPU", s.Support.Product)
		if first, last := nvidia.ReleasesFor(s.Support.Product, gpu.SM); !first.IsZero() {
			if gpu.SM < s.Support.Oldest {
				d.fix = fmt.Sprintf("use %s %s or earlier, or a GPU of %s or later", s.Support.Product, last, s.Support.Oldest)
			} else {
				d.fix = fmt.Sprintf("use %s %s", s.Support.Product, releaseRange(first, last))
			}
		}
	}
	return d
}
