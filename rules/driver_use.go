package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// topicDriver is the topic of findings that a driver of another version would cure.
const topicDriver = "cuda-driver"

// A driverUse is how a process comes by libcuda.
type driverUse struct {
	use // of the object that asks for it or, when it is linked, of libcuda itself

	// incidental is set when only a packaged library without CUDA code asks, as FFmpeg's and MPI's do for one feature.
	incidental bool
	found      *ldso.Found // nil when the search fails
	searched   []ldso.SearchDir
	inImage    *host.DriverLibrary // what was found, unless that is the host's
}

// driverUses holds the processes that use the driver, in order.
type driverUses struct {
	all       []*driverUse
	byProcess map[*graph.Process]*driverUse
}

func (p *pass) driverUses() driverUses {
	return shared(p, "driver uses", func() driverUses {
		uses := driverUses{byProcess: map[*graph.Process]*driverUse{}}
		for _, process := range p.trace.Processes {
			// A trial of one more file shares the driver that its parent has come by.
			if inherited := uses.byProcess[process.Parent]; inherited != nil && inherited.found != nil && !inherited.incidental {
				uses.byProcess[process] = inherited
			} else if d := p.findDriver(process); d != nil {
				uses.all, uses.byProcess[process] = append(uses.all, d), d
			}
		}
		return uses
	})
}

// findDriver resolves libcuda as the process would. CUDA opens it at its first call, after the libraries are mapped,
// so a copy that something links wins over any that a caller's own search would find.
// Once any caller has found it, all have it.
func (p *pass) findDriver(process *graph.Process) *driverUse {
	var best *driverUse
	for u := range usesIn(process) {
		d := &driverUse{use: u}
		linked := u.object.ELF.Soname == host.LibCUDA || u.object.Name == host.LibCUDA
		if linked {
			d.found = foundAs(u.object)
		} else if opensDriver(u.object.File) {
			d.incidental = !isCUDACode(u.object.File) && !p.isApplication(u.object.File)
		} else {
			continue
		}
		switch {
		case best != nil && best.surerThan(d):
		case linked:
			best = d
		case best == nil || d.surerThan(best):
			best = d
			best.found, best.searched = process.Search(u.object, host.LibCUDA)
		case best.found == nil:
			best.found, _ = process.Search(u.object, host.LibCUDA)
		}
	}
	if best == nil {
		return nil
	}
	if mapped := process.Loaded(host.LibCUDA); mapped != nil && best.found == nil {
		best.found = foundAs(mapped) // by a load that is less sure
	}
	if best.found != nil && !p.container.FromHost(best.found.File) && best.found.File.IsELF() {
		// Where a script has linked NGC's compat library, the host decides whether it really did: see driverVersion.
		if _, err := p.image.Tree.Stat(best.found.Path); err == nil || !strings.HasSuffix(path.Dir(best.found.File.Path), ngcCompatFolder) {
			library := host.InspectDriverLibrary(best.found.File)
			best.inImage = &library
		}
	}
	return best
}

func foundAs(object *ldso.Object) *ldso.Found {
	return &ldso.Found{Path: object.Path, File: object.File, By: object.FoundBy}
}

func (d *driverUse) surerThan(other *driverUse) bool {
	if d.incidental != other.incidental {
		return other.incidental
	}
	return d.Reach < other.Reach
}

// severity is what a fault of the driver that was found deserves on a known path.
func (d *driverUse) severity() Severity {
	if d.incidental {
		return Warning
	}
	return Error
}

// asker returns the use of the image's file that asks for the driver.
func (d *driverUse) asker() use {
	u := d.use
	if d.found != nil && u.object.File == d.found.File && u.object.Parent != nil {
		u.object = u.object.Parent
	}
	return u
}

// atDriver returns the use with the driver that was found at the end of its chain.
func (d *driverUse) atDriver() use {
	if d.object.File == d.found.File {
		return d.use
	}
	return d.opening(&ldso.Object{Path: d.found.Path, File: d.found.File, ELF: d.found.File.ELF()})
}

// opensDriver reports whether a file opens libcuda by name. The driver's own libraries do not count: they follow it.
func opensDriver(f *facts.File) bool {
	object := f.ELF()
	if host.CapabilityFor(object.Soname) != "" {
		return false
	}
	return slices.Contains(object.LibraryNames, host.LibCUDA) || isCUDARuntime(f)
}

func isCUDARuntime(f *facts.File) bool {
	object := f.ELF()
	return object.StaticCUDARuntime || nvidia.NameOf(object.Soname) == "cudart"
}

func isCUDACode(f *facts.File) bool { return isCUDARuntime(f) || nvidia.HasGPUCode(f.ELF()) }

// driverVersion returns the driver that serves a process: the host's, or a newer compat library that the process loads.
// Whether that library can work is for forward-compat to say. It is zero when the profile does not tell.
func (p *pass) driverVersion(process *graph.Process) nvidia.Version {
	if !p.host.HasGPU() {
		return nvidia.Version{}
	}
	d := cmp.Or(p.driverUses().byProcess[process], p.driverUses().byProcess[process.Parent])
	if d != nil && d.inImage != nil && d.inImage.Kind == host.DriverCompat && p.host.Driver.Before(d.inImage.Version) {
		return d.inImage.Version
	}
	if strings.Contains(process.Env.Get("LD_LIBRARY_PATH"), strings.TrimSuffix(ngcCompatFolder, ".real")) {
		if compat := p.workingCompat(); compat != nil && strings.HasSuffix(compat.dir, ngcCompatFolder) {
			return compat.Version
		}
	}
	return p.host.Driver
}
