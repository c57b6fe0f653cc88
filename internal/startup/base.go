package startup

import (
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/python"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// importDistributions imports each installed distribution that is wanted, in a process of its own.
func (l *launcher) importDistributions(c state.Command, isWanted func(*facts.Package) bool) {
	c.Fatal, c.Probing = false, true
	done := map[*facts.Package]bool{}
	for _, start := range l.interpreters(c) {
		bare := l.scratchPython(start, nil)
		if bare == nil || bare.Loads[0].Failed() {
			l.python.StartPython(start) // to say why
			continue
		}
		var pure []*facts.Package
		for _, pkg := range l.Image.Packages() {
			if pkg.Manager != "python" || done[pkg] || !slices.Contains(bare.Python.Path, pkg.Dir) || !isWanted(pkg) {
				continue
			}
			done[pkg] = true
			if l.hasNativeCode(pkg) {
				l.importDistribution(start, pkg)
			} else {
				pure = append(pure, pkg)
			}
		}
		for _, pkg := range l.failingImports(start, pure) {
			l.importDistribution(start, pkg)
		}
	}
}

func (l *launcher) hasNativeCode(pkg *facts.Package) bool {
	return slices.ContainsFunc(pkg.Files, func(name string) bool { return strings.HasSuffix(name, ".so") || strings.Contains(name, ".so.") })
}

func (l *launcher) shipsGPUCode(pkg *facts.Package) bool {
	return slices.ContainsFunc(pkg.Files, func(name string) bool {
		if !strings.Contains(name, ".so") {
			return false
		}
		file := l.Image.Tree.FileAt(name)
		return file != nil && l.Vendors.UsesGPU(file)
	})
}

// failingImports imports the distributions of pure Python in one process, which is many times quicker, and returns those during whose import a load failed.
func (l *launcher) failingImports(start state.Command, packages []*facts.Package) (failing []*facts.Package) {
	l.WithoutRecording(func() {
		in := l.python.StartPython(start)
		if in == nil {
			return
		}
		for _, pkg := range packages {
			loads, misses := len(in.Process().Loads), len(in.Process().Python.WrongABI)
			for _, name := range python.OwnImports(pkg) {
				in.Import(name)
			}
			if len(in.Process().Python.WrongABI) > misses || slices.ContainsFunc(in.Process().Loads[loads:], failsSurely) {
				failing = append(failing, pkg)
			}
		}
	})
	return failing
}

// importDistribution imports a distribution alone or, where that fails and this works, after what a user would import first.
func (l *launcher) importDistribution(start state.Command, pkg *facts.Package) {
	l.Renew()
	modules := python.OwnImports(pkg)
	attempt := func(first ...string) (process *graph.Process, failed *graph.Load) {
		l.WithoutRecording(func() {
			in := l.python.StartPython(start)
			if in == nil {
				return
			}
			for _, name := range append(first, modules...) {
				in.Import(name)
			}
			in.Finish()
			process = in.Process()
			if at := slices.IndexFunc(process.Loads, failsSurely); at >= 0 {
				failed = process.Loads[at]
			}
		})
		return process, failed
	}
	if len(modules) == 0 {
		return
	}
	process, failed := attempt()
	if failed != nil && failed.Root != nil {
		for _, first := range slices.Concat(l.dependants(pkg), l.helpers(failed.Root.File, failed)) {
			if helped, stillFailed := attempt(first); helped != nil && stillFailed == nil {
				process = helped
				break
			}
		}
	}
	if process != nil {
		l.Graph.Processes = append(l.Graph.Processes, process)
	}
}

// dependants lists the imports of the distributions that a part is named after, as tensorrt for tensorrt_bindings.
func (l *launcher) dependants(part *facts.Package) []string {
	var modules []string
	for _, pkg := range l.Image.Packages() {
		if pkg.Manager == "python" && pkg.Dir == part.Dir && strings.HasPrefix(python.ImportName(part.Name), python.ImportName(pkg.Name)+"_") {
			modules = append(modules, python.OwnImports(pkg)...)
		}
	}
	return modules
}

func failsSurely(load *graph.Load) bool { return load.Failed() && load.Edge.PathReach() == graph.Known }
