package rules

import (
	"fmt"
	"slices"

	"github.com/imgcheck/imgcheck/elfscan"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
)

var driverTooOld = Rule{
	ID:      "driver-too-old",
	Summary: "the host's driver is too old for the image's CUDA, or does not support the GPU",
	Explanation: `Each major version of CUDA needs a lowest driver: 450.80.02 for 11.1 and later 11.x, 525.60.13 for 12.x,
580.65.06 for 13.x. Before 11.0 each release needs its own driver. With an older one, every CUDA call fails:

    CUDA driver version is insufficient for CUDA runtime version

The runtime counts whether it is libcudart or is linked into a program or library. A forward-compatibility library
that the process loads counts as its driver.

GPU code that nvcc compressed with zstd (--compress-mode=size or balance) needs driver 550.54.14, although CUDA 12 itself
does not. Older drivers report "device kernel image is invalid". Only the code that the driver would pick for the host's
GPU is judged. It is an error when that is all of the application's own kernels or of a framework's core, and else a warning.

A driver also knows only some GPUs: none that came after it, and none whose support has ended (Kepler after branch 470;
Maxwell, Pascal and Volta after 580).

To mend it, upgrade the host's driver or use a build for an older CUDA. On data-centre GPUs, NVIDIA's cuda-compat package
in the image is a third way.`,
	check: checkDriverTooOld,
}

func checkDriverTooOld(p *pass) {
	if !p.host.HasGPU() || p.host.Driver.IsZero() || p.container.Request.Devices != host.WithGPUs {
		return // CUDA fails for want of a GPU, which is for the program to cope with
	}
	if slices.ContainsFunc(p.host.GPUs, isTegra) {
		p.notChecked("the driver's version: Jetson drivers are numbered apart from those in the tables")
		return
	}
	p.checkDriverKnowsGPUs()
	p.noteUnknownsOfDriver()
	for _, r := range p.cudaRuntimes() {
		p.checkRuntimeFloor(r)
	}
	if p.host.Driver.Before(nvidia.ZstdDriver()) {
		p.checkCodecs()
	}
}

func isTegra(gpu host.GPU) bool {
	architecture, _ := nvidia.ArchitectureOf(gpu.SM)
	return architecture.Tegra
}

func (p *pass) checkDriverKnowsGPUs() {
	driver := p.host.Driver
	for _, gpu := range p.host.GPUs {
		first, last, _ := nvidia.DriverRange(gpu.SM)
		d := draft{subject: gpu.SM.String(), cause: "GPU " + gpu.SM.String(), topic: topicDriver}
		switch {
		case driver.Major() < first:
			d.message = fmt.Sprintf("driver %s does not know the %s, which needs branch %d or later", driver, gpu, first)
			d.fix = fmt.Sprintf("upgrade the host's driver to %d or later, or correct the profile", first)
		case last != 0 && driver.Major() > last:
			d.message = fmt.Sprintf("driver %s no longer supports the %s; the last branch that does is %d", driver, gpu, last)
			d.fix = fmt.Sprintf("install a driver of branch %d on the host, or correct the profile", last)
		default:
			continue
		}
		for _, user := range p.driverUses().all {
			if !user.incidental {
				p.report(user.asker(), d)
			}
		}
	}
}

func (p *pass) noteUnknownsOfDriver() {
	for _, d := range p.driverUses().all {
		if d.incidental || d.Reach > graph.Guarded {
			continue
		}
		if newest, _, known := nvidia.CUDAForDriver(p.host.Driver); !known && !newest.IsZero() {
			p.notChecked("whether driver %s still supports the GPU and the image's CUDA: it is newer than the tables", p.host.Driver)
		}
		if p.container.GuessesSymbols(d.object.File) {
			p.notChecked(`whether the driver has every function that is linked from %s: only a profile from "imgcheck host capture" lists them`, host.LibCUDA)
		}
	}
}

// A cudaRuntime is a use of libcudart, or of a file that has it linked in.
type cudaRuntime struct {
	use
	version  nvidia.Version // zero when nothing tells
	evidence string
}

// cudaRuntimes lists libcudart before the files that hold a copy, so that it leads their finding.
func (p *pass) cudaRuntimes() []cudaRuntime {
	return shared(p, "CUDA runtimes", func() []cudaRuntime {
		var dynamic, static []cudaRuntime
		known := map[*facts.File]cudaRuntime{}
		for u := range p.uses() {
			if !isCUDARuntime(u.object.File) {
				continue
			}
			r, seen := known[u.object.File]
			if !seen {
				r.version, r.evidence, _ = nvidia.Toolkit(p.image, u.object.File)
				known[u.object.File] = r
			}
			if r.use = u; u.object.ELF.StaticCUDARuntime {
				static = append(static, r)
			} else {
				dynamic = append(dynamic, r)
			}
		}
		return append(dynamic, static...)
	})
}

func (p *pass) checkRuntimeFloor(r cudaRuntime) {
	floor, _, known := nvidia.LowestDriver(r.version)
	if !known {
		_, library := nvidia.LibraryOf(r.object.File)
		switch {
		case r.Reach > graph.Guarded:
		case !r.version.IsZero():
			p.notChecked("the driver that CUDA %s needs: that release is not in the tables", r.version)
		case library.Role == "" || !r.object.ELF.StaticCUDARuntime: // NVIDIA's and the frameworks' libraries come with a libcudart that tells
			p.notChecked("the driver that %s needs: the version of its CUDA runtime could not be read", r.object.File.Path)
		}
		return
	}
	driver := p.driverVersion(r.process)
	if !driver.Before(floor) {
		return
	}
	highest, _, _ := nvidia.CUDAForDriver(driver)
	fix := fmt.Sprintf("upgrade the host's driver to %s or later", floor)
	if highest.Major() >= 11 {
		fix += fmt.Sprintf(", or use a build for CUDA %d", highest.Major())
	} else if !highest.IsZero() {
		fix += fmt.Sprintf(", or use a build for CUDA %s", highest)
	}
	severity, doubt := Error, ""
	if compat := p.workingCompat(); compat != nil && !compat.Version.Before(floor) {
		fix = fmt.Sprintf("load the image's compat library on this host, with %s first in LD_LIBRARY_PATH; or %s", compat.dir, fix)
		if r.Doubt.Search != "" {
			severity, doubt = Warning, fmt.Sprintf("; %s could not be followed and may switch the compat library on", r.Doubt.Search)
		}
	} else if p.compatWouldServe(r.version) && r.version.Len() >= 2 && driver == p.host.Driver {
		fix += fmt.Sprintf("; or install cuda-compat-%d-%d in the image and put %s first in LD_LIBRARY_PATH", r.version.Major(), r.version.Minor(), host.CompatFolder)
	}
	p.report(r.use, draft{
		severity: severity,
		subject:  "driver " + floor.String(),
		message:  fmt.Sprintf("CUDA %s (%s) needs driver %s or later, but %s%s", r.version, r.evidence, floor, p.driverInEffect(driver), doubt),
		fix:      fix,
		cause:    fmt.Sprintf("CUDA %d", r.version.Major()),
		topic:    topicDriver,
	})
}

func (p *pass) driverInEffect(driver nvidia.Version) string {
	if driver == p.host.Driver {
		return "the host has " + driver.String()
	}
	return fmt.Sprintf("the host has %s and the image's compat library is %s", p.host.Driver, driver)
}

// A zstdUse is a file that holds some GPU code compressed with zstd.
type zstdUse struct {
	use
	essential bool
}

func (p *pass) zstdUses() []zstdUse {
	return shared(p, "zstd uses", func() (uses []zstdUse) {
		for u := range p.uses() {
			if !slices.ContainsFunc(u.object.ELF.FatBinaries, hasZstd) {
				continue
			}
			if _, library := nvidia.LibraryOf(u.object.File); library.Role == "" || library.Role == nvidia.Core {
				uses = append(uses, zstdUse{u, library.Role == nvidia.Core || p.isApplication(u.object.File)})
			}
		}
		return uses
	})
}

func hasZstd(binary elfscan.FatBinary) bool {
	return slices.ContainsFunc(binary.Entries, func(code elfscan.GPUCode) bool { return code.Codec == elfscan.Zstd })
}

func (p *pass) checkCodecs() {
	needed := nvidia.ZstdDriver()
	for _, u := range p.zstdUses() {
		driver := p.driverVersion(u.process)
		if !driver.Before(needed) || slices.ContainsFunc(p.cudaRuntimes(), func(r cudaRuntime) bool {
			floor, _, _ := nvidia.LowestDriver(r.version)
			return r.process == u.process && r.Reach <= u.Reach && needed.Before(floor)
		}) {
			continue // a runtime that needs a still newer driver has been reported, and its cure is this one's too
		}
		for _, gpu := range p.host.GPUs {
			fit := nvidia.FitOf(u.object.ELF, gpu.SM)
			if fit.Zstd() == 0 {
				continue
			}
			severity, share := Warning, "its"
			if fit.Zstd() < fit.Usable {
				share = fmt.Sprintf("in %d of %d fat binaries its", fit.Zstd(), fit.Usable)
			} else if u.essential {
				severity = Error
			}
			p.report(u.use, draft{
				severity: severity,
				subject:  "driver " + needed.String(),
				message: fmt.Sprintf("needs driver %s or later, but %s: %s code for %s is compressed with zstd",
					needed, p.driverInEffect(driver), share, gpu.SM),
				fix:   fmt.Sprintf("upgrade the host's driver to %s or later, or rebuild with nvcc --compress-mode=speed", needed),
				cause: "zstd",
			})
		}
	}
}
