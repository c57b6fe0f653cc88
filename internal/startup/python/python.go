// Package python follows the imports of a Python program without running it, to find the native code that it loads.
//
// Start at [Runner.RunPython]. It interprets the reduced programs of package pyscan on values that may be unknown, and
// records for each load which handlers and conditions stand around it.
package python

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/imgcheck/imgcheck/internal/base/memo"
	"github.com/imgcheck/imgcheck/internal/image/facts"
	"github.com/imgcheck/imgcheck/internal/image/pyscan"
	"github.com/imgcheck/imgcheck/internal/startup/graph"
	"github.com/imgcheck/imgcheck/internal/startup/ldso"
	"github.com/imgcheck/imgcheck/internal/startup/state"
)

// A Runner follows the Python processes of one container.
type Runner struct {
	*state.Container
	parsed map[*facts.File]*pyscan.Module
}

// For returns a container's Runner.
var For = memo.Once(func(container *state.Container) *Runner {
	return &Runner{Container: container, parsed: map[*facts.File]*pyscan.Module{}}
})

// Provider follows Python interpreters. Their source files are kept as summaries, not as text.
var Provider = state.Provider{
	Keep: []facts.Keep{{Patterns: []string{"*.pth", "*._pth", "*.egg-link", "pyvenv.cfg", "entry_points.txt"}}},
	Follow: func(k *state.Container, c state.Command, program state.Program) bool {
		isPython := program.File.IsELF() && (pythonName.MatchString(program.Name()) || pythonName.MatchString(program.File.Name()))
		if isPython {
			For(k).RunPython(c, program.Path)
		}
		return isPython
	},
}

var pythonName = regexp.MustCompile(`^(platform-)?python[0-9.]*[a-z]{0,2}$`)

// UsualCommand is the interpreter that a person would type in the container.
func (r *Runner) UsualCommand(c state.Command) string {
	python, python3 := r.LookPath(c, "python"), r.LookPath(c, "python3")
	if python.File != nil && (python3.File == nil || len(python.Searched) < len(python3.Searched)) {
		return "python"
	}
	return "python3"
}

// An Interpreter runs the reduced programs of one Python process.
type Interpreter struct {
	*graph.Python
	*Runner
	process *graph.Process
	command state.Command

	modules    map[string]*module
	path       value // sys.path
	pathOpaque bool  // something unknown was put on sys.path
	dlopenMode ldso.Mode
	editable   map[string]string  // module -> its folder or file, without the suffix
	preloaders map[string]*module // by top package: one of its modules that opens libraries
	opaqueLoad string
	swallowed  *graph.Load // the latest failure that a handler took, until something else is imported
	main       *module
	uncalled   []*function

	importing  *module // whose body is running
	local      guard   // the handlers and conditions entered since that body began
	where      *graph.Edge
	openBlocks int
	nesting    int
	errorText  string
	raised     guard // the error on its way up, or 0
}

// StartPython starts an interpreter that has not yet been given a program. It returns nil if it cannot start.
func (r *Runner) StartPython(c state.Command) *Interpreter {
	at, file := r.Resolve(&c)
	switch {
	case file == nil:
		return nil
	case r.BehindShim(c, at) != "":
		return r.StartPython(c.With([]string{r.BehindShim(c, at)}))
	case !file.IsELF():
		r.MarkIncomplete("%s is a script that chooses an interpreter; name the real one with --entrypoint", at)
		return nil
	}
	return r.newInterpreter(c, at, "")
}

// newInterpreter takes the one-letter flags of Python's command line.
func (r *Runner) newInterpreter(c state.Command, at, flags string) *Interpreter {
	process := r.StartNew(c, at)
	if process.Process == nil {
		return nil
	}
	process.Python = &graph.Python{Executable: at, Features: map[string]bool{}}
	in := &Interpreter{
		Python: process.Python, Runner: r, process: process, command: c,
		dlopenMode: ldso.Now, path: listOf(nil), modules: map[string]*module{}, preloaders: map[string]*module{},
	}
	in.where = c.From.Then(graph.Exec, at)
	in.main = &module{name: "__main__", scope: map[string]value{"__name__": textOf("__main__")}, from: in.where, own: true, finished: true}
	in.importing = in.main
	if !in.configure(flags) {
		r.MarkIncomplete("the standard library of %s was not found, so its imports were not followed", at)
		return nil
	}
	return in
}

// Process returns the interpreter's process.
func (in *Interpreter) Process() *graph.Process { return in.process }

// Import imports a module as a program's first line would.
func (in *Interpreter) Import(name string) { in.importModule(name) }

// TryImport imports a module under a handler for every error.
func (in *Interpreter) TryImport(name string) { in.guarded(anyError, func() { in.importModule(name) }) }

// Finish runs what was put off, and settles what the process reports.
func (in *Interpreter) Finish() {
	in.runFrameworkFeatures()
	in.runDeferred()
	in.Path, in.Imports = in.SearchPath(), make(map[string]graph.Module, len(in.modules))
	for name, m := range in.modules {
		in.Imports[name] = in.importOf(m)
		if m.file != nil && m.dirs != nil && !strings.Contains(name, ".") && !m.own && !in.InStdlib(m.file.Path) && m.guard&deferred == 0 {
			in.PackageDirs = append(in.PackageDirs, path.Dir(m.file.Path))
		}
	}

	// A load that was tried again with success is no fault: that is how libraries are probed for.
	loaded := map[string]bool{}
	for _, load := range in.process.Loads {
		if !load.Failed() && load.Root != nil {
			loaded[load.Root.File.Path] = true
		}
	}
	in.process.Loads = slices.DeleteFunc(in.process.Loads, func(load *graph.Load) bool {
		return load.Undone && load.Root != nil && loaded[load.Root.File.Path]
	})
}

func (in *Interpreter) importOf(m *module) graph.Module {
	return graph.Module{File: m.file, Edge: in.edgeHere(m.from, m.guard.reach(importError))}
}

func (in *Interpreter) edgeHere(from *graph.Edge, reach graph.Reach) *graph.Edge {
	return &graph.Edge{From: from, Kind: graph.Import, Reach: reach, Context: in.process.Start}
}

// program returns a Python file's reduced program, or nil if it has none.
func (r *Runner) program(file *facts.File) *pyscan.Module {
	program, done := r.parsed[file]
	if !done {
		if reduced, ok := file.Python(); ok {
			program = pyscan.Parse(reduced)
		} else if text, ok := file.Text(); ok { // a console script that begins with #!/bin/sh
			program = pyscan.Parse(pyscan.Scan(text))
		}
		r.parsed[file] = program
	}
	return program
}

// isOwn tells whether a file is the application's, and not from a package or the standard library.
func (in *Interpreter) isOwn(file *facts.File) bool {
	return !in.InStdlib(file.Path) && in.Image.IsAuthors(file)
}

// BehindShim returns the program that one of pyenv's shims runs, or "" for any other file.
func (r *Runner) BehindShim(c state.Command, at string) string {
	if path.Base(path.Dir(at)) != "shims" {
		return ""
	}
	programs := r.System.Tree.Glob(path.Dir(path.Dir(at)) + "/versions/" + c.Env.Get("PYENV_VERSION") + "*/bin/" + path.Base(at))
	if len(programs) == 0 {
		return ""
	}
	if len(programs) > 1 {
		r.NotChecked("pyenv has several versions, and %s is taken to run; set PYENV_VERSION with --env to choose", programs[0])
	}
	return programs[0]
}
