package rules

import (
	"fmt"
	"path"
	"slices"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var librarySkew = Rule{
	ID:      "library-skew",
	Summary: "everything loads, but two libraries' versions do not work together",
	Explanation: `NVIDIA's libraries keep one soname through many releases, so the loader accepts mixtures that fail later.

NVRTC with another toolkit's builtins fails to compile, with messages such as 'identifier "cudaCGSynchronizeGrid" is undefined'. A cuDNN of mixed parts fails with CUDNN_STATUS_SUBLIBRARY_VERSION_MISMATCH. Both are errors.

TensorRT up to 8.5 fails with "Compiled against cuBLASLt X but running against Y" when an engine meets an older cuBLASLt than it was built with. An image in which load order hands TensorRT an older cuBLASLt than its own search path names is therefore an error by policy, although engines that are built in that same process work.

cuBLAS with another release's cuBLASLt, and TensorRT's plugins or parsers with another release's libnvinfer, are warnings.

Keep one release of the product, or put the right one first on the search path.`,
	check:             checkLibrarySkew,
	curedBySearchPath: true,
}

func checkLibrarySkew(p *pass) {
	checkTensorRTBLAS(p)
	for _, o := range p.openings() {
		if o.load.Root == nil {
			continue
		}
		switch o.caller.Name {
		case "nvrtc":
			checkBuiltins(p, o)
		case "cudnn", "cudnn_graph":
			checkCUDNNPart(p, o)
		}
	}
	for _, pair := range shared(p, "mixed releases", p.mixedReleases) {
		p.report(pair.use, pair.draft)
	}
}

func checkTensorRTBLAS(p *pass) {
	for _, h := range p.handovers() {
		trt := p.component(h.object.File)
		if trt.Library.Title != tensorRT || p.component(h.got.File).Name != "cublasLt" || nvidia.NewVersion(8, 5).Before(trt.Version) {
			continue
		}
		d := draft{subject: h.name, cause: "TensorRT cublasLt", topic: h.got.File.Path, fix: h.fix()}
		d.message = fmt.Sprintf("%s is handed cuBLASLt %s from %s, which %s loaded first; its own search finds %s in %s. Engines built with the newer copy fail with the older",
			trt, h.gotVersion, path.Dir(h.got.File.Path), h.first.Root.File.Name(), h.ownVersion, path.Dir(h.own.Path))
		if trt.Version.Len() < 2 || !p.host.HasGPU() && !p.host.IsAny() {
			d.severity = Warning
		} else {
			d.message += ", so by policy this is an error"
		}
		p.report(h.use, d)
	}
}

func checkBuiltins(p *pass, o opening) {
	builtins := p.component(o.load.Root.File)
	if builtins.File == nil || !builtins.Version.Truncate(2).Differs(o.caller.Version.Truncate(2)) {
		return
	}
	p.report(o.caller.use, draft{
		severity: p.severityOf(o), subject: o.name, cause: partsTopic(o.caller.Component),
		message: fmt.Sprintf("%s opens %s and gets the builtins of CUDA %s: %s", o.caller.Component, o.name,
			builtins.Version.Truncate(2), p.howFound(o.load.Root)),
		fix: strayPartFix(p, o.caller, o.name, o.load.Root),
	})
}

// cudnnBases names the part of each major version that all others build on.
var cudnnBases = map[int]string{8: "libcudnn_ops_infer.so.8", 9: "libcudnn_graph.so.9"}

// checkCUDNNPart compares a part with the base, and the base with libcudnn.
func checkCUDNNPart(p *pass, o opening) {
	first := o.caller.Component
	if base := o.fork.Loaded(cudnnBases[first.Version.Major()]); base != nil && base != o.load.Root {
		first = p.component(base.File)
	}
	part := p.component(o.load.Root.File)
	if part.File == nil || !part.Version.Truncate(3).Differs(first.Version.Truncate(3)) {
		return
	}
	d := draft{severity: p.severityOf(o), subject: o.name, cause: partsTopic(first), topic: partsTopic(first), fix: strayPartFix(p, o.caller, o.name, o.load.Root)}
	d.message = fmt.Sprintf("cuDNN is a mixture: %s is %s, but %s is %s: %s",
		first.File.Path, first.Version.Truncate(3), o.name, part.Version.Truncate(3), p.howFound(o.load.Root))
	// libcudnn only passes calls on. Newer parts answer them all, and a wheel that bundles it alone counts on any.
	if first.Name == "cudnn" && (first.Version.Before(part.Version) || !slices.ContainsFunc(p.tree(o.caller.use).Named("libcudnn_"), func(f *facts.File) bool {
		return path.Dir(f.Path) == path.Dir(first.File.Path)
	})) {
		d.severity = Warning
	}
	p.report(o.caller.use, d)
}

func strayPartFix(p *pass, caller gpuUse, name string, stray *ldso.Object) string {
	dir := path.Dir(caller.File.Path)
	for _, f := range caller.process.System().Tree.Named("lib" + nvidia.NameOf(name) + ".so") {
		if c := p.component(f); path.Dir(f.Path) == dir && c.File != nil && f != stray.File && !c.Version.Truncate(2).Differs(caller.Version.Truncate(2)) {
			return fmt.Sprintf("remove %s, or put the right folder first: %s", stray.File.Path, putFirst(dir))
		}
	}
	return fmt.Sprintf("install all of %s in %s, and remove %s", caller.Component, dir, stray.File.Path)
}

type mixedRelease struct {
	use   use
	draft draft
}

// mixedReleases finds the libraries that are linked to another release of the one that they ship with.
func (p *pass) mixedReleases() []mixedRelease {
	var found []mixedRelease
	for u := range p.uses() {
		c := p.component(u.object.File)
		if c.Name != "cublas" && c.Library.Title != tensorRT || u.load.Failed() {
			continue
		}
		at := slices.IndexFunc(u.object.Deps, func(o *ldso.Object) bool {
			return o != nil && p.component(o.File).Name == c.Library.Sibling && c.Library.Sibling != ""
		})
		if at < 0 {
			continue
		}
		name, needed := u.object.ELF.Needed[at], u.object.Deps[at]
		if other := p.component(needed.File); other.Version.Truncate(3).Differs(c.Version.Truncate(3)) {
			found = append(found, mixedRelease{u, draft{
				severity: Warning, subject: name, cause: partsTopic(c), topic: other.File.Path,
				message: fmt.Sprintf("%s runs with %s, which is of %s; they are only released together", c, other.File.Path, other),
				fix:     strayPartFix(p, gpuUse{u, c}, name, needed),
			}})
		}
	}
	return found
}
