package rules

import (
	"fmt"
	"path"
	"strings"

	"github.com/imgcheck/imgcheck/internal/host"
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
	check:             checkDriverInImage,
	curedBySearchPath: true,
}

// An imageDriver is a use of a driver library that comes from the image.
type imageDriver struct {
	use
	found    *ldso.Found
	library  host.DriverLibrary
	severity Severity
}

func (p *pass) imageDrivers() []imageDriver {
	return shared(p, "image drivers", func() (found []imageDriver) {
		for _, d := range p.driverUses().all {
			if d.inImage != nil {
				found = append(found, imageDriver{d.atDriver(), d.found, *d.inImage, d.severity()})
			}
		}
		for u := range p.uses() {
			name := u.object.ELF.Soname
			// The driver's other libraries, such as NVML. Its private ones are loaded only by one that is reported itself.
			if name != host.LibCUDA && host.CapabilityFor(name) != "" && !p.container.FromHost(u.object.File) {
				found = append(found, imageDriver{u, foundAs(u.object), host.InspectDriverLibrary(u.object.File), Error})
			}
		}
		return found
	})
}

func checkDriverInImage(p *pass) {
	if p.container.Request.Devices == host.NoDriver {
		return // there is nothing to hide, and a stub is a way to start without a GPU
	}
	for _, d := range p.imageDrivers() {
		file, version, name := d.found.File, d.library.Version, path.Base(d.found.Path)
		severity, what, effect := d.severity, "", ""
		switch {
		case d.library.Kind == host.DriverStub:
			what, effect = "a stub", "every call to it fails"
		case d.library.Kind != host.DriverCopy:
			continue // forward-compat judges a compat library, and a wrapper is there on purpose
		case version.Differs(p.host.Driver):
			what, effect = "a copy of driver "+version.String(), fmt.Sprintf("it does not work with the host's kernel module, %s", p.host.Driver)
		case version.IsZero():
			severity, what, effect = Warning, "a copy of some driver", "it works only on hosts that have exactly that driver"
		default:
			severity, what, effect = Warning, "a copy of driver "+version.String(), "it works only on hosts that have exactly that driver"
		}
		if !p.host.HasGPU() {
			severity = Warning // which file wins depends on the runtime
		}
		message := fmt.Sprintf("%s is %s from the image, which wins over the host's because %s; %s", name, what, foundThrough(d.found), effect)
		if d.found.By == ldso.ByCache {
			message += p.hookAssumption()
		}
		p.report(d.use, draft{
			severity: severity, file: file, subject: name, message: message, fix: p.unhideDriver(d),
			cause: path.Dir(file.Path),
		})
	}
}

func (p *pass) unhideDriver(d imageDriver) string {
	dir := path.Dir(d.found.Path)
	if d.library.Kind == host.DriverCopy {
		if owner := p.image.Owner(d.found.File); owner != nil {
			return fmt.Sprintf("remove the %s package %s from the image; the runtime brings the host's driver", owner.Manager, owner.Name)
		}
		files := quoted(d.found.Path)
		if version := d.library.Version.String(); version != "" && strings.HasSuffix(d.found.File.Path, version) {
			files = quoted(path.Dir(d.found.File.Path)) + "/*.so." + version
		}
		return fmt.Sprintf("delete it, since the runtime brings the host's driver: RUN rm %s && ldconfig", files)
	}
	files := quoted(d.found.Path)
	if d.found.By == ldso.ByCache || d.found.By == ldso.ByDefault {
		files = quoted(strings.TrimRight(d.found.Path, ".0123456789")) + "*" // or ldconfig would link the soname to it again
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
