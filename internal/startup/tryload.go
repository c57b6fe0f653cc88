package startup

import (
	"path"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/python"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// tryObject judges a file that no path is seen to load, in the best process that could load it.
// It returns that process, or nil if there is nothing to say about the file.
func (l *launcher) tryObject(c state.Command, file *facts.File, reach graph.Reach) *graph.Process {
	l.Renew()
	if !l.Within(0, file.Path) {
		return nil
	}
	c.Reach, c.Fatal, c.Probing = reach, false, true
	var best *graph.Process
	consider := func(process *graph.Process) (done bool) {
		if best == nil || badness(process.Loads[0]) < badness(best.Loads[0]) {
			best = process
		}
		return len(best.Loads[0].Failures) == 0
	}
	isExtension := file.Summary().PythonInit
	switch {
	case !state.IsLibrary(file):
		consider(l.Start(c, file.Path))
	case l.tryInProcesses(file, reach, consider):
	case l.tryInPython(c, file, reach, consider):
	case !isExtension:
		process := &graph.Process{Start: l.StartContext(c), Env: c.Env}
		var load *ldso.Load
		process.Process, load = ldso.Trace(l.System, file.Path, c.Env, c.Dir)
		if process.Process != nil {
			// ldd names the symbols of an absent library too.
			if slices.ContainsFunc(load.Failures, func(f ldso.Failure) bool { return f.Kind == ldso.NotFound }) {
				load.Failures = slices.DeleteFunc(load.Failures, func(f ldso.Failure) bool { return f.Kind == ldso.UndefinedSymbol })
			}
			process.Record(graph.Edge{Kind: graph.Dlopen, To: file.Path}, load)
			consider(process)
		}
	}
	if best == nil {
		l.NotChecked("%s: no Python in the image could import it", file.Path)
		return nil
	}
	load := best.Loads[0]
	load.Custom = true
	markTried(load, file, reach)
	if reach != graph.Known && !isExtension {
		// A plugin takes symbols from its host.
		fromHost := func(definer *facts.File) bool { return !l.Vendors.OwnsLibrary(definer.Name()) }
		if load.LibrariesResolve() && l.isDefinedElsewhere(load, fromHost) {
			return nil
		}
	}
	l.Graph.Processes = append(l.Graph.Processes, best)
	return best
}

// markTried says on a load's edge that the file was only tried, and as what.
func markTried(load *graph.Load, file *facts.File, reach graph.Reach) {
	if file.Summary().PythonInit {
		load.Edge.Kind = graph.Import
	}
	if reach != graph.Known {
		load.Edge.Evidence = graph.Unseen
	}
}

// badness ranks outcomes. Absent libraries hide absent symbols, so a process that finds them is the better judge.
func badness(load *graph.Load) int {
	if !load.LibrariesResolve() {
		return 1<<20 + len(load.Failures)
	}
	return len(load.Failures)
}

// tryInProcesses tries the processes on the known paths, the last one first.
func (l *launcher) tryInProcesses(file *facts.File, reach graph.Reach, consider func(*graph.Process) bool) bool {
	const most = 8 // a base image has a process for each package
	tried := 0
	for _, process := range slices.Backward(l.Graph.Processes) {
		suits := process.Python != nil && process.Python.CanImport(file) || !file.Summary().PythonInit && process.Process != nil && l.Vendors.UsesGPU(process.Main().File)
		if suits && process.Parent == nil && process.Start.Reach <= graph.Guarded && tried < most {
			tried++
			if consider(process.TryLoad(file.Path, reach)) {
				return true
			}
		}
	}
	return false
}

// tryInPython tries new interpreters: bare, and after the imports that a user of the file would make first.
func (l *launcher) tryInPython(c state.Command, file *facts.File, reach graph.Reach, consider func(*graph.Process) bool) bool {
	if !file.Summary().PythonInit && !state.LinksFramework(file) {
		return false
	}
	for _, start := range l.interpreters(c) {
		bare := l.scratchPython(start, nil)
		if bare == nil || !bare.Python.CanImport(file) {
			continue
		}
		trial := bare.TryLoad(file.Path, reach)
		if consider(trial) {
			return true
		}
		for _, first := range l.helpers(file, trial.Loads[0]) {
			if helped := l.scratchPython(start, []string{first}); helped != nil && consider(helped.TryLoad(file.Path, reach)) {
				return true
			}
		}
	}
	return false
}

// helpers lists the modules whose import may load what a file lacks: its own package, the owners of its libraries, the frameworks.
func (l *launcher) helpers(file *facts.File, load *graph.Load) []string {
	var modules []string
	files := []*facts.File{file}
	for _, failure := range load.Failures {
		if failure.Kind == ldso.NotFound {
			files = append(files, l.System.Tree.Named(path.Base(failure.Name))...)
		}
	}
	for _, f := range files {
		if owner := l.Image.Owner(f); owner != nil && owner.Manager == "python" {
			modules = append(modules, python.OwnImports(owner)...)
		}
	}
	return slices.Compact(append(modules, python.ExtensionHosts()...))
}

// scratchPython returns an interpreter that has made some imports, and is no part of the trace.
func (l *launcher) scratchPython(start state.Command, modules []string) *graph.Process {
	key := start.Argv[0] + "\x00" + strings.Join(modules, " ")
	process, done := l.scratch[key]
	if !done {
		l.WithoutRecording(func() {
			if in := l.python.StartPython(start); in != nil {
				for _, name := range modules {
					in.TryImport(name)
				}
				process = in.Process()
				process.Python.Path = in.SearchPath()
			}
		})
		l.scratch[key] = process
	}
	return process
}

// interpreters lists a command for each Python of the image: the one on the path first, each conda environment activated.
func (l *launcher) interpreters(c state.Command) []state.Command {
	if l.pythons != nil {
		return l.pythons
	}
	l.pythons = []state.Command{}
	var prefixes []string
	add := func(c state.Command, program string) {
		found := l.LookPath(c, program)
		if found.File == nil || !found.File.IsELF() {
			return
		}
		prefix := path.Dir(path.Dir(found.File.Path)) + " " + found.File.Name()
		if venv := path.Dir(path.Dir(found.Path)); l.System.Tree.FileAt(venv+"/pyvenv.cfg") != nil {
			prefix = venv
		}
		if !slices.Contains(prefixes, prefix) {
			prefixes, l.pythons = append(prefixes, prefix), append(l.pythons, c.With([]string{found.Path}))
		}
	}
	add(c, l.python.UsualCommand(c))
	var dirs []string
	for _, pkg := range l.Image.Packages() {
		if pkg.Manager == "python" && !slices.Contains(dirs, pkg.Dir) {
			dirs = append(dirs, pkg.Dir)
		}
	}
	for _, dir := range dirs {
		folder := path.Base(path.Dir(dir))
		prefix, own := path.Dir(path.Dir(path.Dir(dir))), c
		if l.System.Tree.IsDir(prefix+"/conda-meta") && !slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(p, prefix+" ") }) {
			l.WithoutRecording(func() { own.Env = l.shell.Activate(c, prefix) })
		}
		for _, program := range []string{prefix + "/bin/" + folder, prefix + "/bin/python3", folder} {
			if strings.HasPrefix(folder, "python") && l.LookPath(own, program).File != nil {
				add(own, program)
				break
			}
		}
	}
	return l.pythons
}
