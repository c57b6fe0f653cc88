package nvidia

import (
	"slices"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

// openDriver resolves libcuda as a process would. CUDA opens it at its first call, after the libraries are mapped,
// so a copy that something links wins over any that a caller's own search would find.
// Once any caller has found it, all have it.
func openDriver(img *facts.Image, process *graph.Process) {
	if parent := process.Parent; parent != nil && parent.Driver != nil && parent.Driver.Found != nil && !parent.Driver.Incidental {
		return // a copy that tries one more file shares the driver of its original
	}
	var best *graph.DriverUse
	var finder graph.Site
	for _, site := range process.Mapped {
		file := site.Object.File
		linked := site.Object.ELF.Soname == LibCUDA || site.Object.Name == LibCUDA
		if !linked && !opensDriver(file) {
			continue
		}
		use := &graph.DriverUse{Site: site, Incidental: !linked && !IsCUDACode(file) && !IsApplication(img, file)}
		switch {
		case best != nil && isSurer(best, use):
		case linked:
			best, finder = use, graph.Site{}
			best.Found = site.Object.Found()
		case best == nil || isSurer(use, best):
			best, finder = use, site
			best.Found, best.Searched = process.Search(site.Object, LibCUDA)
		case best.Found == nil:
			finder = site
			best.Found, _ = process.Search(site.Object, LibCUDA)
		}
	}
	process.Driver = best
	if best == nil || finder.Object == nil {
		return
	}
	if mapped := process.Loaded(LibCUDA); mapped != nil && best.Found == nil {
		best.Found = mapped.Found() // by a load that is less sure
	}
	edge := graph.Edge{From: finder.Edge, Kind: graph.Dlopen, To: LibCUDA, Evidence: graph.VendorTable}
	if best.Incidental {
		edge.Reach = graph.Deferred
	}
	if load := process.Open(edge, finder.Object, ldso.Now); load.Failed() {
		process.Unload(load)
	}
}

func isSurer(a, b *graph.DriverUse) bool {
	if a.Incidental != b.Incidental {
		return b.Incidental
	}
	return a.Site.Reach() < b.Site.Reach()
}

// opensDriver reports whether a file opens libcuda by name. The driver's own libraries do not count: they follow it.
func opensDriver(f *facts.File) bool {
	object := f.ELF()
	return CapabilityFor(object.Soname) == "" && (slices.Contains(object.LibraryNames, LibCUDA) || IsRuntime(f))
}
