package rules

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/gpu/nvidia"
	"github.com/imgcheck/imgcheck/internal/host"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
)

var dlopenMissing = Rule{
	ID:      "dlopen-missing",
	Summary: "a library that is opened by name at run time is not found",
	Explanation: `Several of NVIDIA's libraries open their parts by name on first use, so the image starts and ldd shows nothing: NVRTC its builtins ("failed to open libnvrtc-builtins.so.11.1"), cuDNN its sub-libraries, TensorRT its builder resources, and the CUDA runtime the driver. Python code does the same through ctypes. Each name is resolved as that library's own dlopen call would resolve it. Lying in the same folder does not help unless the library has $ORIGIN in its search path, and a program's RUNPATH does not reach its libraries' calls.

It is an error for a part that any use needs. For a part that one feature needs it is a warning, unless the application's own code imports that feature.

Put the part's folder on LD_LIBRARY_PATH, or install it.`,
	check:             checkDlopenMissing,
	yieldsTo:          []string{"library-skew", "driver-capability"},
	curedBySearchPath: true,
}

func checkDlopenMissing(p *pass) {
	reportOpenedByPython(p)
	reportUnreachableDriver(p)
	for _, o := range p.openings() {
		if !o.load.Failed() {
			continue
		}
		failure := o.load.Failures[slices.IndexFunc(o.load.Failures, func(f ldso.Failure) bool { return !f.Tolerated })]
		if failure.Kind == ldso.NotFound && host.CapabilityFor(failure.Name) != "" {
			continue // the driver's libraries have rules of their own
		}
		if mount, ok := p.mayBeMounted(failure); ok {
			p.notChecked("%s is not in the image; it may come with the mount at %s", failure.Name, mount)
			continue
		}
		p.report(o.caller.use, missingPart(p, o, failure))
	}
}

func missingPart(p *pass, o opening, failure ldso.Failure) draft {
	product := o.caller.Library.Title
	d := draft{severity: p.severityOf(o), subject: o.name, cause: product + " parts"}
	d.message = fmt.Sprintf("%s opens %s by name", o.caller.Component, o.name)
	if o.part.Feature != "" {
		d.message += " for " + o.part.Feature
	}
	if failure.Kind != ldso.NotFound {
		d.message += ", which fails: " + failure.Detail
		d.fix = fmt.Sprintf("reinstall %s, so that all its files are whole and of one release", product)
		d.cause, d.topic = product+" broken parts", partsTopic(o.caller.Component)
		return d
	}
	a := absence{use: o.caller.use, Failure: failure, needer: o.caller.File}
	a.elsewhere, a.others = p.lookalikes(a.use, path.Base(failure.Name))
	// Of several copies, the one that came with the caller is the one to use.
	home := path.Dir(o.caller.File.Path)
	if at := slices.IndexFunc(a.elsewhere, func(f *facts.File) bool { return path.Dir(f.Path) == home }); at > 0 {
		a.elsewhere = a.elsewhere[at:]
	}
	state, fix := p.explain(a)
	if len(a.elsewhere) == 0 && len(a.others) > 0 {
		state += ", which has " + a.others[0].Path
	}
	switch {
	case !isAbsent(o.load):
		d.message += ", which needs " + failure.Name
		d.subject, d.cause = failure.Name, failure.Name
	case o.part.Named: // another product
		d.cause = product + " libraries"
	case len(a.elsewhere) == 0 && len(a.Skipped) == 0:
		fix = fmt.Sprintf("install all of %s, or copy %s from it into %s", o.caller.Component, failure.Name, home)
	}
	d.message, d.fix = d.message+", but "+state, fix
	return d
}

// partsTopic is shared by the findings about parts of a product that do not work together.
func partsTopic(c nvidia.Component) string { return c.Library.Title + " parts" }

// reportOpenedByPython covers ctypes and the frameworks.
func reportOpenedByPython(p *pass) {
	for _, a := range p.absences() {
		if !a.byName || a.isMismatch() || a.isRefused() || a.Reach == graph.Unreached {
			continue
		}
		d := a.draft()
		state, fix := p.explain(a)
		d.message, d.fix = a.Name+" is opened by name, but "+state, fix
		p.report(a.use, d)
	}
}

// reportUnreachableDriver covers libcuda: the host has it, but off the search path.
func reportUnreachableDriver(p *pass) {
	if !p.host.HasGPU() || p.container.Withholds(host.LibCUDA) {
		return // without a GPU, CUDA reports no device and the program may cope; driver-capability has the other case
	}
	for _, d := range p.driverUses().all {
		if d.found != nil || d.incidental {
			continue
		}
		if mount, ok := p.mayBeMounted(ldso.Failure{Name: host.LibCUDA, Searched: d.searched}); ok {
			p.notChecked("%s is not on the search path; it may come with the mount at %s", host.LibCUDA, mount)
			continue
		}
		dir := p.container.DriverDir
		message := fmt.Sprintf("opens %s by name, but the host puts the driver in %s, which is not on its search path", host.LibCUDA, dir)
		fix := putFirst(dir)
		switch _, err := p.container.System.Tree.Stat(path.Join(dir, host.LibCUDA)); {
		case err != nil:
			message = fmt.Sprintf("opens %s by name, but the host's profile lists no such library", host.LibCUDA)
			fix = "install the driver's CUDA library on the host, and capture its profile again"
		case slices.Contains(strings.Split(p.container.Getenv("LD_LIBRARY_PATH"), ":"), dir):
			fix = fmt.Sprintf("keep %s in LD_LIBRARY_PATH: the start-up script replaces the variable", dir)
		}
		p.report(d.use, draft{subject: host.LibCUDA, message: message + p.hookAssumption(), fix: fix, cause: host.LibCUDA})
	}
}
