package startup

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

func (l *launcher) hasGPUCode() bool {
	return slices.ContainsFunc(l.Objects(), func(file *facts.File) bool { return file.Layer >= 0 && l.Vendors.UsesGPU(file) })
}

// checkUnreached tries the files that no path reached: those of imported packages, the application's own, and the rest.
func (l *launcher) checkUnreached(c state.Command) {
	seen := map[string]bool{}
	note := func(process *graph.Process) {
		for _, load := range process.Loads {
			for _, object := range load.Added {
				seen[object.File.Path] = true
			}
			for _, failure := range load.Failures {
				if failure.File != nil && failure.Kind != ldso.UndefinedSymbol {
					seen[failure.File.Path] = true
				}
			}
		}
	}
	for _, process := range l.Graph.Processes {
		note(process)
	}
	for _, process := range slices.Clone(l.Graph.Processes) {
		l.checkPackages(process, seen)
	}
	// What others need comes last, so that it is judged in the process of the one that needs it.
	var custom []*facts.File
	needed := map[string]bool{}
	for _, file := range l.Objects() {
		if l.Vendors.OwnsLibrary(file.Name()) {
			continue // a toolkit that was copied in is not the application's own code
		}
		if !seen[file.Path] && file.Layer >= 0 && (file.Summary().PythonInit || l.Vendors.UsesGPU(file) || state.LinksFramework(file)) && l.Image.IsAuthors(file) {
			custom = append(custom, file)
			for _, name := range file.Summary().Needed {
				needed[name] = true
			}
		}
	}
	for _, dependencies := range []bool{false, true} {
		for _, file := range custom {
			if isNeeded := needed[file.Summary().Soname] || needed[file.Name()]; isNeeded == dependencies && !seen[file.Path] {
				if process := l.tryObject(c, file, graph.Deferred); process != nil {
					note(process)
				}
			}
		}
	}
	l.markAlternatives()
	l.findBroken(seen)
	for file := range l.System.Tree.All() {
		if summary := file.Summary(); summary != nil && summary.Damaged && !seen[file.Path] {
			edge := &graph.Edge{Reach: graph.Unreached, Evidence: graph.Unseen}
			if l.Image.IsAuthors(file) && strings.HasSuffix(file.Name(), ".so") {
				edge.Reach = graph.Deferred // it may be an extension that is loaded by a computed name
			}
			l.Graph.Broken = append(l.Graph.Broken, graph.UnreachedBrokenFile{Edge: edge, File: file})
		}
	}
}

// checkPackages finds the objects in imported packages whose libraries resolve and whose symbols do not.
func (l *launcher) checkPackages(process *graph.Process, seen map[string]bool) {
	if process.Python == nil {
		return
	}
	dirs := process.Python.PackageDirs
	for _, file := range l.Objects() {
		if seen[file.Path] || !state.IsLibrary(file) || !slices.ContainsFunc(dirs, func(dir string) bool { return facts.IsWithin(file.Path, dir) }) ||
			!file.Summary().PythonInit && !state.LinksFramework(file) || !l.IsFrameworkCode(file) || !process.Python.CanImport(file) {
			continue
		}
		trial := process.TryLoad(file.Path, graph.Deferred)
		if load := trial.Loads[0]; load.Failed() && load.LibrariesResolve() && !l.isDefinedElsewhere(load, func(*facts.File) bool { return true }) {
			load.InUse, seen[file.Path] = true, true
			markTried(load, file, graph.Deferred)
			l.Graph.Processes = append(l.Graph.Processes, trial)
		}
	}
}

// isDefinedElsewhere tells whether some file of the image could have been loaded first to give the load its first unresolved symbol.
func (l *launcher) isDefinedElsewhere(load *graph.Load, accept func(*facts.File) bool) bool {
	at := slices.IndexFunc(load.Failures, func(f ldso.Failure) bool { return f.Kind == ldso.UndefinedSymbol })
	return at >= 0 && slices.ContainsFunc(l.Objects(), func(file *facts.File) bool {
		return accept(file) && file.ELF().Defines(load.Failures[at].Name)
	})
}

// findBroken lists the unreached files that need a library which is nowhere.
func (l *launcher) findBroken(seen map[string]bool) {
	present := map[string]bool{}
	for _, file := range l.Objects() {
		present[file.Summary().Soname], present[file.Name()] = true, true
	}
	for _, file := range l.Objects() {
		if seen[file.Path] {
			continue
		}
		missing := slices.DeleteFunc(slices.Clone(file.Summary().Needed), func(name string) bool {
			if _, known := present[name]; !known {
				present[name] = slices.ContainsFunc(l.System.Tree.Named(path.Base(name)), func(f *facts.File) bool { return f.Name() == path.Base(name) })
			}
			return present[name]
		})
		if len(missing) > 0 {
			edge := &graph.Edge{Reach: graph.Unreached, Evidence: graph.Unseen}
			l.Graph.Broken = append(l.Graph.Broken, graph.UnreachedBrokenFile{Edge: edge, File: file, Missing: missing})
		}
	}
}

// markAlternatives finds the failing files that nothing is seen to load, and that offer just the functions of a file which loads.
// They are builds of one thing for several versions of something, of which the program picks one.
func (l *launcher) markAlternatives() {
	var failing []*graph.Load
	for _, process := range l.Graph.Processes {
		if load := process.Loads[0]; load.Edge.Evidence == graph.Unseen && load.Root != nil && load.Failed() {
			failing = append(failing, load)
		}
	}
	if len(failing) == 0 {
		return
	}
	working := map[string]bool{}
	for _, process := range l.Graph.Processes {
		for _, load := range process.Loads {
			if load.Root != nil && !load.Failed() && (load.Custom || load.InUse) {
				working[exportsOf(load.Root)] = true
			}
		}
	}
	for _, load := range failing {
		if exports := exportsOf(load.Root); exports != "" && working[exports] {
			load.Edge.OnFailure, load.InUse = graph.Caught, false
		}
	}
}

func exportsOf(object *ldso.Object) string {
	var names []string
	for export := range object.ELF.Exports() {
		if !strings.HasPrefix(export.Name, "_") { // mangled names and the linker's own differ from build to build
			names = append(names, export.Name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}
