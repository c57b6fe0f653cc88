package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/check/analysis"
	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var driverInImage = Rule{
	ID:      "driver-in-image",
	Summary: "a stub or a baked-in driver library wins over the host's",
	Explanation: `The driver's libraries must come from the host, because they work only with the kernel module of their own version.
An image can hide them in two ways.

The CUDA toolkit has stubs for linking, in lib64/stubs. If that folder is on LD_LIBRARY_PATH or in an rpath, and holds a
libcuda.so.1, CUDA finds no GPU:

    CUDA driver is a stub library

Or a driver was installed in the image, often as a dependency of another package. It wins when it is earlier on the search
path, or lies beside the host's and has the higher version:

    system has unsupported display driver / cuda driver combination
    Failed to initialize NVML: Driver/library version mismatch

It is an error when such a file is loaded on a host with a GPU. It is a warning when the copy has the host's own version,
since the next upgrade of the host breaks it, and when the host's driver is not known. A stub or copy that loses to the host's
library is not reported, nor is one on a host without a GPU.

To mend it, use stubs only while linking (LIBRARY_PATH or -L), and install no driver package in the image.`,
	run: analysis.Rule{Check: checkDriverInImage, CuredBySearchPath: true},
}

// An imageDriver is a site of a driver library that comes from the image.
type imageDriver struct {
	site     graph.Site
	found    *ldso.Found
	library  nvidia.DriverLibrary
	severity graph.Severity
}

var imageDrivers = memo.Once(func(p *analysis.Pass) (found []imageDriver) {
	for _, d := range p.DriverUses() {
		if d.InImage != nil {
			found = append(found, imageDriver{d.AtDriver(), d.Found, *d.InImage, d.Severity()})
		}
	}
	for site := range p.Sites() {
		name := site.Object.ELF.Soname
		// The driver's other libraries, such as NVML. Its private ones are loaded only by one that is reported itself.
		if name != nvidia.LibCUDA && nvidia.CapabilityFor(name) != "" && !site.Object.File.FromHost {
			found = append(found, imageDriver{site, site.Object.Found(), nvidia.InspectDriverLibrary(site.Object.File), graph.Error})
		}
	}
	return found
})

func checkDriverInImage(p *analysis.Pass) {
	if p.Runtime().Request.Devices == nvidia.NoDriver {
		return // there is nothing to hide, and a stub is a way to start without a GPU
	}
	for _, d := range imageDrivers(p) {
		file, copied, name := d.found.File, d.library.Version, path.Base(d.found.Path)
		severity, what, effect := d.severity, "", ""
		switch {
		case d.library.Kind == nvidia.DriverStub:
			what, effect = "a stub", "every call to it fails"
		case d.library.Kind != nvidia.DriverCopy:
			continue // forward-compat judges a compat library, and a wrapper is there on purpose
		case copied.Differs(p.Host.Driver):
			what, effect = "a copy of driver "+copied.String(), fmt.Sprintf("it does not work with the host's kernel module, %s", p.Host.Driver)
		case copied.IsZero():
			severity, what, effect = graph.Warning, "a copy of some driver", "it works only on hosts that have exactly that driver"
		default:
			severity, what, effect = graph.Warning, "a copy of driver "+copied.String(), "it works only on hosts that have exactly that driver"
		}
		if !p.Host.HasGPU() {
			severity = graph.Warning // which file wins depends on the runtime
		}
		message := fmt.Sprintf("%s is %s from the image, which wins over the host's because %s; %s", name, what, analysis.FoundThrough(d.found), effect)
		if d.found.By == ldso.ByCache {
			message += p.HookAssumption()
		}
		p.Report(d.site, analysis.Diagnostic{
			Severity: severity, File: file, Subject: name, Message: message, Fix: unhideDriver(p, d),
			GroupKey: path.Dir(file.Path),
		})
	}
}

func unhideDriver(p *analysis.Pass, d imageDriver) string {
	dir := path.Dir(d.found.Path)
	if d.library.Kind == nvidia.DriverCopy {
		if owner := p.Image.Owner(d.found.File); owner != nil {
			return fmt.Sprintf("remove the %s package %s from the image; the runtime brings the host's driver", owner.Manager, owner.Name)
		}
		files := analysis.Quoted(d.found.Path)
		if version := d.library.Version.String(); version != "" && strings.HasSuffix(d.found.File.Path, version) {
			files = analysis.Quoted(path.Dir(d.found.File.Path)) + "/*.so." + version
		}
		return fmt.Sprintf("delete it, since the runtime brings the host's driver: RUN rm %s && ldconfig", files)
	}
	files := analysis.Quoted(d.found.Path)
	if d.found.By == ldso.ByCache || d.found.By == ldso.ByDefault {
		files = analysis.Quoted(strings.TrimRight(d.found.Path, ".0123456789")) + "*" // or ldconfig would link the soname to it again
	}
	remove := fmt.Sprintf("delete it after the build: RUN rm %s && ldconfig", files)
	switch d.found.By {
	case ldso.ByLibraryPath:
		if path.Base(dir) == "stubs" {
			return fmt.Sprintf("take %s out of LD_LIBRARY_PATH (LIBRARY_PATH is enough for linking), or %s", dir, remove)
		}
	case ldso.ByRPath, ldso.ByRunPath:
		return fmt.Sprintf("link without %s in the rpath, or %s", dir, remove)
	}
	return remove
}
